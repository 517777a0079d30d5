package preempt

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
)

// usable returns what the plan can use of its room on a node, once the stopping containers, and perhaps its victims, have ended.
func (x *plan) usable(n *ledger.Node, room resource.Vector, withVictims bool) resource.Vector {
	return gpus.Case{
		Gone: func(c *ledger.Container) bool { return c.Stop != 0 || withVictims && x.isChosen(c) },
		Kept: func(res *ledger.Reservation) bool { return !x.displaces(res) },
	}.Usable(x.l, n, x.shape.Size, room)
}

// byDevice returns further orders in which to try some candidates of a node, if any share a GPU. Each takes the sharers of one
// GPU after another, and starts with a different one. Victims on several at once would use up what their queue can spare, and free none.
func (x *plan) byDevice(n *ledger.Node, candidates []*ledger.Container) (orders [][]*ledger.Container) {
	if !gpus.Shared(x.l, n) || x.shape.Size.At(x.l.GPU) == 0 {
		return nil
	}
	var others []*ledger.Container
	sharers := map[int][]*ledger.Container{}
	for _, c := range slices.SortedFunc(slices.Values(candidates), x.compareVictims) {
		if device := gpus.SharedBy(x.l, c); device >= 0 {
			sharers[device] = append(sharers[device], c)
		} else {
			others = append(others, c)
		}
	}
	fewestFirst := slices.SortedFunc(maps.Keys(sharers), func(a, b int) int { return cmp.Or(len(sharers[a])-len(sharers[b]), a-b) })
	for _, first := range fewestFirst[:min(len(fewestFirst), mostDevicesTried)] {
		order := slices.Clone(sharers[first])
		for _, device := range fewestFirst {
			if device != first {
				order = append(order, sharers[device]...)
			}
		}
		orders = append(orders, append(order, others...))
	}
	return orders
}

// mostDevicesTried bounds those orders, since each may visit every candidate.
const mostDevicesTried = 16
