package ledger

import (
	"iter"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// addWaiting counts containers of a request that start or cease to wait. Its NeverStarted and its requeued ones must be up to date.
func (l *Ledger) addWaiting(r *Request, owner *PartitionApp, containers int) {
	a, since, waited := owner.App, r.WaitingSince, r.Waiting > 0
	if r.Traits&HasGate != 0 {
		containers = l.passGate(r, a, containers)
	}
	r.Waiting += int32(containers)
	a.Waiting += containers
	switch {
	case r.NeverStarted > 0:
		r.WaitingSince = l.FreshSince(r)
	case r.Waiting > 0:
		r.WaitingSince = schemas.Time(*l.detailsOf(r).requeued.Summary())
	}
	if waits := r.Waiting > 0; waits != waited || since != r.WaitingSince {
		if waited {
			owner.Queue.WaitingSince.Remove(since)
		}
		if waits {
			owner.Queue.WaitingSince.Add(r.WaitingSince)
		}
	}
	owner.addPending(l.Shape(r).Size, containers)
	for q := owner.Queue; q != nil; q = q.Parent {
		q.Containers.Pending += containers
	}
	owner.User.Waiting += containers
	l.accountWaits(owner)
	if r.IsMaster() {
		a.MastersWaiting += containers
		// No more containers can have a permit than wait.
		l.addPermits(r, min(int(r.Waiting)-l.Permits(r), 0))
	}
	l.recount(a)
	l.noteRequest(RequestChanged, r, none)
}

// addPending changes the sums of what is waited for, and not the counts of containers.
func (a *PartitionApp) addPending(size resource.Vector, containers int) {
	a.Pending.Add(size, containers)
	a.User.Pending.Add(size, containers)
	for q := a.Queue; q != nil; q = q.Parent {
		q.Pending.Add(size, containers)
	}
}

func requeueKey(c *Container) btree.Key { return btree.Key{Major: int64(c.Index)} }

// requeue lists a container among those that wait to run again, from its Since on.
func (l *Ledger) requeue(r *Request, c *Container) {
	c.Requeued = true
	l.ensureDetails(r).requeued.Put(btree.Entry[earliest]{Key: requeueKey(c), ID: int32(c.ID), Summary: earliest(c.Since)})
}

func (l *Ledger) unqueue(r *Request, c *Container) {
	c.Requeued = false
	l.detailsOf(r).requeued.Remove(requeueKey(c))
}

// Requeued yields the request's containers that wait to run again, lowest index first.
func (l *Ledger) Requeued(r *Request) iter.Seq[*Container] {
	return func(yield func(*Container) bool) {
		if r.Waiting > r.NeverStarted {
			l.detailsOf(r).requeued.All(func(e *btree.Entry[earliest]) bool { return yield(l.Container(ContainerID(e.ID))) })
		}
	}
}

// dropWaiting drops the containers that have waited since a time or longer. It returns how many of them had never succeeded.
func (l *Ledger) dropWaiting(r *Request, since schemas.Time) int32 {
	owner := l.Owner(r)
	l.preserve(owner.App)
	var old []*Container
	if r.hasDetails {
		waitedLongEnough := func(e *earliest) bool { return schemas.Time(*e) <= since }
		l.detailsOf(r).requeued.Walk(waitedLongEnough, func(e *btree.Entry[earliest]) bool {
			old = append(old, l.Container(ContainerID(e.ID)))
			return true
		})
	}
	for _, c := range old {
		l.unqueue(r, c)
		l.dropContainer(r, c)
	}
	dropped := int32(len(old))
	if since == l.Now || r.NeverStarted > 0 && l.FreshSince(r) <= since {
		dropped += r.NeverStarted
		r.NeverStarted = 0
		// Those behind max_running go with the ones before them.
		if g := l.Gate(r); g != nil {
			dropped += g.Fresh
			g.Fresh = 0
		}
	}
	l.addWaiting(r, owner, -int(dropped))
	if r.Gang && dropped > 0 {
		// The successes of a gang's last run stand until it runs again.
		return dropped - r.succeeded
	}
	return dropped
}

// Withdraw cancels all that a request waits for, and any retry of what it runs.
func (l *Ledger) Withdraw(r *Request) { l.do(opWithdrawn, &withdrawn{r}) }

type withdrawn struct{ request *Request }

func (e *withdrawn) code(c *codec) { c.request(&e.request) }

func (e *withdrawn) apply(l *Ledger) {
	r := e.request
	cancelled := l.dropWaiting(r, l.Now)
	r.cancelled += cancelled
	r.Cancelled = true
}

// GiveUp fails the containers of a request that have waited longest.
func (l *Ledger) GiveUp(r *Request) { l.do(opGivenUp, &givenUp{r, r.WaitingSince}) }

type givenUp struct {
	request      *Request
	waitingSince schemas.Time
}

func (e *givenUp) code(c *codec) {
	c.request(&e.request)
	wire.Int(&c.Codec, &e.waitingSince)
}

func (e *givenUp) apply(l *Ledger) {
	r := e.request
	expired := l.dropWaiting(r, e.waitingSince)
	r.failed += expired
	l.ensureDetails(r).expired += expired
	for q := l.Owner(r).Queue; q != nil; q = q.Parent {
		q.Counters.Containers.Expired += int64(expired)
	}
}

// Arrival is a place in the line of waiting work.
type Arrival struct {
	Serial uint64
	At     schemas.Time
}

// Arrival returns a request's place in line. Once only retries of it wait, that is the place of its latest failure.
func (l *Ledger) Arrival(r *Request) Arrival {
	if r.NeverStarted == 0 && l.HasRetried(r) {
		return l.detailsOf(r).retried
	}
	return Arrival{r.Serial, l.FreshSince(r)}
}

// HasRetried reports whether a container of the request has failed and was to run again.
func (l *Ledger) HasRetried(r *Request) bool {
	return r.hasDetails && l.detailsOf(r).retried.Serial != 0
}

func (l *Ledger) sendBackIfFailed(r *Request, fate Fate) {
	if fate == Retried {
		l.ensureDetails(r).retried = Arrival{l.nextSerial(), l.Now}
	}
}
