package export

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/schemas"
)

// sourceMark joins an app's name and its source in a key. No name holds a control character.
const sourceMark = "\x00"

func keyOf(app schemas.AppName) string {
	if app.Source == "" {
		return app.Name
	}
	return app.Name + sourceMark + app.Source
}

// requestOf returns the key of a request that a decision names.
func requestOf(decision schemas.Decision, id string) requestKey {
	return requestKey{keyOf(schemas.AppOf(decision)), id}
}

// appOfEvent returns the key of the app that an event was for. If no result has shown the source to have such
// an app, then the event was for one from before apps had sources.
func (h *history) appOfEvent(topic schemas.Topic, namedSource, name string) string {
	source, _ := topic.Source()
	key := keyOf(schemas.AppName{Source: cmp.Or(source, namedSource), Name: name})
	if h.apps[key] {
		return key
	}
	return name
}

// nameInTrace gives a source's app the name NAME@SOURCE, since a trace has no sources. If that is taken or too long, a hash stands for NAME.
func (h *history) nameInTrace(key string) string {
	name, source, hasSource := strings.Cut(key, sourceMark)
	if !hasSource {
		return name
	}
	joined := name + "@" + source
	if h.apps[joined] || len(joined) > schemas.MaxNameBytes {
		return fmt.Sprintf("%x@%s", xxhash.Sum64String(name), source)
	}
	return joined
}
