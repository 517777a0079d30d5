// Package prefetch reads the rows that some events will need, before the events are taken.
//
// In a large cluster nearly every row that an event needs is missing from the processor's cache, and each row
// names the next, so one event waits for its misses one after another. The misses of different events can overlap.
// So their rows are read a step at a time, each step for all of them.
//
// None of this changes anything or need be right: a wrong guess only reads another row.
package prefetch

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/schemas"
)

// Events has the events whose rows are to be read. The zero Events is empty.
type Events struct {
	keys     []recent.Key
	appNames []schemas.AppName
	// These are what the steps have found so far.
	requests   []*ledger.Request
	containers []*ledger.Container
	owners     []*ledger.PartitionApp
	nodes      []*ledger.Node
	// sum is what was read. It is kept so that the compiler keeps the reads.
	sum int64
}

// AddRequest adds a request that is about to be taken.
func (p *Events) AddRequest(key recent.Key, appName schemas.AppName) {
	p.keys, p.appNames = append(p.keys, key), append(p.appNames, appName)
}

// AddOutcome adds an outcome that is about to be taken, by the key of its request.
func (p *Events) AddOutcome(key recent.Key) { p.AddRequest(key, schemas.AppName{}) }

// fewRows is the number of requests up to which their rows stay in the cache anyway.
const fewRows = 2000

// Read reads the rows that the events will need, and empties the list.
func (p *Events) Read(l *ledger.Ledger) {
	if l.Spent.OpenRequests > fewRows {
		p.readByName(l)
		p.readContainers(l)
		p.readApps(l)
		p.readNodes(l)
	}
	clear(p.appNames)
	clear(p.owners)
	clear(p.nodes)
	p.keys, p.appNames, p.requests = p.keys[:0], p.appNames[:0], p.requests[:0]
	p.containers, p.owners, p.nodes = p.containers[:0], p.owners[:0], p.nodes[:0]
}

func (p *Events) readByName(l *ledger.Ledger) {
	for i, key := range p.keys {
		r, sum := l.GuessRequest(key)
		p.sum += sum
		if p.appNames[i].Name == "" {
			p.requests = append(p.requests, r)
		}
	}
	for _, name := range p.appNames {
		if name.Name == "" {
			continue
		}
		if a := l.FindApp(name); a != nil {
			p.owners = append(p.owners, a.Home())
		}
	}
}

func (p *Events) readContainers(l *ledger.Ledger) {
	for _, r := range p.requests {
		p.sum += int64(r.Owner) + int64(r.Accepted) + int64(r.MaxLosses)
	}
	for _, r := range p.requests {
		c, sum := l.GuessContainer(r)
		p.sum += sum
		p.containers = append(p.containers, c)
		if owner := l.Owner(r); owner != nil {
			p.owners = append(p.owners, owner)
		}
	}
	for _, c := range p.containers {
		p.sum += int64(c.Node) + int64(c.Stop)
	}
	for _, c := range p.containers {
		if n := l.Node(c.Node); n != nil {
			p.nodes = append(p.nodes, n)
		}
	}
}

func (p *Events) readApps(l *ledger.Ledger) {
	for _, owner := range p.owners {
		p.sum += int64(owner.ID) + owner.Pending.At(0) + owner.Used.At(0) + owner.Borrowed.At(0)
	}
	for _, owner := range p.owners {
		a, u := owner.App, owner.User
		p.sum += int64(a.Waiting) + int64(a.Blocks) + int64(a.MastersWaiting) + int64(len(a.Tallies.Blamed))
		p.sum += int64(u.ID) + u.Used.At(0) + u.Reserved.At(0)
	}
	for _, owner := range p.owners {
		a := owner.App
		p.sum += int64(a.Name[0]) + a.Payer.Spent.OpenRequests + int64(owner.User.User.Weight) + l.TouchNewest(a)
	}
}

func (p *Events) readNodes(l *ledger.Ledger) {
	for _, n := range p.nodes {
		p.sum += n.Used.At(0) + int64(len(n.Containers)) + int64(len(n.Name)) + n.Totals.Succeeded + int64(n.Record.Streak())
	}
	for _, n := range p.nodes {
		if last := len(n.Containers) - 1; last >= 0 {
			p.sum += int64(n.Containers[last])
		}
	}
	for i, n := range p.nodes {
		if last := len(n.Containers) - 1; last >= 0 {
			p.sum += int64(l.Container(n.Containers[last]).Stop)
		}
		if a := l.PartitionApp(p.containers[i].Charged); a != nil {
			p.sum += a.App.TouchSuccesses(n)
		}
	}
}
