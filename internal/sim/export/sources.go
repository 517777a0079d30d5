package export

import (
	"cmp"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/schemas"
)

// appOfEvent returns the app that an event was for. If no result has shown the source to have such
// an app, then the event was for one from before apps had sources.
func (h *history) appOfEvent(topic schemas.Topic, namedSource, name string) schemas.AppName {
	source, _ := topic.Source()
	app := schemas.AppName{Source: cmp.Or(source, namedSource), Name: name}
	if h.apps[app] {
		return app
	}
	return schemas.AppName{Name: name}
}

// nameInTrace gives a source's app the name NAME@SOURCE, since a trace has no sources. If that is taken or too long, a hash stands for NAME.
func (h *history) nameInTrace(app schemas.AppName) string {
	if app.Source == "" {
		return app.Name
	}
	joined := app.Name + "@" + app.Source
	if h.apps[schemas.AppName{Name: joined}] || len(joined) > schemas.MaxNameBytes {
		return fmt.Sprintf("%x@%s", xxhash.Sum64String(app.Name), app.Source)
	}
	return joined
}
