package ledger

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/schemas"
)

// Inheritance says which source gets the records of an app that was stored before apps had sources.
type Inheritance struct {
	// Heir is empty until one is known. It also gets those of each open request that ByRequest lacks.
	Heir      string
	ByRequest map[string]string
}

// FullName tells the app from every other.
func (a *App) FullName() schemas.AppName { return schemas.AppName{Source: a.Source, Name: a.Name} }

// Key returns that of one of the app's requests, or with an empty id its own.
func (a *App) Key(id string) recent.Key { return recent.KeyOf(a.Name, id).Within(a.Source) }

// Reader returns the source that gets the records of a request, or with an empty id the app's own, and whether it has inherited them.
func (a *App) Reader(id string) (source string, inherited bool) {
	if a.Inheritance == nil {
		return a.Source, false
	}
	source = cmp.Or(a.Inheritance.ByRequest[id], a.Inheritance.Heir)
	return source, source != ""
}

// PayerName returns the name of the User who pays for what a topic sends, where no real user does. No real one can have it.
func PayerName(source string) string { return "\x00" + source }

// CreatedBy reports whether one of a source's apps has created the queue.
func (q *Queue) CreatedBy(source string) bool {
	return q.creator != nil && q.creator.Name == PayerName(source)
}

// payer returns who pays for a user's app of a source.
func (l *Ledger) payer(source string, u *User) *User {
	if source == "" {
		return u
	}
	return l.ensureUser(PayerName(source))
}

// spendOn counts an open request in the budgets, or with -1 takes it out.
func (l *Ledger) spendOn(a *App, r *Request, times int64) {
	payer := a.Payer
	if a.Inheritance != nil {
		source, _ := a.Reader(l.RequestName(r))
		payer = l.payer(source, a.User)
	}
	l.spend(payer, schemas.Budgets{OpenRequests: times, RequestBytes: times * int64(r.bytes)})
}

// memoryOwner returns the owner under which the end of a request is remembered, or with an empty id the app's.
func (a *App) memoryOwner(id string) string {
	if a.Inheritance == nil {
		return a.owner
	}
	source, _ := a.Reader(id)
	return recent.Owner(source, a.User.Name, true)
}

// Separate gives each source names of its own from now on. All that is open or remembered so far is inherited.
func (l *Ledger) Separate() { l.do(opSeparated, separated{}) }

type separated struct{}

func (separated) code(c *codec) {
	c.expect(func() bool { return !c.l.Separated }, "names that are still shared")
}

func (separated) apply(l *Ledger) {
	l.Separated = true
	l.ended.Inherit()
	l.finishedApps.Inherit()
	for a := range l.apps.All {
		(&bequeathed{app: a}).apply(l)
	}
}

// Bequeath gives a source the records of one request of an inherited app, or with an empty id those of all the rest.
func (l *Ledger) Bequeath(a *App, id, source string) { l.do(opBequeathed, &bequeathed{a, id, source}) }

type bequeathed struct {
	app             *App
	request, source string
}

func (e *bequeathed) code(c *codec) {
	c.app(&e.app)
	wire.String(&c.Codec, &e.request)
	wire.String(&c.Codec, &e.source)
	c.expect(func() bool { return e.app.Source == "" }, "an app of no source")
}

func (e *bequeathed) apply(l *Ledger) {
	a := e.app
	l.preserve(a)
	if a.Inheritance == nil {
		a.Inheritance = &Inheritance{ByRequest: map[string]string{}}
		l.InheritedApps++
	}
	e.chargeAll(l, -1)
	if e.request == "" {
		a.Inheritance.Heir = e.source
		l.note(AppChanged, int32(a.ID))
	} else {
		a.Inheritance.ByRequest[e.request] = e.source
	}
	e.chargeAll(l, 1)
}

// chargeAll is spendOn for the requests that may pass to another payer.
func (e *bequeathed) chargeAll(l *Ledger, times int64) {
	a := e.app
	if e.request == "" {
		for r := range l.Requests(a) {
			l.spendOn(a, r, times)
		}
	} else if r := l.FindRequest(a.Key(e.request), a.FullName(), e.request); r != nil {
		l.spendOn(a, r, times)
	}
}

// writeSource comes before the record of an app, as a part of it.
func (c *codec) writeSource(a *App) {
	if a.Source != "" {
		c.tag(tagSourceOfApp)
		wire.String(&c.Codec, &a.Source)
	}
}

func (c *codec) readAppOfSource() {
	a := new(App)
	wire.String(&c.Codec, &a.Source)
	c.tag(0)
	c.wholeApp(a, nil)
}

func (c *codec) writeInheritance(a *App) {
	if a.Inheritance == nil {
		return
	}
	c.tag(tagInheritance)
	(&bequeathed{app: a, source: a.Inheritance.Heir}).code(c)
	for _, id := range slices.Sorted(maps.Keys(a.Inheritance.ByRequest)) {
		c.tag(tagInheritance)
		(&bequeathed{a, id, a.Inheritance.ByRequest[id]}).code(c)
	}
}

// direct gives the decision that was just made its source, since the effects that only answer have no field for one.
func (l *Ledger) direct(source string, inherited bool) {
	if source != "" {
		l.do(opDirected, &directed{source, inherited})
	}
}

type directed struct {
	source    string
	inherited bool
}

func (e *directed) code(c *codec) {
	wire.String(&c.Codec, &e.source)
	wire.Bool(&c.Codec, &e.inherited)
}

func (e *directed) apply(l *Ledger) { l.output.Direct(e.source, e.inherited) }
