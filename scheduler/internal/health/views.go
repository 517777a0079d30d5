package health

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// LastHeartbeat returns when a node was last heard, or 0 if this process cannot know.
func (x *Health) LastHeartbeat(of *ledger.Node) schemas.Time {
	// A restart counts every node as heard at the last round before it, which was no heartbeat.
	n := x.nodes.At(of.ID)
	heardHere := n.of == of && !x.recovered && n.lastHeard > x.inheritedAt
	switch {
	case of.Stated == schemas.NodeDown:
		return of.Stamp
	case heardHere:
		return n.lastHeard
	case of.Silent || of.Lost && of.LastHeard >= of.Stamp:
		return of.LastHeard
	}
	return 0
}
