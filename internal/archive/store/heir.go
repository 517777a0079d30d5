package store

import "example.com/allot/schemas"

// noteHeir lets a source find an app that it began before apps had sources. Of several sources that share one, the first keeps it.
func (b *Batch) noteHeir(decision schemas.Decision) {
	name, source := schemas.AppOf(decision), schemas.SourceOf(decision)
	if source == name.Source {
		return
	}
	a := b.latestApp(name)
	if a != nil && a.heir == "" {
		b.bequeath(a, source)
	}
}

// bequeath gives an app to a source, with all that it has used so far.
func (b *Batch) bequeath(a *app, heir string) {
	b.flush()
	for _, id := range b.numbers(`SELECT id FROM requests WHERE app_id = ?`, a.ID) {
		r := &request{payer: a.payer()}
		b.load(r, id)
		r.Resources = b.sizeOf(b.sizes, r.resources)
		if held := b.requests[requestKey{a.ID, r.Request}]; held != nil && held.id == id {
			r = held
		}
		b.changePayer(r, heir)
	}
	a.heir, b.changed[a.ID] = heir, a
}

func (b *Batch) changePayer(r *request, payer string) {
	if r.payer == payer {
		return
	}
	containers := b.containersOf(r)
	for _, c := range containers {
		b.charge(r, c, -1)
	}
	r.payer = payer
	for _, c := range containers {
		b.charge(r, c, 1)
	}
}
