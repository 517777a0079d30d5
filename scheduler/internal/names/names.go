// Package names says what an event's names refer to. Each source has app names of its own, and so has the main topic.
//
// The one exception is what is inherited: the apps, and the memories of ended ones, that were stored before apps
// had sources. They lie among the main topic's names, and a source that may touch one finds it there.
package names

import (
	"example.com/allot/internal/grants"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/schemas"
)

// Scope is an app's name as one source means it. It is valid until an app is opened or ended.
type Scope struct {
	l *ledger.Ledger
	schemas.AppName
	// App is nil unless one is open.
	App *ledger.App
}

// Find returns the scope of a name.
func Find(l *ledger.Ledger, name schemas.AppName) Scope {
	s := Scope{l: l, AppName: name, App: l.FindApp(name)}
	if s.App != nil || name.Source == "" || l.InheritedApps == 0 {
		return s
	}
	a := l.FindApp(schemas.AppName{Name: name.Name})
	if a != nil && a.Inheritance != nil && (a.Inheritance.Heir == name.Source || s.mayTouch(a.User.Name, a.Queue.Path)) {
		s.App = a
	}
	return s
}

// IsInherited reports whether a source has found an inherited app.
func (s Scope) IsInherited() bool { return s.App != nil && s.App.Source != s.Source }

// Key returns that of one of the app's requests.
func (s Scope) Key(id string) recent.Key {
	if s.App != nil {
		return s.App.Key(id)
	}
	return recent.KeyOf(s.Name, id).Within(s.Source)
}

// Request returns an open request, or nil.
func (s Scope) Request(key recent.Key, id string) *ledger.Request {
	if s.App == nil {
		return nil
	}
	return s.l.FindRequest(key, s.App.FullName(), id)
}

// Ended returns a request that has ended lately, by its Key. It also says whether a source has found an inherited one.
func (s Scope) Ended(key recent.Key) (_ recent.Ended, inherited, found bool) {
	ended, found := s.l.FindEnded(key)
	if found || s.Source == "" || s.IsInherited() {
		return ended, s.IsInherited(), found
	}
	ended, user, found := s.l.FindInheritedEnded(key.Outside(s.Source))
	if !found || !s.mayTouch(user, ended.Queue) {
		return recent.Ended{}, false, false
	}
	return ended, true, true
}

// HasFinished reports whether an app of this name was closed and has ended lately. The user is empty if the event names none.
func (s Scope) HasFinished(user string) bool {
	key := recent.KeyOf(s.Name, "")
	if s.l.HasFinished(key.Within(s.Source)) {
		return true
	}
	if s.Source == "" {
		return false
	}
	// Its queue is not remembered, so a source that may speak for anybody must at least name the same user.
	owner, found := s.l.FindInheritedFinished(key)
	return found && s.speaksFor(owner) && (user == owner || user == "" || owner == "")
}

// mainTopic is no source's name. A cancel that has none at all is inherited, and holds for every topic.
const mainTopic = "\x00"

// CancelScope returns the name under which this source's early cancels are kept.
func (s Scope) CancelScope() string {
	if s.Source == "" {
		return mainTopic
	}
	return s.Source
}

// CancelledEarly reports whether a cancel is kept for a request, or with an empty id a finish for the app.
func (s Scope) CancelledEarly(id string) bool {
	l := s.l
	if l.Spent.EarlyCancels == 0 {
		return false
	}
	key := recent.KeyOf(s.Name, id)
	return l.CancelledEarly(key.Within(s.CancelScope())) || l.CancelledEarly(key) || s.IsInherited() && l.CancelledEarly(key.Within(mainTopic))
}

// speaksFor is given an empty user where the first release did not store one.
func (s Scope) speaksFor(user string) bool {
	source, configured := s.l.Config.Sources[s.Source]
	return configured && (user == "" || grants.SpeaksFor(source, user))
}

func (s Scope) mayTouch(user, queuePath string) bool {
	return s.speaksFor(user) && grants.MayUse(s.l.Config.Sources[s.Source], queuePath)
}
