package intake

import (
	"cmp"
	"fmt"

	"example.com/allot/internal/grants"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/names"
	"example.com/allot/schemas"
)

// forbids returns why events from a source may not touch a user's app in a queue, or nil.
// With no queue it judges the user alone. The main requests topic is the empty source, and may touch anything.
func (x *Intake) forbids(source, userName string, leaf *ledger.Queue) error {
	if source == "" {
		return nil
	}
	switch allowed, configured := x.l.Config.Sources[source]; {
	case !configured:
		return fmt.Errorf("the configuration has no source %q", source)
	case !grants.SpeaksFor(allowed, userName):
		return fmt.Errorf("source %q may not speak for user %q", source, userName)
	case leaf != nil && !grants.MayUse(allowed, leaf.Path):
		return fmt.Errorf("source %q may not use queue %s", source, leaf.Path)
	}
	return nil
}

// forbidsApp is forbids for an app that may be nil. A source finds only its own, so this takes a change of the configuration.
func (x *Intake) forbidsApp(source string, a *ledger.App) error {
	if a != nil && source != "" && x.forbids(source, a.User.Name, a.Queue) != nil {
		return fmt.Errorf("source %q may no longer touch app %q", source, a.Name)
	}
	return nil
}

// scopeOfOrder finds the app of an order that came from a source's topic, or from the main one, and that may name a source.
// The scope says whose answer it is, even with an error.
func (x *Intake) scopeOfOrder(from, named, appName string, route *schemas.Route) (names.Scope, error) {
	scope := names.Find(x.l, schemas.AppName{Source: cmp.Or(from, named), Name: appName})
	if named != "" && named != scope.Source {
		return scope, fmt.Errorf("source: an event on the topic of source %q can name no other", from)
	}
	return scope, cmp.Or(x.forbidsApp(from, scope.App), checkOrderer(scope.App, route))
}

func answerTo(event string, scope names.Scope, id string, meta schemas.Meta) schemas.Answer {
	return schemas.Answer{Event: event, App: scope.Name, Source: scope.Source, Inherited: scope.IsInherited(), Request: id, Meta: meta}
}

// Separate must come before the first event that this version takes. It does nothing after that.
func (x *Intake) Separate() {
	if !x.l.Separated {
		x.l.Separate()
		x.findHeirs()
	}
}

// findHeirs gives each inherited app to the only source that may touch it, if there is just one.
func (x *Intake) findHeirs() {
	if x.l.InheritedApps == 0 {
		return
	}
	var index grants.Index
	index.Follow(x.l.Config)
	for a := range x.l.Apps().All {
		if a.Inheritance == nil || a.Inheritance.Heir != "" {
			continue
		}
		if source := index.OnlyFor(a.User.Name, a.Queue.Path); source != "" {
			x.l.Bequeath(a, "", source)
		}
	}
}

// claim gives a source the later records of an inherited app that it acts on, and of the request that it names, if any.
// Nothing says which of several sources sent them, so the first to do so keeps them.
func (x *Intake) claim(scope names.Scope, id string) {
	if !scope.IsInherited() {
		return
	}
	a := scope.App
	if a.Inheritance.Heir == "" {
		x.l.Bequeath(a, "", scope.Source)
	}
	if id != "" && a.Inheritance.ByRequest[id] == "" {
		x.l.Bequeath(a, id, scope.Source)
	}
}
