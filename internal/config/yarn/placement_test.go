package yarn

import (
	"fmt"
	"strings"
	"testing"

	"example.com/allot/internal/config"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

func twoLevelCreation(more ...string) string {
	return capacityXML(append([]string{
		"root.queues=default,p", "root.default.capacity=1w", "root.p.capacity=3w", "root.p.auto-queue-creation-v2.enabled=true",
		"root.p.*.auto-queue-creation-v2.template.maximum-capacity=80", "mapping-rule-format=json",
		`mapping-rule-json={"rules":[{"type":"user","matches":"*","policy":"primaryGroupUser","parentQueue":"root.p","fallbackResult":"placeDefault"}]}`,
	}, more...)...)
}

// place returns the queue that a user's first app gets under an imported file, or why it is rejected.
func place(t *testing.T, xml, user, queue string) string {
	t.Helper()
	yaml, _, err := Import("f.xml", []byte(xml))
	if err != nil {
		t.Fatal(err)
	}
	c, err := config.Parse("f.yaml", yaml)
	if err != nil {
		t.Fatal(err)
	}
	c.Users = map[string]schemas.User{"ana": {Groups: []string{"data", "shared"}}}
	request := &schemas.Request{App: "a", ID: "r", User: user, Queue: queue, Count: 1, Resources: schemas.Resources{schemas.VCores: 1}}
	for _, decision := range scheduler.NewConfigured(1, c).Round(scheduler.Batch{Inputs: []scheduler.Input{{Event: request}}}).Decisions {
		switch answer := decision.(type) {
		case *schemas.Accept:
			return answer.Queue
		case *schemas.Reject:
			return string(answer.Reason)
		}
	}
	return "no answer"
}

// The comparison in bench/hadoop checks many more rules against Hadoop itself.
func TestAppsArePlacedAsInHadoop(t *testing.T) {
	capacity := func(more ...string) string {
		return capacityXML(append([]string{"root.queues=default,prod,shared", "root.default.capacity=1w", "root.prod.capacity=1w", "root.shared.capacity=1w",
			"root.prod.queues=ana,old", "root.prod.ana.capacity=1w", "root.prod.old.capacity=1w", "root.prod.old.state=STOPPED"}, more...)...)
	}
	fair := func(rules string) string {
		return fairXML(`<queue name="shared"/><queuePlacementPolicy>` + rules + `</queuePlacementPolicy>`)
	}
	// Each row is a user, the queue that is named or "-", and the result.
	for xml, rows := range map[string][]string{
		capacity("queue-mappings=u:%user:prod.%user,u:%user:shared"): {
			"ana - root.prod.ana", "bo - root.default", "ana default root.prod.ana", "ana root.default root.default", "bo ana root.prod.ana", "bo typo unknown_queue",
		},
		capacity("queue-mappings=u:bo:old,u:%user:shared"):   {"bo - queue_stopped", "cy - root.shared"},
		capacity("queue-mappings=u:%user:%primary_group"):    {"ana - root.default"},
		capacity("queue-mappings=u:%user:%secondary_group"):  {"ana - root.shared"},
		capacity("root.auto-queue-creation-v2.enabled=true"): {"bo ana root.prod.ana", "bo root.new root.new"},
		twoLevelCreation(): {"ana - root.p.data.ana", "bo - root.default"},
		fairXML():          {"ana default root.ana", "ana etl root.etl"},
		fair(`<rule name="specified" create="false"/><rule name="default"/>`):   {"ana typo root.default", "ana shared root.shared"},
		fair(`<rule name="secondaryGroupExistingQueue"/><rule name="reject"/>`): {"ana - root.shared", "bo shared forbidden"},
		fair(`<rule name="primaryGroup" create="false"/><rule name="user"/>`):   {"ana - root.ana"},
	} {
		for _, row := range rows {
			var user, queue, want string
			if _, err := fmt.Sscan(row, &user, &queue, &want); err != nil {
				t.Fatal(err)
			}
			if got := place(t, xml, user, strings.Trim(queue, "-")); got != want {
				t.Errorf("%s: got %s under\n%s", row, got, xml)
			}
		}
	}
}
