package gpus

import (
	"fmt"
	"slices"

	"example.com/allot/scheduler/internal/devices"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// Choose returns the devices for a container that has room on a node, or nil if it needs none that the node names.
func Choose(l *ledger.Ledger, n *ledger.Node, size resource.Vector) (chosen schemas.Devices) {
	if n.Devices == nil {
		return nil
	}
	for name, named := range n.Devices.Named() {
		at := slices.Index(l.Names, name)
		if size.At(at) == 0 {
			continue
		}
		positions := choosePositions(l, n, at, size.At(at))
		if positions == nil {
			panic(fmt.Sprintf("node %q has no free %s for a container that was to start there", n.Name, name))
		}
		if chosen == nil {
			chosen = schemas.Devices{}
		}
		for _, position := range positions {
			chosen[name] = append(chosen[name], named[position])
		}
	}
	return chosen
}

func choosePositions(l *ledger.Ledger, n *ledger.Node, at int, amount int64) []int {
	if at == l.GPU && amount < devices.Whole {
		// A fraction keeps off the devices that reservations wait for, unless it has a right to their room.
		beside, _ := Case{Kept: AllReservations}.spare(l, n)
		if positions := beside.Choose(amount); positions != nil {
			return positions
		}
	}
	scale := devices.Whole / l.Names.Unit(at)
	return n.Devices.Spare(l.Names[at], n.Used.At(at)*scale, nil).Choose(amount * scale)
}
