package agent

import (
	"fmt"

	"example.com/allot/internal/agent/supervisor"
	"example.com/allot/schemas"
)

type phase int

const (
	waiting phase = iota
	running
	ended // and has an outcome to send
	forgotten
)

// container is the agent's side of one allocation.
type container struct {
	entry
	// decision lacks its payload, which only the entry's copy needs.
	decision *schemas.Allocate
	phase    phase
	// supervisor is nil unless one has the container's ticket open.
	supervisor *supervisor.Client
	// oldFolder is empty unless the container comes from the first release.
	oldFolder oldFolder
	// lost is set once allot has given it up.
	lost bool
	// returned is set once a supervisor has ended without starting it.
	returned bool
}

// keyOf names a container after its decision, since its own name may be long, and used again.
func keyOf(d *schemas.Allocate) string { return fmt.Sprintf("%d-%d", int64(d.Time), d.Seq) }

func newContainer(d *schemas.Allocate, raw string) *container {
	d.Payload = nil
	return &container{entry: entry{Key: keyOf(d), Decision: raw}, decision: d}
}

// parseContainer makes a container from a decision that was stored in the file at path.
func parseContainer(raw, path string) (*container, error) {
	decision, _ := schemas.DecodeDecision([]byte(raw))
	d, ok := decision.(*schemas.Allocate)
	if !ok {
		return nil, fmt.Errorf("%s is damaged: it has something else in place of an allocate decision", path)
	}
	return newContainer(d, raw), nil
}
