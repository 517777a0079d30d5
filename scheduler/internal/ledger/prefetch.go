package ledger

import "example.com/allot/scheduler/internal/recent"

// In a large cluster nearly every row that an event needs is missing from the processor's cache, and each row
// names the next, so one event waits for its misses one after another. The misses of different events can overlap.
// So before some events are taken, their rows are read a step at a time, each step for all of them.
//
// None of this changes anything or need be right: a wrong guess only reads another row.

// Prefetch has the events whose rows are to be read. The zero Prefetch is empty.
type Prefetch struct {
	keys     []recent.Key
	appNames []string

	// These are what the steps have found so far.
	requestIDs []RequestID
	containers []*Container
	owners     []*PartitionApp
	nodes      []*Node
	// sum is what was read. It is kept so that the compiler keeps the reads.
	sum int64
}

// AddRequest adds a request that is about to be taken.
func (p *Prefetch) AddRequest(key recent.Key, appName string) {
	p.keys, p.appNames = append(p.keys, key), append(p.appNames, appName)
}

// AddOutcome adds an outcome that is about to be taken, by the key of its request.
func (p *Prefetch) AddOutcome(key recent.Key) { p.AddRequest(key, "") }

// fewRows is the number of requests up to which their rows stay in the cache anyway.
const fewRows = 2000

// Prefetch reads the rows that some events will need, and empties the list.
func (l *Ledger) Prefetch(p *Prefetch) {
	if l.requestsByKey.Len() > fewRows {
		l.prefetchByName(p)
		l.prefetchContainers(p)
		l.prefetchApps(p)
		l.prefetchNodes(p)
	}
	clear(p.appNames)
	clear(p.owners)
	clear(p.nodes)
	p.keys, p.appNames, p.requestIDs = p.keys[:0], p.appNames[:0], p.requestIDs[:0]
	p.containers, p.owners, p.nodes = p.containers[:0], p.owners[:0], p.nodes[:0]
}

func (l *Ledger) prefetchByName(p *Prefetch) {
	for i, key := range p.keys {
		id := l.requestsByKey.Guess(key.Hash())
		p.sum += int64(l.endedRequests.Touch(key))
		if p.appNames[i] == "" {
			p.requestIDs = append(p.requestIDs, id)
		} else {
			p.sum += int64(id)
		}
	}
	for _, name := range p.appNames {
		if name == "" {
			continue
		}
		// An app is opened with its first request, so between events every app has its home.
		if a := l.appsByName[name]; a != nil {
			p.owners = append(p.owners, &a.home)
		}
	}
}

func (l *Ledger) prefetchContainers(p *Prefetch) {
	for _, id := range p.requestIDs {
		r := l.Request(id)
		p.sum += int64(r.Owner) + int64(r.nameLength) + int64(r.cancelled)
	}
	for _, id := range p.requestIDs {
		r := l.Request(id)
		p.sum += int64(l.Request(max(r.previous, 0)).next) + int64(l.Request(max(r.next, 0)).previous)
		p.containers = append(p.containers, l.Container(max(r.only, 0)))
		if owner := l.Owner(r); owner != nil {
			p.owners = append(p.owners, owner)
		}
	}
	for _, c := range p.containers {
		p.sum += int64(c.Node) + int64(c.placeOnNode)
	}
	for _, c := range p.containers {
		if n := l.Node(c.Node); n != nil {
			p.nodes = append(p.nodes, n)
		}
	}
}

func (l *Ledger) prefetchApps(p *Prefetch) {
	for _, owner := range p.owners {
		p.sum += int64(owner.ID) + owner.Pending.At(0) + owner.Used.At(0) + owner.Borrowed.At(0)
	}
	for _, owner := range p.owners {
		a, u := owner.App, owner.User
		p.sum += int64(a.Waiting) + int64(a.last) + int64(a.mastersHeld) + int64(len(a.Tallies.Blamed))
		p.sum += int64(u.ID) + u.Used.At(0) + u.Reserved.At(0)
	}
	for _, owner := range p.owners {
		a := owner.App
		p.sum += int64(a.Name[0]) + a.User.Spent.OpenRequests + int64(a.inLeaf.asking) + int64(l.Request(max(a.last, 0)).next)
	}
}

func (l *Ledger) prefetchNodes(p *Prefetch) {
	for _, n := range p.nodes {
		p.sum += n.Used.At(0) + int64(len(n.Containers)) + int64(len(n.Name)) + n.Totals.Succeeded + int64(oneIf(n.Record.HasStreak()))
	}
	for _, n := range p.nodes {
		if last := len(n.Containers) - 1; last >= 0 {
			p.sum += int64(n.Containers[last])
		}
	}
	for i, n := range p.nodes {
		if last := len(n.Containers) - 1; last >= 0 {
			p.sum += int64(l.Container(n.Containers[last]).placeOnNode)
		}
		if a := l.PartitionApp(p.containers[i].Charged); a != nil {
			p.sum += int64(a.App.Tallies.successes.Guess(n.serial))
		}
	}
}

// prefetchStored reads the rows that some requests of a snapshot will need, and returns a sum that means nothing.
func (l *Ledger) prefetchStored(some []storedRequest) (sum int64) {
	nodes := make([]*Node, 0, readAtOnce)
	for i := range some {
		s := &some[i]
		sum += int64(l.requestsByKey.Guess(s.Key.Hash())) + int64(oneIf(l.requestIDs.InUse(s.row.ID)))
		if s.row.ID >= 0 && int(s.row.ID) < l.requestIDs.Len() {
			r := l.Request(s.row.ID)
			sum += int64(r.ID) + int64(r.nameLength) + int64(r.cancelled)
		}
		if len(s.containers) > 0 && s.containers[0].Running {
			nodes = append(nodes, l.Node(s.containers[0].Node))
		}
	}
	for _, n := range nodes {
		sum += n.Used.At(0) + int64(len(n.Containers))
	}
	for _, n := range nodes {
		if last := len(n.Containers) - 1; last >= 0 {
			sum += int64(n.Containers[last])
		}
	}
	return sum
}
