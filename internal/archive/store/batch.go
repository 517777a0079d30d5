package store

import (
	"context"

	"example.com/allot/schemas"
)

// Batch is changes that are stored together or not at all. It keeps the rows that it
// has touched in memory, so that a short container costs one write.
type Batch struct {
	*transaction
	Progress
	// Rows with ids above storedID are not yet in the file.
	storedID   int64
	apps       map[schemas.AppName]*app
	requests   map[requestKey]*request
	containers map[containerKey]*container
	changed    map[int64]row
	// stored has the values that the file holds of each row above, and columns has the names of each table's.
	stored  map[int64][]any
	columns map[string][]string
	meters  map[meterKey]*meter
	sizes   sizes
}

// BatchRecords is how many decisions a Batch should have at most, in a file with a bound. A larger one costs less for each,
// and must still fit in the tenth of the bound that pruning keeps free.
func BatchRecords(maxBytes int64) int { return int(min(maxBytes>>13, 32_000)) }

type requestKey struct {
	appID int64
	name  string
}

type containerKey struct {
	requestID      int64
	index, attempt int
}

// Begin starts a Batch, which must be closed. An error shows only at its Commit.
func (s *Store) Begin(ctx context.Context) *Batch {
	// The driver starts a goroutine for each statement whose context can end, and a batch is short once it has ceased to rest.
	t := begin(context.WithoutCancel(ctx), s.writer)
	progress := t.progress()
	return &Batch{
		transaction: t, Progress: progress, storedID: progress.lastID,
		apps: map[schemas.AppName]*app{}, requests: map[requestKey]*request{}, containers: map[containerKey]*container{},
		changed: map[int64]row{}, stored: map[int64][]any{}, columns: map[string][]string{}, meters: map[meterKey]*meter{}, sizes: sizes{},
	}
}

// Commit stores the batch, together with the place in the topics that it reaches.
func (b *Batch) Commit(place []byte) error {
	b.flush()
	b.saveRollups()
	b.exec(`UPDATE progress SET place = ?, last_id = ?, missing_before = ?`, place, b.lastID, b.MissingBefore)
	return b.commit()
}

// Close drops a batch that was not committed.
func (b *Batch) Close() { b.rollback() }

// newID is four times the record's seq where it can be, since a record makes up to three rows.
// A leader and its standby then give an app the same id.
func (b *Batch) newID(head schemas.Header) int64 {
	const highestSeq = 1 << 48 // A repair may move seq to where JavaScript could not count the ids.
	b.lastID++
	if head.Seq < highestSeq {
		b.lastID = max(b.lastID, 4*int64(head.Seq))
	}
	return b.lastID
}

// latestApp returns nil if no app has the name.
func (b *Batch) latestApp(n schemas.AppName) *app {
	a := b.apps[n]
	if a != nil {
		return a
	}
	a = new(app)
	if !b.fetch(a, "folded = ? AND name = ? AND source = ? ORDER BY id DESC LIMIT 1", foldCase(n.Name), n.Name, n.Source) {
		return nil
	}
	b.apps[n] = a
	return a
}

// latestRequest returns nil if the app is nil or has no request of that name.
func (b *Batch) latestRequest(a *app, name string) *request {
	if a == nil {
		return nil
	}
	key := requestKey{a.ID, name}
	r := b.requests[key]
	if r != nil || a.ID > b.storedID {
		return r
	}
	r = &request{payer: a.payer()}
	if !b.fetch(r, "app_id = ? AND folded = ? AND name = ? ORDER BY id DESC LIMIT 1", a.ID, foldCase(name), name) {
		return nil
	}
	r.Resources = b.sizeOf(b.sizes, r.resources)
	b.requests[key] = r
	return r
}

// latestContainer returns nil if there is none. After a repair, two may have the same key.
func (b *Batch) latestContainer(key containerKey) *container {
	c := b.containers[key]
	if c != nil || key.requestID > b.storedID {
		return c
	}
	c = new(container)
	if !b.fetch(c, "request_id = ? AND number = ? AND attempt = ? ORDER BY id DESC LIMIT 1", key.requestID, key.index, key.attempt) {
		return nil
	}
	b.containers[key] = c
	return c
}

func (b *Batch) newApp(head schemas.Header, n schemas.AppName) *app {
	a := &app{HistoryApp: schemas.HistoryApp{ID: b.newID(head), Name: n.Name, Source: n.Source, Submitted: head.Time}, folded: foldCase(n.Name)}
	b.apps[n] = a
	return a
}

func (b *Batch) newRequest(head schemas.Header, a *app, name string) *request {
	r := &request{id: b.newID(head), appID: a.ID, payer: a.payer(), folded: foldCase(name), resources: "{}", tags: "{}"}
	r.Request, r.State, r.Submitted = name, schemas.JobWaiting, head.Time
	b.requests[requestKey{a.ID, name}] = r
	a.count(r, 1)
	return r
}

func (b *Batch) newContainer(head schemas.Header, r *request, key containerKey) *container {
	c := &container{id: b.newID(head), requestID: r.id, partition: r.Partition}
	c.AppID, c.Index, c.Attempt = r.appID, key.index, key.attempt
	b.containers[key] = c
	return c
}

// change makes a change to a request, and keeps its app true to it.
func (b *Batch) change(a *app, r *request, now schemas.Time, apply func()) {
	a.count(r, -1)
	apply()
	a.count(r, 1)
	a.settle(now)
	if a.User == "" {
		a.User = r.user
	}
	if a.Requests == 1 {
		a.Queue, a.Partition = r.queue, r.Partition
	}
	a.Started = earliest(a.Started, r.Started)
	b.changed[a.ID], b.changed[r.id] = a, r
}

// earliest takes 0 for a time that has not come.
func earliest(a, b schemas.Time) schemas.Time {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
