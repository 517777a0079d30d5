package store

import (
	"cmp"
	"strings"

	"example.com/allot/schemas"
)

// maxAppMessage keeps the rows of apps short, since lists read many.
const maxAppMessage = 200

// Add folds in a decision that has not been added before. An app's results must come in
// order, but an allocate may come before its accept or after its end, and any record may be missing.
func (b *Batch) Add(decision schemas.Decision) {
	switch d := decision.(type) {
	case *schemas.Accept:
		b.accept(d)
	case *schemas.Allocate:
		b.allocate(d)
	case *schemas.End:
		b.end(d)
	case *schemas.Done:
		b.done(d)
	case *schemas.Progress:
		b.withdraw(d)
	case *schemas.NodeChange:
		b.exec(`REPLACE INTO nodes VALUES (?, ?, ?, ?)`, d.Node, d.State, d.Reason, d.Time)
	}
	b.noteHeir(decision)
}

func (b *Batch) accept(d *schemas.Accept) {
	if d.Duplicate {
		return
	}
	a := b.latestApp(schemas.AppOf(d))
	switch {
	case a == nil:
		a = b.newApp(d.Header, schemas.AppOf(d))
	case a.Submitted < d.Time && b.startsApp(d, a):
		a = b.succeed(a, d.Header)
	}
	r := b.latestRequest(a, d.Request)
	if r != nil && (r.accepted || r.Submitted < d.Time) {
		b.abandon(a, r, d.Time)
		r = nil
	}
	if r == nil {
		r = b.newRequest(d.Header, a, d.Request)
	}
	a.Submitted = min(a.Submitted, d.Time)
	if d.NewApp {
		a.Partition = d.Partition
	}
	b.change(a, r, d.Time, func() {
		r.accepted, r.count, r.Submitted = true, int64(d.Count), d.Time
		b.describe(r, terms{d.User, d.Queue, d.Partition, d.Resources, d.Tags})
		r.reopen()
	})
}

// startsApp has to guess for an accept from a release that named no user, and did not mark new apps.
func (b *Batch) startsApp(d *schemas.Accept, latest *app) bool {
	if d.User != "" {
		return d.NewApp
	}
	return latest.open == 0 && (latest.Queue != d.Queue || b.latestRequest(latest, d.Request) != nil)
}

// owner returns the request that a record other than an accept is about. It makes one if the accept is late or missing.
func (b *Batch) owner(head schemas.Header, of schemas.AppName, name, user, queue string) (*app, *request) {
	a := b.latestApp(of)
	r := b.latestRequest(a, name)
	if r != nil && !r.isDone() {
		return a, r
	}
	if a == nil || a.open == 0 && (differ(a.User, user) || differ(a.Queue, queue)) {
		a = b.newApp(head, of)
	}
	return a, b.newRequest(head, a, name)
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

func (b *Batch) allocate(d *schemas.Allocate) {
	if b.isOver(d) {
		return
	}
	a, r := b.owner(d.Header, schemas.AppOf(d), d.Request, d.User, d.Queue)
	key := containerKey{r.id, d.Index, d.Attempt}
	earlier := b.latestContainer(key)
	if earlier != nil && d.Time <= earlier.Started {
		return
	}
	b.change(a, r, d.Time, func() {
		b.describe(r, terms{user: d.User, queue: d.Queue, resources: d.Resources})
		if earlier != nil && earlier.Status == schemas.StatusRunning {
			b.giveUp(r, earlier)
		}
		c := b.newContainer(d.Header, r, key)
		c.Node, c.Status, c.Started, c.WaitMS = d.Node, schemas.StatusRunning, d.Time, d.WaitMS
		b.tally(r, c, 1)
		r.reopen()
	})
}

// isOver reports whether an allocate comes so late that its request is done. Its end has then said all that it would.
func (b *Batch) isOver(d *schemas.Allocate) bool {
	a := b.latestApp(schemas.AppOf(d))
	r := b.latestRequest(a, d.Request)
	switch {
	case r != nil:
		return r.isDone() && d.Time <= r.Ended || r.accepted && d.Time < r.Submitted
	case a == nil || a.Submitted <= d.Time:
		return false
	}
	// It is of an earlier app, if this one is known to have begun after it.
	b.flush()
	return b.number(`SELECT 1 FROM requests WHERE app_id = ? AND submitted = ? AND accepted LIMIT 1`, a.ID, a.Submitted) == 1
}

func (b *Batch) end(d *schemas.End) {
	id, _ := schemas.ParseContainerID(d.Container) // allot itself has written it.
	a, r := b.owner(d.Header, schemas.AppOf(d), d.Request, d.User, d.Queue)
	key := containerKey{r.id, id.Index, id.Attempt}
	b.change(a, r, d.Time, func() {
		said := terms{user: d.User, queue: d.Queue, resources: d.Resources, tags: d.Tags}
		// An end may name a lender's partition, so it speaks for the request only where no accept has.
		if r.count == 0 {
			said.partition = d.Partition
		}
		b.describe(r, said)
		c := b.latestContainer(key)
		if c != nil && c.lacksEnd() {
			b.tally(r, c, -1)
		} else {
			c = b.newContainer(d.Header, r, key)
		}
		c.Node, c.partition, c.Status, c.Message, c.WillRetry, c.Exit = d.Node, d.Partition, d.Status, d.Message, d.WillRetry, d.Exit
		c.Started, c.Ended, c.WaitMS, c.RunMS = d.Time-schemas.Time(d.HeldMS), d.Time, max(c.WaitMS, d.WaitMS), d.RunMS
		b.tally(r, c, 1)
		// The done has the last word on these counts.
		switch {
		case d.WillRetry:
		case d.Status == schemas.StatusSucceeded:
			r.Succeeded++
		case d.Status == schemas.StopCancelled:
			r.Cancelled++
		default:
			r.Failed++
			blame(a, d)
		}
		r.reopen()
	})
}

// withdraw counts the waiting containers that were cancelled by index. They get no end.
func (b *Batch) withdraw(d *schemas.Progress) {
	if d.Stage != schemas.StageWithdrawn {
		return
	}
	a, r := b.owner(d.Header, schemas.AppOf(d), d.Request, "", "")
	b.change(a, r, d.Time, func() {
		r.Cancelled += int64(d.Count)
		r.reopen()
	})
}

// blame notes the cause of a failure. A gang's other members are stopped after the one that has the cause.
func blame(a *app, d *schemas.End) {
	if d.Status == schemas.StopGang && a.Message != "" {
		return
	}
	a.Message = shorten(cmp.Or(d.Message, string(d.Status)))
}

func shorten(message string) string {
	return strings.ToValidUTF8(message[:min(len(message), maxAppMessage)], "")
}

func (b *Batch) done(d *schemas.Done) {
	a, r := b.owner(d.Header, schemas.AppOf(d), d.Request, d.User, d.Queue)
	b.change(a, r, d.Time, func() {
		b.describe(r, terms{user: d.User, queue: d.Queue, tags: d.Tags})
		b.giveUpRunning(r)
		r.JobCounts = schemas.JobCounts{Succeeded: int64(d.Succeeded), Failed: int64(d.Failed), Cancelled: int64(d.Cancelled)}
		r.State, r.Ended, r.Expired = endState(r.JobCounts), d.Time, int64(d.Expired)
		r.count = r.Succeeded + r.Failed + r.Cancelled
		if d.Skipped {
			r.State = schemas.JobSkipped
		}
	})
	if d.Cause != "" {
		b.exec(`REPLACE INTO causes VALUES (?, ?)`, r.id, d.Cause)
	}
	// The failure that began it all says more.
	if d.Cause != "" && !d.Skipped && a.Message == "" {
		a.Message = shorten(d.Cause)
	}
	if d.Expired > 0 {
		a.Message = "waited longer than max_wait_seconds"
	}
}

// terms is what one record says of its request. What it does not say is empty.
type terms struct {
	user, queue, partition string
	resources              schemas.Resources
	tags                   map[string]string
}

// describe fills in what was not known of a request, and moves the use of its running containers to match.
func (b *Batch) describe(r *request, said terms) {
	next := *r
	next.user, next.queue, next.Partition = cmp.Or(r.user, said.user), cmp.Or(r.queue, said.queue), cmp.Or(r.Partition, said.partition)
	if len(r.Resources) == 0 && len(said.resources) > 0 {
		next.Resources, next.resources = said.resources, encode(said.resources)
	}
	if r.tags == "{}" && len(said.tags) > 0 {
		next.tags = encode(said.tags)
	}
	if next.Partition != r.Partition || next.tags != r.tags {
		for _, c := range b.containersOf(r) {
			b.charge(r, c, -1)
			if c.lacksEnd() {
				c.partition = next.Partition
				b.changed[c.id] = c
			}
			b.charge(&next, c, 1)
		}
	}
	*r = next
}

// tally adds a container to its request and to the rollups, or with a sign of -1 takes it out.
func (b *Batch) tally(r *request, c *container, sign int64) {
	if c.Status == schemas.StatusRunning {
		r.Running += sign
	}
	r.Started = earliest(r.Started, c.Started)
	b.charge(r, c, sign)
	b.changed[c.id] = c
}
