package choice

import (
	"example.com/allot/schemas"
)

const (
	// transit is about how long a request takes to reach a cell, and a rollup to come back.
	// A rollup is taken to show all that was sent more than this before it arrived.
	transit = schemas.Second / 10
	// memory is about how many of the latest containers to end make up the mean run time.
	memory = 100
)

// partitionLoad is how busy a partition is. It is not stored, so after a takeover capacity is empty until a rollup comes.
type partitionLoad struct {
	capacity   amounts
	readyNodes int64
	// taken is what is used, reserved or on nodes that take no work.
	taken, pending amounts
	sent           sent
	// waitingWeight sums the weights of the leaves that have containers waiting.
	waitingWeight schemas.Decimal
	// unlisted stands for the queues that have no rollup yet.
	unlisted queueLoad
	turnover turnover
}

type queueLoad struct {
	used, pending, ceiling amounts
	sent                   sent
	weight                 schemas.Decimal
	fifo                   bool
	// waiting is set if it is a leaf with containers waiting.
	waiting                    bool
	waitingApps, unstartedApps int64
	history                    schemas.WaitSummary
	oldestWait                 schemas.Duration
}

// sent is what the router has forwarded, and no rollup has shown yet.
// The latest of it is kept apart, since a rollup that is on its way was taken too early to show that.
type sent struct {
	all, latest    amounts
	requests       int64
	latestRequests int64
	latestFrom     schemas.Time
}

func (s *sent) add(now schemas.Time, size amounts, count int64) {
	if now >= s.latestFrom.Add(transit) {
		s.latest, s.latestRequests, s.latestFrom = s.latest[:0], 0, now
	}
	s.all.add(size, count)
	s.latest.add(size, count)
	s.requests++
	s.latestRequests++
}

// shown drops what a rollup that arrives now must have counted.
func (s *sent) shown(now schemas.Time) {
	if now >= s.latestFrom.Add(transit) {
		s.latest, s.latestRequests = s.latest[:0], 0
	}
	s.all, s.requests = append(s.all[:0], s.latest...), s.latestRequests
}

func (p *partition) loadOf(leaf string) *queueLoad {
	if q := p.queues[leaf]; q != nil {
		return &q.queueLoad
	}
	return &p.unlisted
}

func (p *partition) observe(now schemas.Time, r *schemas.ClusterRollup) {
	p.capacity.set(r.Capacity)
	p.pending.set(r.Pending)
	p.taken.set(r.Used)
	p.taken.add(amountsOf(r.Reserved), 1)
	// The capacity includes silent, faulty and draining nodes. Their part of the free room is of no use.
	p.readyNodes = int64(r.Nodes[schemas.NodeReady])
	all := p.readyNodes + int64(r.Nodes[schemas.NodeSilent]+r.Nodes[schemas.NodeFaulty]+r.Nodes[schemas.NodeDraining])
	for _, whole := range p.capacity {
		p.taken.addOne(whole.name, scale(whole.value-p.taken.of(whole.name), all-p.readyNodes, all))
	}
	p.sent.shown(now)
	p.unlisted.sent.shown(now)
}

func (p *partition) observeQueue(now schemas.Time, q *queue, r *schemas.QueueRollup) {
	p.stopWaiting(q)
	q.used.set(r.Used)
	q.pending.set(r.Pending)
	q.ceiling.set(r.MaxShare)
	q.sent.shown(now)
	q.weight, q.fifo = r.Weight, r.Policy == schemas.PolicyFIFO
	q.waiting = r.Leaf && r.Containers.Pending > 0
	q.waitingApps, q.unstartedApps = int64(r.WaitingApps), int64(r.Apps.Pending)
	q.history, q.oldestWait = r.WaitMS, schemas.Duration(r.OldestWaitMS)
	if q.waiting {
		p.waitingWeight += r.Weight
	}
	if q.path == root {
		p.turnover.observe(r)
	}
}

// stopWaiting takes a queue out of waitingWeight.
func (p *partition) stopWaiting(q *queue) {
	if q != nil && q.waiting {
		p.waitingWeight -= q.weight
	}
}

// turnover measures how long containers run, from how many are running and how many end.
type turnover struct {
	at             schemas.Time
	running, ended int64
	// heldMS and endings fade as containers end. Both count in thousandths of a container.
	heldMS, endings int64
}

func (t *turnover) observe(r *schemas.QueueRollup) {
	running := int64(r.Containers.Running)
	ended := r.Totals.Allocated - running
	if elapsed := int64(r.Time - t.at); t.at != 0 && elapsed >= 0 && ended >= t.ended {
		fade := func(value int64) int64 { return scale(value, memory, memory+ended-t.ended) }
		t.heldMS = sum(fade(t.heldMS), scale(t.running+running, elapsed*1000, 2))
		t.endings = sum(fade(t.endings), scale(ended-t.ended, 1000, 1))
	}
	t.at, t.running, t.ended = r.Time, running, ended
}

// runTime is the mean time for which a container holds its room. It counts one more container, of the usual length, so that it always has an answer.
func (t *turnover) runTime() int64 {
	return scale(sum(t.heldMS, 1000*int64(usualRunTime)), 1, t.endings+1000)
}
