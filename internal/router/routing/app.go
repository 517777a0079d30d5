package routing

import (
	"cmp"
	"container/heap"
	"maps"
	"slices"

	"example.com/allot/internal/router/choice"
	"example.com/allot/internal/router/routing/ended"
	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// app is busy while it has an open request or an unanswered forward, and otherwise idle.
type app struct {
	source *source
	name   string
	// number says which of two apps came first.
	number uint64

	// home is nil while the app waits. term is the one that its home was in when the app came.
	home  *cell
	term  int
	since schemas.Time
	why   choice.Reason
	moves int

	// user and queue are those of its last accept. settledQueue is the queue that it had when it came to its home.
	user, queue, settledQueue string
	finished                  bool
	idleSince                 schemas.Time

	open map[string]*request
	// children has the open requests that name an id as a parent.
	children map[string]map[*request]struct{}
	// unanswered is in order of seq.
	unanswered []*forward

	// shelf and place say where the app is listed.
	shelf *shelf
	place int
	// savedIn is the last snapshot that has the app, or that began before the app did.
	savedIn  int
	onAgenda bool
}

func (a *app) fullName() schemas.AppName { return schemas.AppName{Source: a.source.name, Name: a.name} }

func (a *app) isBusy() bool { return len(a.open)+len(a.unanswered) > 0 }

// isHome reports whether the app's events go to a cell. An evacuation or a removal frees a cell's idle apps without visiting them.
func (a *app) isHome() bool { return a.home != nil && (a.isBusy() || a.term == a.home.term) }

func (a *app) waits() bool { return a.home == nil && a.isBusy() }

func (a *app) isStranded() bool { return a.home != nil && a.isBusy() && a.home.stage == evacuated }

// requests returns the open ones in the order in which they were accepted.
func (a *app) requests() []*request { return inOrder(a.named("")) }

// named returns the open request with an id, or without one all of them in no order.
func (a *app) named(id string) []*request {
	if id == "" {
		return slices.Collect(maps.Values(a.open))
	}
	if q := a.open[id]; q != nil {
		return []*request{q}
	}
	return nil
}

// dropForward moves the forwards before it, since it is nearly always the first.
func (a *app) dropForward(f *forward) {
	at, _ := slices.BinarySearchFunc(a.unanswered, f.seq, func(other *forward, seq uint64) int { return cmp.Compare(other.seq, seq) })
	copy(a.unanswered[1:], a.unanswered[:at])
	a.unanswered[0] = nil
	a.unanswered = a.unanswered[1:]
	if len(a.unanswered) == 0 {
		a.unanswered = nil
	}
}

// shelf lists apps. Idle ones are in a heap with the longest idle first, and busy ones in no order.
type shelf struct {
	apps []*app
	idle bool
}

func (s *shelf) Len() int { return len(s.apps) }

func (s *shelf) Less(i, j int) bool { return s.idle && idleLonger(s.apps[i], s.apps[j]) }

func idleLonger(a, b *app) bool {
	return a.idleSince < b.idleSince || a.idleSince == b.idleSince && a.number < b.number
}

func (s *shelf) Swap(i, j int) {
	s.apps[i], s.apps[j] = s.apps[j], s.apps[i]
	s.apps[i].place, s.apps[j].place = i, j
}

func (s *shelf) Push(item any) {
	a, _ := item.(*app)
	a.shelf, a.place = s, len(s.apps)
	s.apps = append(s.apps, a)
}

func (s *shelf) Pop() any {
	last := len(s.apps) - 1
	a := s.apps[last]
	s.apps[last] = nil
	s.apps, a.shelf = s.apps[:last], nil
	return a
}

// oldestFirst returns a copy of the list, in the order in which the apps came.
func (s *shelf) oldestFirst() []*app {
	return slices.SortedFunc(slices.Values(s.apps), func(a, b *app) int { return cmp.Compare(a.number, b.number) })
}

// source holds the apps of one source, or of the main topic.
type source struct {
	name string
	apps map[string]*app
	// idle and finished have its idle apps. One that has not finished is remembered longer, since its cell keeps it open for a while.
	idle, finished shelf
	ended          ended.Memory
	// early has the cancels that came before their request, and under no id the finishes that came before their app.
	early ended.Memory
	held  load
}

func (r *Router) source(name string) *source {
	s := r.sources[name]
	if s == nil {
		s = &source{name: name, apps: map[string]*app{}, idle: shelf{idle: true}, finished: shelf{idle: true}}
		r.sources[name] = s
	}
	return s
}

func (r *Router) sourcesByName() []*source {
	return slices.SortedFunc(maps.Values(r.sources), func(a, b *source) int { return cmp.Compare(a.name, b.name) })
}

func (r *Router) findApp(name schemas.AppName) *app {
	if s := r.sources[name.Source]; s != nil {
		return s.apps[name.Name]
	}
	return nil
}

// resultOf says how a request has ended, if it has. One that was cancelled before it came will never be accepted.
func (a *app) resultOf(id string) (_ ended.Result, known bool) {
	if a.open[id] != nil {
		return 0, false
	}
	if record := a.source.ended.Find(a.name, id); record != nil {
		return record.Result, true
	}
	return ended.Cancelled, a.source.early.Find(a.name, id) != nil
}

// shelve lists an app where it now belongs. It ends every change to one.
func (r *Router) shelve(a *app) {
	to := r.shelfFor(a)
	if to == a.shelf {
		return
	}
	unshelve(a)
	a.idleSince = r.now
	heap.Push(to, a)
}

func unshelve(a *app) {
	if a.shelf != nil {
		heap.Remove(a.shelf, a.place)
	}
}

func (r *Router) shelfFor(a *app) *shelf {
	switch {
	case a.waits():
		return &r.waiting
	case a.isBusy():
		return &a.home.busy
	case a.finished:
		return &a.source.finished
	}
	return &a.source.idle
}

// codeApp codes an app by its names. It must exist.
func (r *Router) codeApp(c *wire.Codec, a **app) {
	if !c.Reading {
		wire.String(c, &(*a).source.name)
		wire.String(c, &(*a).name)
		return
	}
	var name schemas.AppName
	codeName(c, &name)
	*a = r.findApp(name)
	if *a == nil {
		c.Fail(errUnknown("app", name.Name))
	}
}

func codeName(c *wire.Codec, name *schemas.AppName) {
	wire.String(c, &name.Source)
	wire.String(c, &name.Name)
}
