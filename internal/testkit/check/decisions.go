package check

import (
	"maps"
	"slices"

	"example.com/allot/schemas"
)

// audit is one pass over the records, in order of seq.
type audit struct {
	seen    *Checker
	options Options
	report  Report
	window  schemas.Duration

	progress   []progress // by request
	answers    []int      // by request
	answered   map[order]int
	refused    map[order]bool
	ends       map[requestName]ends
	stopped    map[string]bool
	lostUnseen map[string]bool // until their ends
	nodes      map[id]*node
	running    map[string]*record // the allocate of each container that has not ended
	queues     map[id]*tally
	held       map[device]int64
}

// progress is how far a request has come.
type progress struct {
	answered, open, done bool
	routed               bool
	doneAt               schemas.Time
	running              int
	indexes              map[int32]index
}

// index is the last attempt at one of a request's containers.
type index struct {
	attempt                  int32
	running, succeeded, lost bool
	pause
}

type node struct {
	state schemas.NodeState
	used  shape
	tally
}

func (a *audit) decisions() {
	last := &record{}
	for i := range a.seen.records {
		r := &a.seen.records[i]
		if i > 0 && r.seq == last.seq {
			a.report.Repeats++
			if r.digest != last.digest {
				a.report.fail(Final, "two different records have seq %d", r.seq)
			} else if r.delivery == taken {
				a.report.fail(SeenOnce, "seq %d is in two partitions", r.seq)
			}
			continue
		}
		a.report.Decisions++
		if r.seq != last.seq+1 {
			a.report.fail(NoGap, "seq %d follows %d", r.seq, last.seq)
		}
		if r.delivery == dropped {
			a.report.fail(SeenOnce, "seq %d comes only after a higher one of its partition, so consumers drop it", r.seq)
		}
		// A result on the front keeps the time that its cell gave it.
		if r.time < last.time && !a.seen.isFront {
			a.report.fail(TimeRises, "seq %d is %d ms earlier than seq %d", r.seq, last.time-r.time, last.seq)
		}
		a.decision(r)
		last = r
	}
	a.report.Nodes = len(a.nodes)
}

func (a *audit) decision(r *record) {
	if a.options.Healthy {
		a.evidence(r)
	}
	if r.kind == kindAccept || r.kind == kindDuplicate || r.kind == kindReject {
		a.answers[r.request]++
	}
	switch r.kind {
	case kindAccept:
		a.accept(r)
	case kindDuplicate:
		if p := &a.progress[r.request]; !p.open && !p.done {
			a.report.fail(AcceptedOnce, "seq %d calls %s a duplicate, but it was never accepted", r.seq, a.request(r))
		}
	case kindReject:
		a.report.Rejected++
		a.progress[r.request].answered = true
	case kindAllocate:
		a.report.Allocated++
		a.startIndex(r)
		a.keepToMove(r)
		a.passGate(r)
		a.occupyNode(r)
		a.takeDevices(r)
		a.running[r.container] = r
		entry(a.queues, r.queue).allocated++
	case kindLost:
		if a.name(r.word) == string(schemas.LossUnseen) {
			a.lostUnseen[r.container] = true
		}
	case kindEnd:
		if a.seen.isFront {
			a.frontEnd(r)
		} else {
			a.end(r)
		}
	case kindDone:
		a.done(r)
		a.noteEnd(a.request(r), r.failed+r.cancelled == 0, r.failed+r.cancelled > 0 && !r.skipped)
	case kindAnswer:
		a.answered[*r.order]++
		a.refused[*r.order] = a.refused[*r.order] || a.name(r.word) == string(schemas.AnswerRefused)
		if r.order.event == "cancel" && a.name(r.word) == string(schemas.AnswerKept) {
			a.noteEnd(requestName{r.order.app, r.order.request}, false, true)
		}
	case kindNode:
		entry(a.nodes, r.node).state = schemas.NodeState(a.name(r.word))
	}
}

func (a *audit) accept(r *record) {
	a.report.Accepted++
	p := &a.progress[r.request]
	switch {
	case p.open || p.done && r.time < p.doneAt.Add(a.window):
		a.report.fail(AcceptedOnce, "seq %d accepts %s again", r.seq, a.request(r))
	case len(a.seen.counts[r.request]) == 0:
		a.report.fail(AcceptedOnce, "seq %d accepts %s, which no event asks for", r.seq, a.request(r))
	}
	if !p.open {
		*p = progress{answered: true, open: true, routed: r.routed, indexes: map[int32]index{}}
	}
}

func (a *audit) startIndex(r *record) {
	p := &a.progress[r.request]
	if !p.open {
		a.report.fail(OnlyAsked, "seq %d allocates %s, whose request is not open", r.seq, r.container)
		return
	}
	if counts := a.seen.counts[r.request]; len(counts) > 0 && (r.index < 0 || int(r.index) >= slices.Max(counts)) {
		a.report.fail(OnlyAsked, "seq %d allocates %s, but the count is %d", r.seq, r.container, slices.Max(counts))
	}
	// A name is made of the index and the attempt, so it cannot repeat while attempts rise.
	before, tried := p.indexes[r.index]
	if r.misnamed {
		a.report.fail(AllocatedOnce, "seq %d gives index %d, attempt %d the name %s", r.seq, r.index, r.attempt, r.container)
	}
	if tried && r.attempt <= before.attempt {
		a.report.fail(AllocatedOnce, "seq %d allocates %s after attempt %d", r.seq, r.container, before.attempt)
	}
	// A gang runs again whole.
	if before.running || before.succeeded && !r.gang {
		a.report.fail(IndexRunsOnce, "seq %d allocates %s, but attempt %d runs or has succeeded", r.seq, r.container, before.attempt)
	}
	if r.time < before.ends {
		a.report.fail(RetriesPause, "seq %d allocates %s %d ms too soon", r.seq, r.container, before.ends-r.time)
	}
	p.indexes[r.index] = index{attempt: r.attempt, running: true, pause: before.pause}
	p.running++
}

func (a *audit) occupyNode(r *record) {
	n, capacity := entry(a.nodes, r.node), a.seen.largest[r.node]
	n.allocated++
	if n.state != schemas.NodeReady {
		a.report.fail(OnlyReady, "seq %d allocates %s on %s, whose state is %q", r.seq, r.container, a.name(r.node), n.state)
	}
	for i, amount := range &a.seen.shapes.values[r.shape] {
		n.used[i] += amount
		if n.used[i] > capacity[i] {
			a.report.fail(WithinCapacity, "seq %d takes %s to %d %s, of %d",
				r.seq, a.name(r.node), n.used[i], a.seen.resources.values[i], capacity[i])
		}
	}
}

func (a *audit) end(r *record) {
	start := a.running[r.container]
	if start == nil {
		a.report.fail(OneEnd, "seq %d ends %s, which does not run", r.seq, r.container)
		return
	}
	delete(a.running, r.container)
	a.unseen(start, r)
	if r.request != start.request || r.node != start.node || r.queue != start.queue || r.shape != start.shape {
		a.report.fail(OneEnd, "seq %d ends %s with another request, node, queue or size than seq %d gave it", r.seq, r.container, start.seq)
	}
	if t := r.times; t != nil && (t.heldMS != int64(r.time-start.time) || t.runMS < 0 || t.runMS > t.heldMS) {
		a.report.fail(TimesAgree, "seq %d says %+v of %s, which was allocated %d ms before", r.seq, *t, r.container, r.time-start.time)
	}
	status := schemas.Status(a.name(r.word))
	a.report.Ended++
	if status == schemas.StatusSucceeded {
		a.report.Succeeded++
	}
	n := a.nodes[start.node]
	for i, amount := range &a.seen.shapes.values[start.shape] {
		n.used[i] -= amount
	}
	a.freeDevices(start)
	n.count(status)
	a.queues[start.queue].count(status)
	if p := &a.progress[start.request]; p.open {
		p.running--
		p.indexes[start.index] = index{
			attempt: start.attempt, succeeded: status == schemas.StatusSucceeded, lost: status == schemas.StatusLost,
			pause: a.pauseAfter(start, r, p.indexes[start.index].pause),
		}
	}
}

func (a *audit) done(r *record) {
	p := &a.progress[r.request]
	if !p.open {
		a.report.fail(DoneOnce, "seq %d says that %s is done, but it is not open", r.seq, a.request(r))
		return
	}
	a.report.Done++
	if p.running > 0 {
		a.report.fail(DoneOnce, "seq %d says that %s is done while %d containers run", r.seq, a.request(r), p.running)
	}
	counts, sum := a.seen.counts[r.request], int(r.succeeded+r.failed+r.cancelled)
	if len(counts) > 0 && !slices.Contains(counts, sum) || min(r.failed, r.cancelled) < 0 {
		a.report.fail(CountsSum, "seq %d counts %d+%d+%d containers of %s, whose count is %v",
			r.seq, r.succeeded, r.failed, r.cancelled, a.request(r), counts)
	}
	// A lost container may still report success, which no further end records.
	least := int32(a.movedOf(r.request).Succeeded)
	most := least
	for _, last := range p.indexes {
		if last.succeeded {
			least++
		}
		if last.succeeded || last.lost {
			most++
		}
	}
	if r.succeeded < least || r.succeeded > most {
		a.report.fail(CountsSum, "seq %d says that %d containers of %s succeeded, and its ends say %d", r.seq, r.succeeded, a.request(r), least)
	}
	*p = progress{answered: true, done: true, doneAt: r.time}
}

func (a *audit) drained() {
	for request, p := range a.progress {
		switch name := a.seen.requests.values[request]; {
		case !p.answered:
			a.report.fail(Answered, "%s has neither accept nor reject", name)
		case p.open:
			a.report.fail(DoneOnce, "%s is not done", name)
		}
	}
	for _, container := range slices.Sorted(maps.Keys(a.running)) {
		a.report.fail(OneEnd, "%s has no end", container)
	}
}

func (a *audit) request(r *record) requestName { return a.seen.requests.values[r.request] }

func (a *audit) name(of id) string { return a.seen.names.values[of] }

// entry returns what a map has for the key, which it makes on first use.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}
