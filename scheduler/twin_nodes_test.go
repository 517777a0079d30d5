package scheduler_test

import (
	"slices"

	"example.com/allot/schemas"
)

func (t *twin) usedOn(n *twinNode) amounts {
	return t.running(func(c *twinContainer) bool { return c.node == n })
}

func (t *twin) free(n *twinNode) amounts { return n.capacity.plus(t.usedOn(n), -1) }

// room is what is free beyond the reservations.
func (t *twin) room(n *twinNode) amounts { return t.free(n).plus(t.reservedOn(n), -1) }

func (t *twin) reservedOn(n *twinNode) amounts {
	return t.reserved(func(res *twinReservation) bool { return res.node == n })
}

// roomDespite is the room for a size if some reservations give way.
func (t *twin) roomDespite(n *twinNode, size amounts, yields func(*twinReservation) bool) amounts {
	return t.roomIf(n, size, noContainer, func(res *twinReservation) bool { return !yields(res) })
}

func (t *twin) freeFor(n *twinNode, size amounts) amounts {
	return t.roomIf(n, size, noContainer, noReservation)
}

func (t *twin) roomFor(n *twinNode, size amounts) amounts {
	return t.roomIf(n, size, noContainer, everyReservation)
}

func (t *twin) besideMasters(n *twinNode, size amounts) amounts {
	return t.roomIf(n, size, isNoMaster, noReservation)
}

// besideOwnMasters is the room for r beside the masters that wait for it.
func (t *twin) besideOwnMasters(n *twinNode, r *twinRequest) amounts {
	return t.roomIf(n, r.size, func(c *twinContainer) bool { return isNoMaster(c) || c.request.app != r.app || r.master() }, noReservation)
}

func (t *twin) mastersOn(n *twinNode) amounts {
	return t.running(func(c *twinContainer) bool { return c.node == n && c.request.master() })
}

func (t *twin) open(n *twinNode) bool {
	return n.ready() && len(n.strays) == 0 && t.usedOn(n).fits(n.capacity)
}

// mastersBlock reports whether a master on n has to end before size fits there.
func (t *twin) mastersBlock(n *twinNode, size amounts) bool {
	masters := t.mastersOn(n)
	return masters != amounts{} && !size.fits(t.besideMasters(n, size))
}

func (t *twin) ownMastersBlock(n *twinNode, r *twinRequest) bool {
	return !r.size.fits(t.besideOwnMasters(n, r))
}

func (t *twin) blame(a *twinApp, n *twinNode) twinBlame {
	if b := a.blame[n]; t.now < b.latest.Add(t.config.Faults.Memory) {
		return b
	}
	return twinBlame{}
}

// How far a node is from the places that a request prefers.
const (
	onNode = iota
	inRack
	anywhere
)

// twinSite says where one waiting container may go in one partition.
type twinSite struct {
	request   *twinRequest
	task      *twinTask
	partition string
	racks     []string
	// ends is when its time limit would.
	ends schemas.Time
	// domain, unless it is empty, is the only one that a gang may use.
	domain string
	// reach grows to widest as it waits.
	reach, widest int
	// avoided is for its own failures and its app's, and held for its user's.
	avoided, held []*twinNode
}

func (t *twin) site(r *twinRequest, p string, k *twinTask) twinSite {
	x := twinSite{request: r, task: k, partition: p, racks: slices.Clone(r.Racks), ends: t.now.Add(r.maxRun()), reach: anywhere, widest: anywhere}
	if len(r.Nodes)+len(r.Racks) > 0 {
		t.prefer(&x)
	}
	t.avoid(&x)
	return x
}

func (t *twin) prefer(x *twinSite) {
	r, waited := x.request, schemas.Duration(t.now-x.task.since)
	if strict := r.RelaxLocality != nil && !*r.RelaxLocality; strict {
		x.widest = inRack * count(len(r.Racks) > 0)
	} else {
		for _, n := range t.nodes {
			if n.Partition == x.partition && n.Rack != "" && slices.Contains(r.Nodes, n.Node) {
				x.racks = append(x.racks, n.Rack)
			}
		}
	}
	if waited < t.config.LocalityWait && len(r.Nodes) > 0 {
		x.reach = onNode
	} else if waited < 2*t.config.LocalityWait {
		x.reach = inRack
	}
	x.reach = min(x.reach, x.widest)
}

// sites has one for each container that is tried: the eight lowest requeued ones, and the lowest new one,
// which is first after a failure. A gang has one.
func (t *twin) sites(r *twinRequest, p string) (sites []twinSite) {
	for i, k := range r.waiting {
		if i < 8 || k.attempts == 0 {
			sites = append(sites, t.site(r, p, k))
		}
		if k.attempts == 0 || r.Gang {
			break
		}
	}
	if last := len(sites) - 1; last > 0 && sites[last].task.attempts == 0 && r.retried.serial > 0 {
		return slices.Concat(sites[last:], sites[:last])
	}
	return sites
}

func (x twinSite) distance(n *twinNode) int {
	switch {
	case slices.Contains(x.request.Nodes, n.Node):
		return onNode
	case slices.Contains(x.racks, n.Rack):
		return inRack
	}
	return anywhere
}

// takes leaves the node's room and state aside.
func (x twinSite) takes(n *twinNode) bool {
	for key, values := range x.request.Require {
		if !slices.Contains(values, n.Labels[key]) {
			return false
		}
	}
	return (!x.request.isFraction() || n.Devices["gpu"] != nil) && n.Partition == x.partition && x.distance(n) <= x.reach && (n.closesAt == 0 || x.ends <= n.closesAt) && x.inDomain(n) &&
		!slices.Contains(x.request.AvoidNodes, n.Node) && !slices.Contains(x.avoided, n) && !slices.Contains(x.held, n)
}

func (t *twin) couldFit(x twinSite) bool {
	x.reach = x.widest
	return x.fitsIn(filter(t.nodes, (*twinNode).ready), func(n *twinNode) amounts { return t.roomIf(n, x.request.size, everyContainer, noReservation) })
}

// fitsIn reports whether the container, or its gang, fits in some room on those of the nodes that it takes.
func (x twinSite) fitsIn(nodes []*twinNode, room func(*twinNode) amounts) bool {
	slots := map[string]int{}
	return slices.ContainsFunc(filter(nodes, x.takes), func(n *twinNode) bool {
		slots[x.request.domainOf(n)] += x.request.size.times(room(n))
		return slots[x.request.domainOf(n)] >= x.request.unit()
	})
}

func (t *twin) couldFitIn(p string, r *twinRequest) bool {
	x := t.site(r, p, &twinTask{})
	x.avoided, x.held = nil, nil
	return t.couldFit(x)
}
