package report

import (
	"slices"

	"example.com/allot/scheduler/internal/ledger"
)

// unseenNodesAtMost is how many nodes an explanation names for its unseen containers.
const unseenNodesAtMost = 5

// unseenOn names the first few nodes that hold unseen containers of an app.
func (x *Reporter) unseenOn(a *ledger.App) (names []string) {
	isOwn := func(id ledger.ContainerID) bool {
		c := x.l.Container(id)
		return c.Sight&ledger.Unseen != 0 && x.l.PartitionApp(c.Charged).App == a
	}
	left := countedAtMost
	for n := range x.l.Nodes().All {
		if len(names) == min(a.Unseen, unseenNodesAtMost) || left <= 0 {
			break
		}
		if n.Unseen == 0 {
			continue
		}
		left -= len(n.Containers)
		if slices.ContainsFunc(n.Containers, isOwn) {
			names = append(names, n.Name)
		}
	}
	return names
}
