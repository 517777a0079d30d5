//go:build hadoop

package hadoop

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/config"
	"example.com/allot/internal/config/yarn"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

type submission struct {
	User  string `json:"user"`
	Queue string `json:"queue"`
}

// loaded is the Answer of files/Main.java.
type loaded struct {
	Refusal string
	Queues  []string
}

// groups has each user's groups, the primary one first.
func groups() map[string][]string {
	return map[string][]string{"ana": {"data", "ops"}, "bo": {"staff", "none", "web"}, "cy.z": {"guests"}, "di": {"ops", "data"}}
}

func (h *harness) load(t *testing.T, kind, xml string, submissions []submission) (answer loaded) {
	t.Helper()
	var members []string
	for user, own := range groups() {
		members = append(members, user+"="+strings.Join(own, ","))
	}
	question := map[string]any{"scheduler": kind, "xml": xml, "groups": strings.Join(members, ";"), "submissions": append([]submission{}, submissions...)}
	if err := cmp.Or(h.cases.Encode(question), h.answers.Decode(&answer)); err != nil {
		t.Fatalf("the harness: %v\n%s", err, xml)
	}
	return answer
}

// placeInAllot returns each submission's queue, or "" if it is rejected.
func placeInAllot(t *testing.T, yaml []byte, submissions []submission) (queues []string) {
	t.Helper()
	c := must.Value(config.Parse("case.yaml", yaml))
	c.Users = map[string]schemas.User{}
	for user, own := range groups() {
		c.Users[user] = schemas.User{Groups: own}
	}
	s := scheduler.NewConfigured(1, c)
	for i, one := range submissions {
		request := &schemas.Request{App: fmt.Sprint("app", i), ID: "r", User: one.User, Queue: one.Queue, Count: 1, Resources: schemas.Resources{schemas.VCores: 1}}
		queue := ""
		for _, decision := range s.Round(scheduler.Batch{Inputs: []scheduler.Input{{Event: request}}}).Decisions {
			if accept, ok := decision.(*schemas.Accept); ok {
				queue = accept.Queue
			}
		}
		queues = append(queues, queue)
	}
	return queues
}

func propertyXML(name, value string) string {
	var b strings.Builder
	property(&b, name, value)
	return b.String()
}

// capacityWithRules has a stopped leaf, a closed one, a name that two queues have, and parents that create one level and two.
func capacityWithRules(g generator) string {
	xml := "<configuration>\n"
	for _, parent := range [][2]string{
		{"root", pick(g, "default,", "default,", "") + "prod,teams,ops,home,deep"}, {"root.prod", "ana,web,old,twice"}, {"root.teams", "data,closed,twice"},
	} {
		xml += propertyXML(parent[0]+".queues", parent[1])
		for child := range strings.SplitSeq(parent[1], ",") {
			xml += propertyXML(parent[0]+"."+child+".capacity", "1w")
		}
	}
	xml += propertyXML("root.prod.old.state", "STOPPED")
	xml += propertyXML("root.acl_submit_applications", " ") + propertyXML("root.acl_administer_queue", " ")
	for _, open := range []string{"default", "prod", "ops", "home", "deep", "teams.data", "teams.twice"} {
		xml += propertyXML("root."+open+".acl_submit_applications", "*")
	}
	xml += propertyXML("root.teams.closed.acl_submit_applications", "ana")
	for _, parent := range []string{"home", "deep", "teams.data"} {
		xml += propertyXML("root."+parent+".auto-queue-creation-v2.enabled", "true")
	}
	xml += propertyXML("queue-mappings-override.enable", pick(g, "true", "false"))
	target := func() string {
		return pick(g, "%user", "%primary_group", "%secondary_group", "%primary_group.%user", "%secondary_group.%user", "prod.%user", "root.prod.%secondary_group",
			"home.%user", "root.home.%primary_group", "root.deep.%primary_group.%user", "deep.all.%user", "root.home.shared", "web", "old", "closed", "root.teams.twice", "ops")
	}
	var rules []string
	if g.IntN(2) == 0 {
		for range g.IntN(4) {
			rules = append(rules, pick(g, "u:%user", "u:ana", "u:cy.z", "g:ops", "g:web")+":"+target())
		}
		return xml + propertyXML("queue-mappings", strings.Join(rules, ",")) + "</configuration>"
	}
	for range 1 + g.IntN(4) {
		who := pick(g, `"user","matches":"*"`, `"user","matches":"*"`, `"user","matches":"ana"`, `"user","matches":"bo"`, `"group","matches":"ops"`)
		policy := pick(g, `"custom","customPlacement":"`+target()+`"`, `"custom","customPlacement":"`+target()+`"`, `"specified"`, `"reject"`, `"defaultQueue"`, `"user"`,
			`"user","parentQueue":"home"`, `"primaryGroupUser","parentQueue":"root.deep"`, `"secondaryGroup"`, `"setDefaultQueue","value":"web"`)
		rules = append(rules, fmt.Sprintf(`{"type":%s,"policy":%s,"create":%s,"fallbackResult":%q}`,
			who, policy, pick(g, "true", "true", "false"), pick(g, "skip", "skip", "placeDefault", "reject")))
	}
	return xml + propertyXML("mapping-rule-format", "json") + propertyXML("mapping-rule-json", `{"rules":[`+strings.Join(rules, ",\n")+`]}`) + "</configuration>"
}

func fairWithRules(g generator) string {
	rule := func(name, inner string) string {
		return fmt.Sprintf(`<rule name=%s create=%q>%s</rule>`, name, pick(g, "true", "false", "false"), inner)
	}
	var rules []string
	for range g.IntN(4) {
		parent := pick(g, rule(`"primaryGroup"`, ""), rule(`"secondaryGroupExistingQueue"`, ""), rule(`"default" queue="home"`, ""))
		rules = append(rules, pick(g, rule(`"specified"`, ""), rule(`"specified"`, ""), rule(`"user"`, ""), rule(`"primaryGroup"`, ""),
			rule(`"secondaryGroupExistingQueue"`, ""), rule(`"nestedUserQueue"`, parent), rule(`"default"`, "")))
	}
	rules = append(rules, pick(g, `<rule name="reject"/>`, `<rule name="default"/>`, `<rule name="default" queue="prod.web"/>`, `<rule name="user"/>`, ""))
	return `<allocations><queue name="ana"/><queue name="web"/><queue name="ops"/><queue name="home" type="parent"/>
<queue name="data"><queue name="di"/></queue><queue name="prod"><queue name="web"/><queue name="old"/></queue>
<queuePlacementPolicy>
` + strings.Join(rules, "\n") + "\n</queuePlacementPolicy></allocations>"
}

func TestPlacementAgainstHadoop(t *testing.T) {
	h := startHarness(t, "allot.hadoop.files.Main")
	var submissions []submission
	for _, queue := range []string{"default", "root.default", "web", "root.prod.web", "old", "closed", "twice", "typo", "root.home.new"} {
		for _, user := range slices.Sorted(maps.Keys(groups())) {
			submissions = append(submissions, submission{user, queue})
		}
	}
	for kind, write := range map[string]func(generator) string{capacityScheduler: capacityWithRules, fairScheduler: fairWithRules} {
		counts := map[string]int{}
		for seed := *firstSeed; seed < *firstSeed+*cases; seed++ {
			xml := write(generator{rand.New(rand.NewPCG(seed, 0))}) //nolint:gosec // A test's cases must repeat.
			hadoop := h.load(t, kind, xml, submissions)
			yaml, notes, err := yarn.Import("case.xml", []byte(xml))
			if (err != nil) != (hadoop.Refusal != "") {
				t.Errorf("%s, seed %d: Hadoop says %q, and allot %v\n%s", kind, seed, hadoop.Refusal, err, xml)
			}
			if err != nil || hadoop.Refusal != "" {
				counts["files refused"]++
				continue
			}
			for i, queue := range placeInAllot(t, yaml, submissions) {
				verdict := placementVerdict(hadoop.Queues[i], queue, notes)
				if verdict == unexplained && placementVerdict(h.load(t, kind, xml, submissions[i:i+1]).Queues[0], queue, notes) != unexplained {
					verdict = "an earlier app created a queue"
				}
				counts[verdict]++
				if verdict == unexplained {
					t.Errorf("%s, seed %d: %v goes to %q in Hadoop, and to %q in allot\n%s", kind, seed, submissions[i], hadoop.Queues[i], queue, xml)
					break
				}
			}
		}
		t.Log(kind, counts)
	}
}

// placementVerdict knows the departures that the comment of package yarn lists.
func placementVerdict(hadoop, allot string, notes []yarn.Note) string {
	noted := func(text string) bool {
		return slices.ContainsFunc(notes, func(n yarn.Note) bool { return strings.Contains(n.String(), text) })
	}
	switch {
	case hadoop == allot:
		return "same queue"
	case strings.HasPrefix(hadoop, "rejected: ") && allot == "":
		return "both reject"
	case strings.HasSuffix(hadoop, "is not a leaf queue"):
		return "a rule led to a parent"
	case allot == "root.default" && noted("root.default: added"):
		return "root.default is listed"
	case allot == "" && noted("a queue that is created in root is a parent") && strings.Count(hadoop, ".") == 1:
		return "a created queue is a parent"
	}
	return unexplained
}
