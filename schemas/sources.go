package schemas

// AppName tells an app from every other. Source is empty for an app of the main requests topic.
type AppName struct {
	Source string
	Name   string
}

// SourceOf returns the source whose own topics get a copy of a Decision or a Rollup, or "" if there is none.
func SourceOf(record any) string {
	switch r := record.(type) {
	case *QueueRollup:
		return r.Source
	case *UserRollup:
		return r.Source
	}
	_, source, _ := appFields(record)
	return source
}

// AppOf returns the app that a Decision or a Rollup is about. Its Name is empty if there is none.
//
// An inherited app was stored before apps had sources. It is of no source, though its records name one that they are for.
func AppOf(record any) AppName {
	name, source, inherited := appFields(record)
	if inherited {
		return AppName{Name: name}
	}
	return AppName{Source: source, Name: name}
}

func appFields(record any) (name, source string, inherited bool) {
	switch r := record.(type) {
	case *Allocate:
		return r.App, r.Source, r.Inherited
	case *Stop:
		return r.App, r.Source, r.Inherited
	case *Lost:
		return r.App, r.Source, r.Inherited
	case *Reserve:
		return r.App, r.Source, r.Inherited
	case *Unreserve:
		return r.App, r.Source, r.Inherited
	case *Accept:
		return r.App, r.Source, r.Inherited
	case *Reject:
		return r.App, r.Source, r.Inherited
	case *Answer:
		return r.App, r.Source, r.Inherited
	case *Progress:
		return r.App, r.Source, r.Inherited
	case *End:
		return r.App, r.Source, r.Inherited
	case *Done:
		return r.App, r.Source, r.Inherited
	case *AppRollup:
		return r.Name, r.Source, r.Inherited
	}
	return "", "", false
}

// ValidSourceName reports whether a configuration may give a source this name.
func ValidSourceName(name string) bool { return checkSourceName(name) == nil }

// checkNamedSource checks the source field of a cancel, an update or a finish.
func checkNamedSource(name string) *FieldError {
	if name == "" {
		return nil
	}
	return at("source", checkSourceName(name))
}
