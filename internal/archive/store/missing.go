package store

import "example.com/allot/schemas"

// AddHole says that results from before a time will never come. The open work of the
// apps that it affects may have ended, so it is unknown until a later record says more.
func (b *Batch) AddHole(before schemas.Time, affects func(app string) bool) {
	b.MissingBefore = max(b.MissingBefore, before)
	b.flush()
	for _, id := range b.numbers(`SELECT id FROM apps WHERE ended = 0`) {
		var stored app
		b.load(&stored, id)
		if affects(stored.Name) {
			b.abandonAll(b.latestApp(stored.name()), before)
		}
	}
}

// succeed starts a later app under the name of an earlier one. Requests whose allocates overtook their accepts move to it.
func (b *Batch) succeed(earlier *app, head schemas.Header) *app {
	if earlier.open == 0 {
		return b.newApp(head, earlier.name())
	}
	b.flush()
	early := b.requestsOf(earlier, "NOT accepted AND submitted >= ?", head.Time)
	later := b.newApp(head, earlier.name())
	for _, r := range early {
		earlier.count(r, -1)
		delete(b.requests, requestKey{earlier.ID, r.Request})
		b.requests[requestKey{later.ID, r.Request}] = r
		later.count(r, 1)
		b.change(later, r, head.Time, func() { r.appID = later.ID })
		b.changePayer(r, later.payer())
		for _, c := range b.containersOf(r) {
			c.AppID = later.ID
			b.changed[c.id] = c
		}
	}
	b.flush()
	b.abandonAll(earlier, head.Time)
	b.flush()
	b.one(`SELECT coalesce(min(nullif(started, 0)), 0), coalesce(max(ended), ?) FROM requests WHERE app_id = ?`,
		[]any{head.Time, earlier.ID}, &earlier.Started, &earlier.Ended)
	earlier.settle(earlier.Ended)
	b.changed[earlier.ID] = earlier
	return later
}

// abandonAll needs the app's requests to have been flushed.
func (b *Batch) abandonAll(a *app, now schemas.Time) {
	if a == nil {
		return
	}
	for _, r := range b.requestsOf(a, "+ended = ?", 0) {
		b.abandon(a, r, now)
	}
}

// abandon closes a request whose done will not come.
func (b *Batch) abandon(a *app, r *request, now schemas.Time) {
	if !r.isOpen() {
		return
	}
	b.change(a, r, now, func() {
		b.giveUpRunning(r)
		r.State, r.Waiting, r.Ended = schemas.JobUnknown, 0, now
	})
}

func (b *Batch) giveUpRunning(r *request) {
	if r.Running == 0 {
		return
	}
	for _, c := range b.containersOf(r) {
		if c.Status == schemas.StatusRunning {
			b.giveUp(r, c)
		}
	}
}

// giveUp closes a container whose end may not come. Nobody is charged for a time that is not known.
func (b *Batch) giveUp(r *request, c *container) {
	b.tally(r, c, -1)
	c.Status, c.Ended = schemas.StatusUnknown, c.Started
	b.tally(r, c, 1)
}

func (b *Batch) requestsOf(a *app, condition string, value any) (requests []*request) {
	var names []string
	var name string
	b.each(`SELECT DISTINCT name FROM requests WHERE app_id = ? AND `+condition, []any{a.ID, value}, []any{&name}, func() { names = append(names, name) })
	for _, name := range names {
		r := b.latestRequest(a, name)
		if r != nil {
			requests = append(requests, r)
		}
	}
	return requests
}

func (b *Batch) containersOf(r *request) (containers []*container) {
	if r.Started == 0 {
		return nil
	}
	b.flush()
	var stored container
	b.each(`SELECT * FROM containers WHERE request_id = ?`, []any{r.id}, stored.fields(), func() {
		c := b.containers[containerKey{r.id, stored.Index, stored.Attempt}]
		if c == nil || c.id != stored.id {
			c = new(stored)
			b.stored[c.id] = valuesOf(c)
		}
		containers = append(containers, c)
	})
	// The latest of each key stays in memory, so that a later record finds what the caller changes.
	for _, c := range containers {
		b.containers[containerKey{r.id, c.Index, c.Attempt}] = c
	}
	return containers
}
