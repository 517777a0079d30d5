package fit

import (
	"strconv"
	"testing"

	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/schemas"
)

// cluster is a ledger and its index, without any other room.
type cluster struct {
	l        *ledger.Ledger
	index    *Index
	requests int
}

func newCluster() *cluster {
	l := ledger.New(schemas.DefaultConfig())
	l.Begin(1, 0)
	return &cluster{l: l, index: New(l)}
}

func amounts(memory, vcores int64) schemas.Resources {
	return schemas.Resources{schemas.MemoryMB: memory, schemas.VCores: vcores}
}

func (c *cluster) addNode(capacity schemas.Resources) *ledger.Node {
	name := "node-" + strconv.Itoa(c.l.NodeCount())
	return c.l.StateNode(&schemas.Heartbeat{Node: name, Capacity: capacity}, c.l.Now)
}

// ask adds a request for one container.
func (c *cluster) ask(size schemas.Resources) *ledger.Request {
	c.requests++
	event := &schemas.Request{App: "app", ID: strconv.Itoa(c.requests), User: "ana", Resources: size}
	app := c.l.FindApp(schemas.AppName{Name: event.App})
	if app == nil {
		app = c.l.OpenApp(schemas.AppName{Name: event.App}, event.User, "root.default")
	}
	var prepared terms.Request
	new(terms.Reader).Read(event, &prepared)
	c.l.Accept(app, &prepared, "", prepared.Shape)
	return c.l.FindRequest(recent.KeyOf(event.App, event.ID), app.FullName(), event.ID)
}

// addUsedNode adds a node that runs one container of a size.
func (c *cluster) addUsedNode(capacity, used schemas.Resources) *ledger.Node {
	n := c.addNode(capacity)
	c.l.Start(c.ask(used), 0, ledger.Slot{Node: n})
	return n
}

func (c *cluster) filter(size schemas.Resources) *Filter {
	return c.index.Filter(c.ask(size), c.l.Partitions[0], Waiting{})
}

func nameOf(n *ledger.Node) string {
	if n == nil {
		return "no node"
	}
	return n.Name
}

// Half of the nodes are short of memory and half short of vcores, so the most room
// in each resource says nothing. A search must still not have to visit them.
func TestBestVisitsFewOfManyFullNodes(t *testing.T) {
	const count, mostLooks = 20_000, 150
	for _, full := range []int64{100, 98} {
		t.Run(strconv.FormatInt(full, 10)+" of 100 used", func(t *testing.T) {
			c := newCluster()
			for range count / 2 {
				c.addUsedNode(amounts(100, 100), amounts(full, 10))
				c.addUsedNode(amounts(100, 100), amounts(10, full))
			}
			roomy := c.addUsedNode(amounts(100, 100), amounts(10, 10))
			f := c.filter(amounts(5, 5))

			need, looks := extentOf(f.Shape.Size), 0
			admits := func(e *extent) bool {
				looks++
				return e.covers(need)
			}
			for _, in := range c.index.settled(f.Partition).all.sorted() {
				in.nodes.Walk(admits, func(*btree.Entry[extent]) bool { return true })
			}
			if looks > mostLooks {
				t.Errorf("the summaries leave %d looks among %d nodes", looks, count)
			}

			// From here on every node's own row claims room, so a search that read a full one would choose it.
			for n := range c.l.Nodes().All {
				c.index.nodes.At(n.ID).room = resource.Of(100, 100)
			}
			if got := f.Best(); got != roomy {
				t.Errorf("got %s, want %s", nameOf(got), roomy.Name)
			}
		})
	}
}

func TestBestAsksAboutFewOfManyNodesWithRoom(t *testing.T) {
	const count = 5000
	c := newCluster()
	var fullest *ledger.Node
	for i := range int64(count) {
		fullest = c.addUsedNode(amounts(2*count, 2*count), amounts(i+1, 1))
	}
	f, asked := c.filter(amounts(5, 5)), 0
	f.Only = func(*ledger.Node) bool {
		asked++
		return true
	}
	if got := f.Best(); got != fullest || asked > 5 {
		t.Errorf("got %s after asking about %d nodes, want %s", nameOf(got), asked, fullest.Name)
	}
}

func TestNearestLacksTheLeastOfItsScarcestResource(t *testing.T) {
	c := newCluster()
	c.addUsedNode(amounts(8, 8), amounts(1, 7))
	c.addUsedNode(amounts(8, 8), amounts(5, 5))
	nearest := c.addUsedNode(amounts(8, 8), amounts(4, 4))
	c.addUsedNode(amounts(8, 8), amounts(7, 1))
	// These two lack less, but one is too small and the other is reserved.
	c.addNode(amounts(5, 5))
	c.l.Reserve(c.ask(amounts(1, 1)), c.addUsedNode(amounts(8, 8), amounts(2, 2)), false)

	if got := c.filter(amounts(6, 6)).Nearest(); got != nearest {
		t.Errorf("got %s, want %s", nameOf(got), nearest.Name)
	}
}

// A node whose disk is too full must be ruled out by its summary, or filling a cluster would read every such node each time.
func TestSummariesRuleOutNodesByALateOrLargeResource(t *testing.T) {
	for name, c := range map[string]struct{ room, need resource.Vector }{
		"the fourth resource": {resource.Of(9, 9, 9, 1), resource.Of(1, 1, 1, 2)},
		"a disk in bytes":     {resource.Of(9, 9, 100<<30), resource.Of(1, 1, 101<<30)},
	} {
		if room := extentOf(c.room); room.covers(extentOf(c.need)) || !room.covers(extentOf(c.room)) {
			t.Errorf("%s: the summary of %v is %v", name, c.room, room)
		}
	}
}
