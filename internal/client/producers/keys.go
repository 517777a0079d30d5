package producers

import "example.com/allot/schemas"

// appsRemembered is how many of the most recently used apps keep their key, at least.
const appsRemembered = 100_000

// appKeys gives all of an app's events the key of its first. Only a request can name
// its queue, and with another key a cancel, an update or a finish could overtake it.
type appKeys struct{ newer, older map[string][]byte }

func (k *appKeys) apply(records []record) {
	for i := range records {
		r := &records[i]
		if r.app == "" {
			continue
		}
		if key, known := k.newer[r.app]; known {
			r.key = key
			continue
		}
		if key, known := k.older[r.app]; known {
			r.key = key
		}
		if k.newer == nil || len(k.newer) >= appsRemembered {
			k.newer, k.older = map[string][]byte{}, k.newer
		}
		// A copy, since the batch's text is used again.
		k.newer[r.app] = append([]byte(nil), r.key...)
	}
}

func appOf(event schemas.Event) string {
	switch e := event.(type) {
	case *schemas.Request:
		return e.App
	case *schemas.Cancel:
		return e.App
	case *schemas.Update:
		return e.App
	case *schemas.Finish:
		return e.App
	}
	return ""
}
