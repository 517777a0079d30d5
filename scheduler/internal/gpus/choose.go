// Package gpus says which devices a container gets. It chooses among those of one node, and keeps no state.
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
		positions := n.Devices.Spare(name, n.Used.At(at)*devices.Whole, nil).Choose(size.At(at) * devices.Whole)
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
