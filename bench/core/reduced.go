package core

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"example.com/allot/schemas"
)

// Reduced returns as much of the mixed load as YuniKorn can express. It keeps the nodes, the tree of
// queues, the apps and users, the 20 shapes, the gangs, and the flow of outcomes at 90% of the vcores.
//
//   - Preferred nodes and racks are left out. YuniKorn's core knows only one required node.
//   - Weights are left out, since its queues have none.
//   - A user's limit is a fixed amount, and not a part of what competing users share. Each allocation is checked against it, and none is held back.
//   - Each gang has an app of its own, since YuniKorn forms a gang only when an app begins.
//   - Which requests end is drawn beforehand, so that it does not depend on a scheduler's decisions.
//   - Less is measured, after a shorter warm-up, and gangs come only once the cluster is full. YuniKorn would otherwise take minutes.
//
// While a gang has placeholders, YuniKorn sorts all its waiting queues for each allocation. So the load is also run
// without gangs, and has one container in the place of each.
func Reduced(nodes int, gangs bool) *Script {
	s := &Script{}
	var cores int64
	for n := range nodes {
		s.Nodes = append(s.Nodes, mixedCapacity(n))
		cores += s.Nodes[n][schemas.VCores]
	}
	for leaf := range mixedLeaves {
		s.Leaves = append(s.Leaves, Leaf{Path: strings.Join(mixedLeaf(leaf), ".")})
		if leaf%2 == 0 {
			// A user holds about a thousandth of the cluster in each leaf.
			s.Leaves[leaf].UserVCores = max(cores/100, 500)
		}
	}
	w := scriptWriter{Script: s, random: rand.New(rand.NewPCG(1, 2)), free: cores * 9 / 10}
	for w.free > 0 {
		w.step(0)
	}
	w.gangs = gangs
	churn := func(allocations int) {
		for goal := w.allocations + allocations; w.allocations < goal; {
			w.step(roundEvents / 2)
		}
	}
	churn(nodes)
	s.WarmSteps = len(s.Steps)
	churn(2 * nodes)
	return s
}

type scriptWriter struct {
	*Script
	random                *rand.Rand
	running               []*schemas.Request
	requests, allocations int
	gangs                 bool
	// free counts the vcores that may still be asked for.
	free int64
}

// step ends about so many containers, and asks for as much as is then free.
func (w *scriptWriter) step(ending int) {
	var step Step
	events := 0
	for events < ending && len(w.running) > 0 {
		at, last := w.random.IntN(len(w.running)), len(w.running)-1
		r := w.running[at]
		w.running[at], w.running = w.running[last], w.running[:last]
		step.End = append(step.End, r)
		w.free += r.Resources[schemas.VCores] * int64(r.Count)
		events += r.Count
	}
	for ; w.free > 0 && events < roundEvents; events++ {
		r := mixedRequest(w.random, w.requests, len(w.Nodes))
		r.Nodes = nil
		if r.Gang && w.gangs {
			r.App = fmt.Sprint("gang", w.requests)
		} else {
			r.Gang, r.Count = false, 1
		}
		step.Ask, w.running = append(step.Ask, r), append(w.running, r)
		w.free -= r.Resources[schemas.VCores] * int64(r.Count)
		w.requests++
		w.allocations += r.Count
	}
	w.Steps = append(w.Steps, step)
}
