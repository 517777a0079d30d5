package fit

import (
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/terms"
)

// fewPlaces is the length up to which searching a list is quicker than making a set of it.
const fewPlaces = 16

// places is the nodes and racks that a request prefers, as far as they are in one partition.
type places struct {
	nodes []*ledger.Node
	racks []string
	// These two sets repeat the lists if those are long.
	nodeSet map[*ledger.Node]bool
	rackSet map[string]bool
}

func (p *places) clear() {
	if len(p.nodes)+len(p.racks) > 0 || p.nodeSet != nil {
		*p = places{nodes: p.nodes[:0], racks: p.racks[:0]}
	}
}

func (p *places) start(asked *terms.Extras) {
	if len(asked.Nodes)+len(asked.Racks) > fewPlaces {
		p.nodeSet, p.rackSet = make(map[*ledger.Node]bool, len(asked.Nodes)), make(map[string]bool, len(asked.Racks))
	}
	for _, rack := range asked.Racks {
		p.addRack(rack)
	}
}

func (p *places) addNode(n *ledger.Node, withRack bool) {
	p.nodes = append(p.nodes, n)
	if p.nodeSet != nil {
		p.nodeSet[n] = true
	}
	if withRack && n.Rack != "" && !p.hasRack(n.Rack) {
		p.addRack(n.Rack)
	}
}

func (p *places) addRack(rack string) {
	p.racks = append(p.racks, rack)
	if p.rackSet != nil {
		p.rackSet[rack] = true
	}
}

func (p *places) hasNode(n *ledger.Node) bool {
	if p.nodeSet != nil {
		return p.nodeSet[n]
	}
	return slices.Contains(p.nodes, n)
}

func (p *places) hasRack(rack string) bool {
	if p.rackSet != nil {
		return p.rackSet[rack]
	}
	return slices.Contains(p.racks, rack)
}
