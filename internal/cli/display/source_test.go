package display

import (
	"strings"
	"testing"

	"example.com/allot/schemas"
)

func TestASourceIsToldWhenItsQueueCountsAnAppThatIsNotListed(t *testing.T) {
	const note = "apps that are not listed"
	for _, c := range []struct {
		counted, listed int
		want            string
	}{{0, 0, "No app is open."}, {1, 0, note}, {2, 1, note}, {1, 1, "etl"}} {
		leaf := &schemas.QueueRollup{RollupHeader: schemas.RollupHeader{Name: "root.team.a"}, Leaf: true}
		parent := &schemas.QueueRollup{RollupHeader: schemas.RollupHeader{Name: "root.team"}}
		leaf.Apps.Running, parent.Apps.Running = c.counted, c.counted
		apps := []*schemas.AppRollup{{RollupHeader: schemas.RollupHeader{Name: "etl"}, Queue: leaf.Name}}
		var out strings.Builder
		err := Source(&out, []*schemas.QueueRollup{parent, leaf}, apps[:c.listed])
		if got := out.String(); err != nil || !strings.Contains(got, c.want) || strings.Contains(got, note) != (c.want == note) {
			t.Errorf("with %d apps counted and %d listed, got %v and:\n%s", c.counted, c.listed, err, got)
		}
	}
}
