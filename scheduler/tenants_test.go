package scheduler_test

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

func inPartitions(user string, count int) (requests []schemas.Event) {
	for i := range count {
		r := requestOf(fmt.Sprint(user, i), user, 1)
		r.Partition = r.App
		requests = append(requests, r)
	}
	return requests
}

func TestRequestsCannotNamePartitionsWithoutBound(t *testing.T) {
	x := newStepper(t)
	for _, c := range []struct {
		user         string
		sent, wanted int
	}{{"ana", 20_000, 500}, {"bo", 600, 499}, {"cy", 1, 0}} {
		if accepted := len(decisionsOf[*schemas.Accept](x.send(1, inPartitions(c.user, c.sent)...))); accepted != c.wanted {
			t.Errorf("%d of %s's requests were accepted, want %d", accepted, c.user, c.wanted)
		}
		x.restart()
	}
	if partitions := len(x.s.Clusters()); partitions != schemas.MaxPartitions {
		t.Errorf("there are %d partitions", partitions)
	}
	// Tenants cannot keep a real partition out.
	node, r := nodeOf("g1", 1), requestOf("real", "cy", 1)
	node.Partition, r.Partition = "gpu", "gpu"
	x.want(x.send(2, node, r), "node g1 ready (registered)", "accept real/r in root.default", "allocate real/r/0.0 on g1")
}

func TestRequestsCannotSwellARollupWithResourceNames(t *testing.T) {
	x := newStepper(t)
	var requests []schemas.Event
	for i := range 500 {
		r := requestOf(fmt.Sprint("a", i), "ana", 1)
		r.Resources[fmt.Sprint("unheard", i)] = 1
		requests = append(requests, r)
	}
	x.send(1, requests...)
	if pending := x.s.Clusters()[0].Pending; len(pending) != schemas.MaxResources+1 || pending[schemas.VCores] != 500 {
		t.Errorf("pending is %v", pending)
	}
}

// Another tenant's request that arrives after a costly one is served in the very next round, and the round before it is short.
func TestACostlyRequestLeavesRoundsToOthers(t *testing.T) {
	var names []string
	var nodes []schemas.Event
	for i := range schemas.MaxPlaces {
		names = append(names, fmt.Sprint("n", i))
		nodes = append(nodes, nodeOf(names[i], 100))
	}
	text := strings.Repeat("x", 4000)
	for name, c := range map[string]struct {
		swell func(*schemas.Request)
		most  int
	}{
		"nodes":   {func(r *schemas.Request) { r.Nodes = names }, 100},
		"avoided": {func(r *schemas.Request) { r.AvoidNodes = names[:500] }, 200},
		"tags":    {func(r *schemas.Request) { r.Tags = map[string]string{"a": text} }, 1100},
		"meta":    {func(r *schemas.Request) { r.Meta = schemas.Meta{"a": text} }, 1100},
		"payload": {func(r *schemas.Request) { r.Payload = []byte(`"` + text + `"`) }, 1100},
	} {
		x, costly := newStepper(t), requestOf("costly", "ana", 10_000)
		c.swell(costly)
		first := x.send(1, append(nodes[:len(nodes):len(nodes)], costly)...)
		if placed := len(decisionsOf[*schemas.Allocate](first)); placed == 0 || placed > c.most || !first.More {
			t.Errorf("%s: one round placed %d, want at most %d", name, placed, c.most)
		}
		if next := decisionsOf[*schemas.Allocate](x.send(1, requestOf("small", "bo", 1)))[0]; next.App != "small" {
			t.Errorf("%s: the next round began with %s", name, next.Container)
		}
	}
}

func TestOneUserRunsAThousandContainersOnANode(t *testing.T) {
	x := newStepper(t)
	for _, user := range []string{"ana", "bo"} {
		if placed := len(decisionsOf[*schemas.Allocate](x.send(1, nodeOf("n", 1_000_000), requestOf(user, user, 2500)))); placed != 1000 {
			t.Errorf("%s got %d", user, placed)
		}
	}
}

// The twin has no limit on a node's containers, so here generated runs are held to it, and placing must still end.
func TestNoNodeGetsMoreContainersThanItsBudget(t *testing.T) {
	const most = 4
	forEachRun(t, false, func(_ int, batches run) error {
		s := scheduler.New(1)
		defer s.Close()
		running := map[[2]string]int{}
		for _, b := range batches.withBudgets(func(budgets *schemas.Budgets) { budgets.NodeContainers = most }) {
			result := s.Round(b)
			if result.More {
				return errors.New("placing does not end")
			}
			for _, decision := range result.Decisions {
				switch d := decision.(type) {
				case *schemas.Allocate:
					running[[2]string{d.Node}]++
					running[[2]string{d.Node, cmp.Or(d.Source, d.User)}]++
					if s.Config().Budgets.NodeContainers == most && (running[[2]string{d.Node}] > most || running[[2]string{d.Node, cmp.Or(d.Source, d.User)}] > most/2) {
						return fmt.Errorf("%s is one too many on %s", d.Container, d.Node)
					}
				case *schemas.End:
					running[[2]string{d.Node}]--
					running[[2]string{d.Node, cmp.Or(d.Source, d.User)}]--
				}
			}
		}
		return nil
	})
}

// withBudgets returns the run with a change to each of its configurations.
func (r run) withBudgets(change func(*schemas.Budgets)) (changed run) {
	for _, b := range r {
		var inputs []scheduler.Input
		for _, input := range b.Inputs {
			if e, ok := input.Event.(*schemas.Configure); ok {
				config := *e.Config
				change(&config.Budgets)
				input.Event = &schemas.Configure{Config: &config}
			}
			inputs = append(inputs, input)
		}
		b.Inputs = inputs
		changed = append(changed, b)
	}
	return changed
}

func TestAnotherUsersTrafficNeverShortensTheDedupeWindow(t *testing.T) {
	x := newStepper(t)
	config := schemas.DefaultConfig()
	config.Budgets.EndedRequests = 100
	end := func(app, user string) { x.send(1, requestOf(app, user, 1), &schemas.Cancel{App: app, ID: "r"}) }
	x.send(1, &schemas.Configure{Config: config})
	end("light", "bo")
	for i := range 300 {
		end(fmt.Sprint("heavy", i), "ana")
		if i == 150 {
			if x.s.Forgotten() != 52 {
				t.Errorf("%d were forgotten", x.s.Forgotten())
			}
			x.restart()
		}
	}
	x.want(x.send(2, requestOf("light", "bo", 1), requestOf("heavy201", "ana", 1), requestOf("heavy200", "ana", 1)),
		"accept light/r in root.default (duplicate)", "accept heavy201/r in root.default (duplicate)", "accept heavy200/r in root.default")
}
