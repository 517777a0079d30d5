package web

import (
	"maps"
	"slices"
)

// Routes lists the patterns below /api/v1.
func Routes() []string {
	return append(slices.Collect(maps.Keys(Source{}.api())), "/openapi.json")
}
