package logs

import (
	"cmp"
	"slices"

	"example.com/allot/schemas"
)

// Name picks an app's containers. Request and Container narrow it, unless they are empty.
type Name struct {
	App, Request, Container string
	// Source is that of the app.
	Source string
}

// Names picks what any of them does, since a word such as a/b can be read in more than one way.
type Names []Name

// inSources keeps the names in either source that a record has: the one that it is for, and the one that its app is of.
// The two differ for an inherited app.
func (names Names) inSources(isFor, isOf string) Names {
	return slices.DeleteFunc(slices.Clone(names), func(n Name) bool { return n.Source != isFor && n.Source != isOf })
}

func (names Names) ofDecision(d schemas.Decision) Names {
	return names.inSources(schemas.SourceOf(d), schemas.AppOf(d).Source)
}

func (names Names) ofOutput(record *schemas.Output) Names {
	id, _ := schemas.ParseContainerID(record.Container)
	// A worker that knows nothing of sources leaves out the field.
	return names.inSources(cmp.Or(record.Source, id.Source), id.Source)
}

func (names Names) hasApp(app []byte) bool {
	return slices.ContainsFunc(names, func(n Name) bool { return n.App == string(app) })
}

func (names Names) hasRequest(app, request string) bool {
	return slices.ContainsFunc(names, func(n Name) bool { return n.hasRequest(app, request) })
}

func (names Names) hasContainer(app, request, container string) bool {
	return slices.ContainsFunc(names, func(n Name) bool {
		return n.hasRequest(app, request) && (n.Container == "" || n.Container == container)
	})
}

// beginWith reports whether an accept is the first of what one of the names picks.
func (names Names) beginWith(accept *schemas.Accept) bool {
	return !accept.Duplicate && slices.ContainsFunc(names.ofDecision(accept), func(n Name) bool {
		return n.hasRequest(accept.App, accept.Request) && (n.Request != "" || accept.NewApp)
	})
}

// containersOf is for an accept of a request that the names have.
func (names Names) containersOf(accept *schemas.Accept) int {
	if names.hasContainer(accept.App, accept.Request, "") {
		return accept.Count
	}
	return 1 // Only a container of it is named.
}

func (n Name) hasRequest(app, request string) bool {
	return n.App == app && (n.Request == "" || n.Request == request)
}
