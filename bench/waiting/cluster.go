package waiting

import (
	"fmt"

	"example.com/allot/schemas"
)

// The cluster has four large nodes, on each of which a service leaves a gap, and these.
const (
	// smallNode is empty but for the tenant's jobs. It has the poolLabel, as fullNode does.
	smallNode = "small"
	fullNode  = "full"
	// shelfNode is for what the backlog's owners must hold, if they are to be at a limit.
	shelfNode = "shelf"
	lentNode  = "lent"

	largeNodes = 4
	poolLabel  = "pool"
	// rowLabel divides the large nodes into two rows. The smallNode and the shelfNode have one each.
	rowLabel = "row"
	lender   = "spare"
)

// These are sizes in vcores, with a GiB for each.
const large, gap, small = 1024, 16, 8

// These are estimates, in seconds.
const serviceSeconds, jobSeconds = 100_000, 10

func size(memoryMB, vcores int) schemas.Resources {
	amounts := schemas.Resources{schemas.MemoryMB: int64(memoryMB)}
	if vcores > 0 {
		amounts[schemas.VCores] = int64(vcores)
	}
	return amounts
}

func cores(count int) schemas.Resources { return size(count<<10, count) }

func largeNode(i int) string { return fmt.Sprint("large", i) }

func pin(r *schemas.Request, node string) *schemas.Request {
	r.Nodes, r.RelaxLocality = []string{node}, new(false)
	return r
}

func (l Load) config() *schemas.Config {
	config := schemas.DefaultConfig()
	config.SilentAfter, config.NodeTimeout = schemas.Never, schemas.Never
	config.Budgets.CreatedQueues = 1_000_000
	config.Budgets.NodeContainers = 1_000_000
	backlog := &schemas.Queue{CreateQueues: true, Template: &schemas.Queue{}}
	config.Root = schemas.Queue{Queues: map[string]*schemas.Queue{
		"backlog": backlog, "service": {Preemptable: new(false)}, "tenant": {Preemptable: new(false)},
	}}
	preemptAfter := func(timeout schemas.Duration) {
		backlog.Min = share(cores(large / 2))
		backlog.PreemptMinAfter, backlog.PreemptFairAfter, backlog.Preemptable = &timeout, &timeout, new(false)
	}
	switch l.Setting {
	case Lending:
		config.Partitions = map[string]schemas.Partition{lender: {Exclusive: new(false)}}
	case NotYetDue:
		preemptAfter(schemas.Hour)
	case NoneToStop:
		preemptAfter(schemas.Second)
	}
	if l.Cause.configure != nil {
		l.Cause.configure(config, backlog)
	}
	return config
}

func share(amounts schemas.Resources) *schemas.Share {
	s := &schemas.Share{ByResource: map[string]schemas.Amount{}}
	for name, amount := range amounts {
		s.ByResource[name] = schemas.Amount{Value: amount}
	}
	return s
}

// cluster returns the events that make the nodes, and start the service on them.
func (l Load) cluster() []schemas.Event {
	pool := map[string]string{poolLabel: "a"}
	events := []schemas.Event{
		&schemas.Heartbeat{Node: smallNode, Capacity: cores(small), Labels: map[string]string{poolLabel: "a", rowLabel: smallNode}},
		&schemas.Heartbeat{Node: fullNode, Capacity: cores(small), Labels: pool},
		l.service(fullNode, small),
	}
	for i := range largeNodes {
		row := map[string]string{rowLabel: fmt.Sprint(i % 2)}
		events = append(events, &schemas.Heartbeat{Node: largeNode(i), Capacity: cores(large), Labels: row}, l.service(largeNode(i), large-gap))
	}
	if l.Cause.shelf != nil {
		events = append(events, &schemas.Heartbeat{Node: shelfNode, Capacity: l.Cause.shelf, Labels: map[string]string{rowLabel: shelfNode}})
	}
	if l.Cause.order != nil {
		events = append(events, l.Cause.order)
	}
	if l.Setting == Lending {
		events = append(events, &schemas.Heartbeat{Node: lentNode, Partition: lender, Capacity: cores(small)})
	}
	return events
}

func (l Load) service(node string, vcores int) *schemas.Request {
	r := &schemas.Request{App: "service", ID: node, User: "service", Queue: "service", Resources: cores(vcores)}
	if l.Setting == Estimates {
		r.ExpectedSeconds = serviceSeconds
	}
	return pin(r, node)
}

// joiner returns a new node that is too small for any of the backlog.
func joiner(i int) *schemas.Heartbeat {
	return &schemas.Heartbeat{Node: fmt.Sprint("joiner", i), Capacity: size(768, 1)}
}
