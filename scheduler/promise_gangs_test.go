package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/allot/schemas"
)

// Two gangs reserve in the rack where services have just started, which never end. Work never stops coming for the other rack.
func TestGangsDoNotWaitForEverOnOneDomain(t *testing.T) {
	forEachCluster(t, func(c *cluster) (trials int, _ error) {
		within := oneOf(c.dice, "rack", "zone")
		c.setUpRacks()
		for i := range 4 {
			service := c.submit("c", 1, 1, forever)
			service.Nodes, service.ExpectedSeconds = []string{fmt.Sprint("stuck-", i)}, 0
		}
		for i := range 4 {
			onOtherRack(c.submit("c", 1, 4, 3+i))
		}
		if err := c.round(); err != nil {
			return 0, err
		}

		gangs := []*job{c.submit("b", 2, 8, 2), c.submit("b", 2, 8, 2)}
		for _, gang := range gangs {
			gang.Gang, gang.Within = true, within
		}
		// A gang reserves when it is about to be overtaken.
		c.submit("c", 1, 1, 1)
		c.watch = func(d schemas.Decision) error {
			if r, ok := d.(*schemas.Reserve); ok && c.jobs[r.App].Gang && strings.HasPrefix(r.Node, "stuck") {
				trials++
			}
			return nil
		}
		// The rivals are small, or are also gangs that reserve both its nodes.
		rivalGangs := c.chance(50)
		for range 40 {
			c.keepOtherRackBusy(rivalGangs)
			if err := c.round(); err != nil {
				return trials, err
			}
			for _, gang := range gangs {
				if err := c.inOneRack(gang); err != nil {
					return trials, err
				}
			}
		}
		if waiting := find(gangs, func(j *job) bool { return j.waiting > 0 }); waiting != nil {
			return trials, fmt.Errorf("%s still waits, on %v", waiting.App, waiting.reserved)
		}
		return trials, nil
	})
}

func onOtherRack(j *job) { j.Racks, j.RelaxLocality = []string{"other"}, new(false) }

func (c *cluster) keepOtherRackBusy(withGangs bool) {
	if withGangs && c.waiting() < 20 {
		rival := c.submit("c", 2, 6, 2+c.IntN(3))
		rival.Gang = true
		onOtherRack(rival)
	}
	for c.waiting()+len(c.inputs) < 12 {
		onOtherRack(c.submit("c", 1, 2, 2+c.IntN(4)))
	}
}

// setUpRacks registers four nodes in the rack stuck and two in the rack other. A node's name begins with its rack, which is its zone too.
func (c *cluster) setUpRacks() {
	config := schemas.DefaultConfig()
	config.SilentAfter, config.NodeTimeout, config.MissingTimeout = schemas.Never, schemas.Never, schemas.Day
	config.Placement = oneOf(c.dice, schemas.PlacementPack, schemas.PlacementSpread)
	config.Root = schemas.Queue{Queues: map[string]*schemas.Queue{"b": {}, "c": {}}}
	c.send(&schemas.Configure{Config: config})
	for i, rack := range []string{"stuck", "stuck", "stuck", "stuck", "other", "other"} {
		c.send(&schemas.Heartbeat{
			Node: fmt.Sprint(rack, "-", i), Rack: rack, Labels: map[string]string{"zone": rack}, Capacity: schemas.Resources{"vcores": 8, "memory_mb": 16384},
		})
	}
}

// inOneRack judges the nodes that a gang runs on or has reserved.
func (c *cluster) inOneRack(gang *job) error {
	nodes := slices.Clone(gang.reserved)
	for _, p := range filter(c.running, func(p *process) bool { return p.App == gang.App }) {
		nodes = append(nodes, p.Node)
	}
	if slices.ContainsFunc(nodes, func(node string) bool { return node[0] != nodes[0][0] }) {
		return fmt.Errorf("%s has the nodes %v", gang.App, nodes)
	}
	return nil
}

// The two nodes are one machine. It leads more gangs than there are ports, with a restart in between.
func TestNoTwoGangsHaveOnePortOnAMachine(t *testing.T) {
	t.Parallel()
	const ports, early = schemas.LastGangPort - schemas.FirstGangPort + 1, 3000
	x, second := newStepper(t), 0
	config := schemas.DefaultConfig()
	config.Budgets.NodeContainers, config.SilentAfter = 4*ports, schemas.Never
	node := func(name string) schemas.Event {
		return &schemas.Heartbeat{Node: name, Address: "10.0.0.7", Capacity: schemas.Resources{"vcores": ports/2 + 1}}
	}
	x.send(second, &schemas.Configure{Config: config}, node("n1"), node("n2"))

	holders, sent := map[int]string{}, 0
	start := func(count int, events ...schemas.Event) (latest *schemas.Member) {
		for range count {
			sent++
			events = append(events, &schemas.Request{App: "a", ID: fmt.Sprint(sent), User: "ana", Gang: true, Resources: schemas.Resources{"vcores": 1}})
		}
		second++
		started := decisionsOf[*schemas.Allocate](x.send(second, events...))
		if len(started) != count {
			t.Fatalf("%d of %d gangs started", len(started), count)
		}
		for _, d := range started {
			if other := holders[d.Gang.Port]; other != "" || d.Gang.Address != "10.0.0.7" {
				t.Fatalf("%s is told %+v, and that port is held by %q", d.Container, d.Gang, other)
			}
			holders[d.Gang.Port], latest = d.Container, d.Gang
		}
		return latest
	}
	start(early)
	x.restart()
	start(ports - early)
	if holders[0] != "" {
		t.Errorf("%s got no port", holders[0])
	}
	if one := start(1); one.Port != 0 {
		t.Errorf("one gang too many got port %d", one.Port)
	}

	const freed = schemas.FirstGangPort + 7
	ends := &schemas.Outcome{Container: holders[freed], Status: schemas.StatusSucceeded}
	delete(holders, freed)
	if next := start(1, ends); next.Port != freed {
		t.Errorf("the next gang got port %d, and not the one that came free", next.Port)
	}
}

func TestEachMemberLearnsItsPlaceInTheGang(t *testing.T) {
	forEachRun(t, false, func(_ int, batches run) error {
		s := newChecked(1)
		defer s.Close()
		for _, b := range batches {
			started := decisionsOf[*schemas.Allocate](s.Round(b))
			for _, d := range filter(started, func(d *schemas.Allocate) bool { return d.GangLeader != "" }) {
				fellows := filter(started, func(other *schemas.Allocate) bool { return other.App == d.App && other.Request == d.Request })
				beside := filter(fellows, func(other *schemas.Allocate) bool { return other.Node == d.Node })
				want := *fellows[0].Gang
				want.Size, want.LocalSize, want.LocalIndex = len(fellows), len(beside), d.Index-beside[0].Index
				if *d.Gang != want || want.Port == 0 || want.Address == "" {
					return fmt.Errorf("%s is told %+v, want %+v", d.Container, *d.Gang, want)
				}
			}
		}
		return nil
	})
}
