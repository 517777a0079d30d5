package display

import (
	"strings"
	"testing"

	"example.com/allot/schemas"
)

func TestASourceIsNotToldThatNoAppIsOpenWhileItsQueueCountsOne(t *testing.T) {
	for running, want := range []string{"No app is open.", "Its apps are not in a rollup yet."} {
		queue := &schemas.QueueRollup{}
		queue.Apps.Running = running
		var out strings.Builder
		err := Source(&out, []*schemas.QueueRollup{queue}, nil)
		if err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("with %d apps, got %v and:\n%s", running, err, &out)
		}
	}
}
