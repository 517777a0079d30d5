package yarn

import "testing"

func TestFair(t *testing.T) { runCases(t, fairCases()) }

func fairCases() []importCase {
	policy := func(rules string) string { return "<queuePlacementPolicy>" + rules + "</queuePlacementPolicy>" }
	return []importCase{{
		name: "defaults",
		xml:  fairXML(),
		has: []string{"root/policy: fair", "root/create_queues: true", "root/template/max_master_share: 0.5",
			`root/usage_half_life: "0s"`, "root/share_between: apps",
			`mappings/- {user: "*", queue: "%user", override: true, next_if: never}`},
		lacks: []string{"root/default"},
	}, {
		name: "root.default is declared for the rule that leads to it",
		xml:  fairXML(policy(`<rule name="specified" create="false"/><rule name="default"/>`)),
		has:  []string{"root/default/max_master_share: 0.5"}, lacks: []string{"create_queues"},
	}, {
		name: "resources",
		xml: fairXML(`<pool name=" a "><minResources>2 VCORES,10.9mb</minResources><maxResources>vcores=1, memory-mb=1024, gpu=0</maxResources></pool>`,
			`<queue name="b"><minResources>10%</minResources><maxResources>30% cpu, 55.5% memory</maxResources><weight>0</weight></queue>`),
		has: []string{"root/a/min: {memory_mb: 10, vcores: 2}", "root/a/max: {gpu: 0, memory_mb: 1024, vcores: 2}", "line 2: root.a <maxResources>: is below",
			"root/b/max: {memory_mb: 55.5%, vcores: 30%}", "root/b/weight: 0", "line 3: root.b <minResources>: takes no percentage"},
	}, {
		name: "percentages are of the cluster",
		xml: fairXML(`<queue name="p"><maxResources>50%</maxResources><maxChildResources>10%</maxChildResources>`,
			`<queue name="m"><queue name="a"><maxResources>memory-mb=25%</maxResources></queue></queue>`,
			`<queue name="b"><maxResources>80%</maxResources></queue></queue>`,
			`<queue name="q"><maxResources>9 mb, 9 vcores</maxResources><queue name="c"><maxResources>5%</maxResources></queue></queue>`),
		has:   []string{"root/p/max: 50%", "root/p/m/a/max: {memory_mb: 50%}", "root/p/template/max: 20%", "line 5: root.q.c <maxResources>: a percentage"},
		lacks: []string{"root/p/b/max:", "root/q/c/max:"},
	}, {
		name: "policies and defaults are not inherited",
		xml: fairXML(`<queue name="root"><schedulingPolicy>DRF</schedulingPolicy>`,
			`<queue name="a"><maxAMShare>-1.0f</maxAMShare><maxRunningApps>2</maxRunningApps><maxContainerAllocation>512 mb, 2 vcores</maxContainerAllocation></queue></queue>`,
			`<queueMaxAppsDefault>7</queueMaxAppsDefault><queueMaxAMShareDefault>0.2</queueMaxAMShareDefault><userMaxAppsDefault>4</userMaxAppsDefault>`,
			`<user name="bo"><maxRunningApps>9</maxRunningApps></user><defaultMinSharePreemptionTimeout>5</defaultMinSharePreemptionTimeout>`),
		has: []string{"root/a/policy: fair", "root/max_running_apps: 7", "root/a/max_running_apps: 2", "root/template/max_master_share: 0.2",
			"root/a/max_master_share: 1\n",
			"root/a/maximum_allocation: {memory_mb: 512, vcores: 2}", "minimum_allocation: {memory_mb: 512, vcores: 1}",
			`users/"*": {max_running_apps: 4}`, "users/bo: {max_running_apps: 9}", "line 5: <defaultMinSharePreemptionTimeout>"},
		lacks: []string{"root/policy"},
	}, {
		name: "preemption",
		xml: fairXML(`<defaultMinSharePreemptionTimeout>90</defaultMinSharePreemptionTimeout><defaultFairSharePreemptionThreshold>0.7</defaultFairSharePreemptionThreshold>`,
			`<queue name="a"><minResources>1024 mb, 1 vcores</minResources><fairSharePreemptionTimeout>5</fairSharePreemptionTimeout>`,
			`<allowPreemptionFrom>false</allowPreemptionFrom><minSharePreemptionTimeout>9223372036854775</minSharePreemptionTimeout></queue>`,
			`<queue name="b"><minSharePreemptionTimeout>1</minSharePreemptionTimeout><fairSharePreemptionThreshold>0.9</fairSharePreemptionThreshold></queue>`),
		has: []string{`root/preempt_min_after: "1m30s"`, "root/preempt_fair_below: 0.7", `root/a/preempt_fair_after: "5s"`, "root/a/preempt_min_after: never",
			"root/a/preemptable: false", "no queue here, above or below has a minimum", "without a fair-share timeout"},
		lacks: []string{"root/b/preempt"},
	}, {
		name: "access",
		xml: fairXML(`<queue name="root"><aclSubmitApps> </aclSubmitApps><aclAdministerApps> </aclAdministerApps>`,
			`<queue name="a"><aclSubmitApps>*</aclSubmitApps><queue name="b"><aclSubmitApps>bo</aclSubmitApps></queue></queue></queue>`),
		has: []string{"root/submit: {}", `root/a/submit: {users: ["*"]}`, "line 3: root.a.b <aclSubmitApps>: restricts nobody"}, lacks: []string{"root/a/b/submit"},
	}, {
		name: "rules before specified override it",
		xml: fairXML(`<queue name="home" type="parent"/><queue name="ops"/>`, policy(`<rule name="primaryGroup" create="false"/><rule name="specified" create="false"/>`+
			`<rule name="nestedUserQueue"><rule name="default" queue="root.home"/></rule>`)),
		has:   []string{"root/home/create_queues: true", `queue: "%primary_group", override: true, create: none`, `queue: home.%user`},
		lacks: []string{"root/create_queues"},
	}, {
		name: "a rule that may not create finds only declared queues",
		xml:  fairXML(`<queue name="a_dot_b"/>`, policy(`<rule name="specified"/><rule name="user" create="false"/><rule name="default" queue="x.z"/>`)),
		has:  []string{`queue: "%user", override: true, create: none`, `queue: x.z`, "root/x/z\n"},
	}, {
		name: "a queue for each user in each group",
		xml:  fairXML(policy(`<rule name="nestedUserQueue"><rule name="primaryGroup"/></rule>`)),
		has:  []string{"root/template/create_queues: true", "root/template/template/max_master_share: 0.5", `queue: "%primary_group.%user", override: true`},
	}, {
		name: "a nested rule is terminal only if its parent rule is",
		xml: fairXML(`<queue name="u" type="parent"/>`,
			policy(`<rule name="nestedUserQueue"><rule name="default" queue="u" create="false"/></rule><rule name="default"/>`)),
		has: []string{"queue: u.%user", "queue: default"},
	}}
}
