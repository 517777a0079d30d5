package yarn

import "testing"

func TestCapacityWhole(t *testing.T) {
	yaml, _, err := Import("f.xml", []byte(capacityXML(
		"root.queues=web, batch", "root.web.capacity=70", "root.batch.capacity=30", "root.batch.maximum-capacity=50",
		"root.batch.ordering-policy=fair", "root.batch.user-limit-factor=-1", "root.batch.minimum-user-limit-percent=25")))
	const want = `resource_calculator: memory
minimum_allocation: {memory_mb: 1024, vcores: 1}
root:
  policy: fair
  usage_half_life: "0s"
  share_between: apps
  max_apps: 10000
  queues:
    web:
      policy: fifo
      min: 70%
      weight: 70
      user_limit_factor: 1
      max_apps: 7000
      max_master_share: 0.1
    batch:
      min: 30%
      max: {memory_mb: 50%}
      weight: 30
      user_limit_percent: 25
      max_apps: 3000
      max_master_share: 0.1
`
	if err != nil || string(yaml) != want {
		t.Errorf("%v\n%s", err, yaml)
	}
}

func TestCapacity(t *testing.T) { runCases(t, capacityCases()) }

func capacityCases() []importCase {
	const dominant = "resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
	// Further properties start on line 5.
	two := func(more ...string) string {
		return capacityXML(append([]string{"root.queues=a,b", "root.a.capacity=60", "root.b.capacity=40"}, more...)...)
	}
	return []importCase{{
		name: "a master share of 1 is still a limit",
		xml:  capacityXML("root.queues=a", "root.a.capacity=100", "maximum-am-resource-percent=1"),
		has:  []string{"root/a/max_master_share: 0.999999\n"},
	}, {
		name: "a leaf with all of root's apps keeps its max_apps for its users' parts",
		xml:  capacityXML("root.queues=a", "root.a.capacity=100", "root.a.minimum-user-limit-percent=25"),
		has:  []string{"root/a/max_apps: 10000\n"},
	}, {
		name: "weights",
		xml:  capacityXML("root.queues=a,b", "root.a.capacity=1w", "root.b.capacity=2w"),
		has:  []string{"root/a/min: 33.333334%", "root/b/weight: 2\n", "root/a/max_apps: 3333\n"}, lacks: []string{"root/a/weight"},
	}, {
		name: "amounts",
		xml: capacityXML(dominant, "root.queues=a,b", "root.a.capacity=[memory=8Gi,vcores=8,yarn.io/gpu=2]", "root.b.capacity=[memory=2048, vcores=1]",
			"root.a.maximum-capacity=[memory=16G,vcores=9]"),
		has:   []string{"root/a/min: {gpu: 2, memory_mb: 8192, vcores: 8}", "root/a/max: {memory_mb: 15258, vcores: 9}", "root/a/weight: 8\n", "root/b/weight: 2\n"},
		lacks: []string{"resource_calculator", "root/a/max_apps", "root/policy"},
	}, {
		name: "mixed",
		xml: capacityXML("legacy-queue-mode.enabled=false", "root.queues=p", "root.p.capacity=[memory=1000,vcores=10]", "root.p.queues=a,b,c",
			"root.p.a.capacity=[memory=500,vcores=2]", "root.p.b.capacity=20", "root.p.c.capacity=1w"),
		has: []string{"root/p/b/min: {memory_mb: 10%, vcores: 16%}", "root/p/c/min: {memory_mb: 40%, vcores: 64%}"},
	}, {
		name: "labels are not added up among weights",
		xml:  two("root.a.accessible-node-labels.gpu.capacity=100", "root.a.queues=x", "root.a.x.capacity=1w"),
		has:  []string{"root/a/partitions: {gpu: {min: 100%}}", "root/a/x/min: 100%"},
	}, {
		name: "a percentage before an amount",
		xml:  two("root.b.capacity=[memory=2048]"),
		has:  []string{"root/b/min: {memory_mb: 2048}", "line 3: root.a.capacity: became a part of all"},
	}, {
		name:  "no capacity",
		xml:   two("root.a.capacity=100", "root.b.capacity=0", "root.b.user-limit-factor=2"),
		has:   []string{"root/b/weight: 0", "root/b/max_apps: 0", "root.b: takes no apps", "line 3: root.a.capacity: line 5 overrides it", "line 7: root.b.user-limit-factor"},
		lacks: []string{"root/b/min", "root/b/user_limit_factor"},
	}, {
		name: "capacity above the maximum",
		xml:  two(dominant, "root.a.maximum-capacity=50"),
		has:  []string{"root/a/min: 50%", "root/a/max: 50%", "line 6: root.a.maximum-capacity: the queue's capacity is above"},
	}, {
		name: "rounding does not lift a min over its max",
		xml: capacityXML(dominant, "root.queues=a,b", "root.a.capacity=1w", "root.b.capacity=2w", "root.a.queues=x,y",
			"root.a.x.capacity=3w", "root.a.y.capacity=1w", "root.a.x.maximum-capacity=25"),
		has: []string{"root/a/x/min: 74.99999"}, lacks: []string{"above its maximum"},
	}, {
		name: "labels",
		xml: two(dominant, "root.a.accessible-node-labels=gpu,ssd", "root.a.accessible-node-labels.gpu.capacity=100",
			"root.a.accessible-node-labels.gpu.maximum-capacity=100", "root.b.accessible-node-labels= ", "root.a.default-node-label-expression=gpu"),
		has: []string{"root/a/partitions: {gpu: {min: 100%}, ssd: {}}", "root/b/partitions: {}", "line 10: root.a.default-node-label-expression", "taken as exclusive"},
	}, {
		name: "a capacity for a label that the queue may not use counts in the sum, and gives nothing",
		xml:  two("root.accessible-node-labels.gpu.capacity=100", "root.a.accessible-node-labels=ssd", "root.a.accessible-node-labels.gpu.capacity=100"),
		has:  []string{"root/a/partitions: {ssd: {}}", "line 7: root.a.accessible-node-labels.gpu.capacity: gives the queue nothing"},
	}, {
		name: "what YARN lets pass",
		xml:  two("root.a.maximum-capacity=150", "root.accessible-node-labels.gpu.capacity=1w", "root.maximum-capacity=all"),
		has:  []string{"line 5: root.a.maximum-capacity: is above 100"}, lacks: []string{"root/a/max:"},
	}, {
		name: "two levels of created queues",
		xml: twoLevelCreation("root.p.auto-queue-creation-v2.parent-template.max-parallel-apps=5", "root.*.*.auto-queue-creation-v2.leaf-template.max-parallel-apps=2",
			"root.p.*.auto-queue-creation-v2.template.max-parallel-apps=3"),
		has: []string{"root/p/template/create_queues: true", "root/p/template/max_running_apps: 5",
			"root/p/template/template/max: {memory_mb: 80%}", "root/p/template/template/max_running_apps: 2"},
		lacks: []string{"ignores it", "template.maximum-capacity"},
	}, {
		name: "either list grants",
		xml: two("root.acl_submit_applications= ", "root.acl_administer_queue= ops", "root.a.acl_submit_applications=ana,bo data",
			"root.a.acl_administer_queue=cy,*", "root.b.acl_submit_applications=ana *"),
		has: []string{"root/submit: {groups: [ops]}", "root/a/submit: {users: [ana, bo, cy], groups: [data]}", `root/b/submit: {users: ["*"]}`},
	}, {
		name: "root is open until both lists close it",
		xml:  two("root.acl_submit_applications= ", "root.a.acl_submit_applications=ana"),
		has:  []string{"line 5: root.acl_submit_applications: restricts nobody", "line 6: root.a.acl_submit_applications: restricts"}, lacks: []string{"/submit"},
	}, {
		name: "users and apps",
		xml: two("root.user-settings.a.b.weight=0.5", "root.b.user-settings.a.b.weight=1", "max-parallel-apps=9", "root.b.max-parallel-apps=2",
			"user.bo.max-parallel-apps=3", "global-queue-max-application=50", "root.b.maximum-applications=7", "root.b.state=stopped"),
		has: []string{"root/a/user_weights: {a.b: 0.5}", "root/max_running_apps: 9", "root/b/max_running_apps: 2", "users/bo: {max_running_apps: 3}",
			"root/a/max_apps: 50\n", "root/b/max_apps: 7\n", "root/b/state: stopped"},
		lacks: []string{"root/b/user_weights"},
	}, {
		name: "a child's maximum allocation may pass its parent's",
		xml:  two("root.maximum-allocation-mb=2048", "root.a.maximum-allocation=memory-mb=4Gi,vcores=2"),
		has:  []string{"root/maximum_allocation: {memory_mb: 4096}", "root/a/maximum_allocation: {vcores: 2}", "root/b/maximum_allocation: {memory_mb: 2048}"},
	}, {
		name: "mappings",
		xml: two("root.b.queues=x", "root.b.x.capacity=100", "queue-mappings-override.enable=true",
			"queue-mappings=u:bo:x,\n g:ops:root.a, u:%user:%user, u:%user:b.%primary_group"),
		has: []string{`mappings/- {user: bo, queue: b.x, override: true, next_if: never}
mappings/- {group: ops, queue: a, override: true, next_if: never}
mappings/- {user: "*", queue: "%user", override: true, short_name: true, next_if: missing}
mappings/- {user: "*", reject: true, override: true}`, "users: the file uses groups", "u:%user:b.%primary_group: is never reached"},
	}, {
		name: "JSON rules",
		xml: two("root.b.auto-create-child-queue.enabled=true", "root.b.leaf-queue-template.capacity=10", "mapping-rule-format=json", `mapping-rule-json={"rules":[
			{"type":"application","matches":"x","policy":"reject"},
			{"type":"user","matches":"*","policy":"setDefaultQueue","value":"root.a"},
			{"type":"group","matches":"dev","policy":"user","parentQueue":"root.b","fallbackResult":"placeDefault"}]}`),
		has: []string{"root/b/template/min: 10%", "root/b/template/max_apps: 400", "{group: dev, queue: b.%user,", "{group: dev, queue: a,", "line 8: mapping-rule-json: rule 1"},
	}, {
		name: "flexible creation",
		xml: two("root.b.auto-queue-creation-v2.enabled=true", "root.b.queues=x", "root.b.x.capacity=4w", "root.*.auto-queue-creation-v2.template.capacity=2w",
			"root.b.auto-queue-creation-v2.leaf-template.ordering-policy=fair", "root.b.auto-queue-creation-v2.parent-template.capacity=3w"),
		has:   []string{"root/b/create_queues: true", "root/b/template/weight: 2", "root/b/x/weight: 4", "root/b/template/max_master_share: 1\n", "line 10: root.b.auto"},
		lacks: []string{"template/policy", "template/user_limit_factor", "template/min"},
	}, {
		name: "preemption",
		xml: two("root.disable_preemption=true", "root.b.disable_preemption=false", "root.a.intra-queue-preemption.disable_preemption=true",
			`<property><name>`+monitorKey+`</name><value>true</value></property>`),
		has:   []string{`root/preempt_min_after: "3s"`, "root/a/preemptable: false", "does not preempt within a queue"},
		lacks: []string{"root/preemptable", "root/b/preemptable"},
	}, {
		name: "the property file",
		xml: two(`<property name="n" value="3"/>`, "root.a.user-limit-factor=${n}.5",
			`<property><name> `+capacityPrefix+`root.b.user-limit-factor </name><value>2</value><final>true</final></property>`,
			"root.b.user-limit-factor=9", "root.a.capacity=", "root.c.capacity=5", "root.a.disable_preemption=true", "root.a.typo=1"),
		has: []string{"root/a/user_limit_factor: 3.5", "root/b/user_limit_factor: 2", "root/a/min: 60%", "line 8: root.b.user-limit-factor: line 7 is final",
			"line 9: root.a.capacity: is empty", "line 10: root.c.capacity: root.c is not a declared queue", "root/a/preemptable: false", "line 12: root.a.typo"},
		lacks: []string{"line 5"},
	}}
}
