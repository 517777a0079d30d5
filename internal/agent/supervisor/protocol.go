// Package supervisor is the process that runs an agent's containers, and the agent's means of talking to it.
//
// Each agent starts one. It is the ancestor of every process of its containers, and outlives the agent for as long
// as any of them runs. It takes orders on a socket, but tells how each container ended through the file of slots,
// so that needs neither an agent nor free room on the disk. A later agent can stop its containers, but starts
// new ones under a supervisor of its own, which has that agent's program, handler and environment.
package supervisor

import (
	"cmp"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// OutputFolder is where the supervisors of a state folder keep their containers' output.
func OutputFolder(state string) string { return filepath.Join(state, "output") }

func socketFolder(state string) string { return filepath.Join(state, "supervisors") }

// Clear is for a state folder in which no ticket is in use. An earlier agent's supervisor may still be exiting.
func Clear(state string) error {
	return cmp.Or(os.RemoveAll(slotsPath(state)), os.RemoveAll(socketFolder(state)))
}

// Ticket stands for one attempt to start a container.
type Ticket struct {
	// ID is random, and is also the mark on the container's processes.
	ID   uint64 `json:"id"`
	Slot int    `json:"slot"`
}

// order starts a container if it has a decision, and otherwise stops it.
// It and News are lines of JSON, which a later version must still understand.
type order struct {
	Ticket
	Decision string `json:"decision,omitzero"`
	// LimitMB is the memory past which the container is killed, or 0.
	LimitMB int64         `json:"limit_mb,omitzero"`
	Grace   time.Duration `json:"grace,omitzero"`
}

// News is what a supervisor tells its agent.
type News struct {
	// Greeting comes first, once all the orders of earlier agents have been taken. Running has the tickets that are still open.
	Greeting bool     `json:"greeting,omitzero"`
	Running  []uint64 `json:"running,omitzero"`

	// ID is the ticket that the rest is about.
	ID uint64 `json:"id,omitzero"`
	// Closed says that the supervisor has done with the ticket and its slot.
	Closed bool `json:"closed,omitzero"`
	// DiskError is why the start could not be recorded, and so did not happen.
	DiskError syscall.Errno `json:"disk_error,omitzero"`
	Warning   string        `json:"warning,omitzero"`
}
