package agent

import (
	"os"
	"testing"

	"example.com/allot/internal/wholefile"
	"example.com/allot/schemas"
)

// Each case makes one write find the disk full, since that is what /dev/full says to any.
func TestWhatIsPlacedOnAFullDiskWaitsAndThenRunsOnce(t *testing.T) {
	for name, path := range map[string]func(*rig, *container) string{
		"the decision":       func(_ *rig, c *container) string { return c.path(decisionFile) },
		"the bookmark":       func(r *rig, _ *container) string { return r.state.bookmarkPath() },
		"the outcome's room": func(_ *rig, c *container) string { return c.path(outcomeFile) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			must(writeJSON(r.state.bookmarkPath(), bookmark{Node: "n1", Prefix: "allot"}))
			held := allocate(1, "held")
			c := &container{folder: containerFolder(r.state.containersPath(), held)}
			finish := r.start()
			r.await(schemas.TopicHeartbeats, `"ready"`)
			must(os.Mkdir(c.folder, 0o700))
			full := wholefile.Draft(path(r, c))
			for os.Symlink("/dev/full", full) != nil && r.ctx.Err() == nil {
				continue // The agent is writing that file just now.
			}
			r.publish(held, allocate(2, "stopped"))
			r.await(schemas.TopicHeartbeats, `"draining".*"held"`)
			r.publish(&schemas.Stop{Header: schemas.Header{Seq: 3, Time: 1000}, Container: "stopped", Node: "n1"})
			r.await(schemas.TopicOutcomes, `"stopped","status":"killed"`)
			if sent := r.written(schemas.TopicOutcomes); len(sent) != 1 {
				t.Errorf("got the outcomes %v", sent)
			}
			must(os.Remove(full))
			r.await(schemas.TopicOutcomes, `"held","status":"succeeded"`)
			finish("held last")
		})
	}
}
