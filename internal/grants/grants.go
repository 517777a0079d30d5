// Package grants reads what the configuration's sources may touch, and what only one of them may.
package grants

import (
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// SpeaksFor reports whether a source's events may claim a user.
func SpeaksFor(source schemas.Source, user string) bool {
	return slices.Contains(source.Users, user) || slices.Contains(source.Users, schemas.Everyone)
}

// MayUse reports whether a source may use the queue with a full path.
func MayUse(source schemas.Source, path string) bool {
	for _, granted := range source.Queues {
		below, within := strings.CutPrefix(short(path), short(granted))
		if granted == "root" || within && path != "root" && (below == "" || below[0] == '.') {
			return true
		}
	}
	return false
}

func short(path string) string { return strings.TrimPrefix(path, "root.") }

// Index finds the sources of a queue without a visit to all the others.
type Index struct {
	config *schemas.Config
	// at has, by full path, the sources that list that queue. below has those that list one under it.
	at, below map[string][]string
}

// Follow makes it the index of a configuration, unless it is that already.
func (x *Index) Follow(config *schemas.Config) {
	if x.config == config {
		return
	}
	*x = Index{config: config, at: map[string][]string{}, below: map[string][]string{}}
	for name, source := range config.Sources {
		for _, path := range source.Queues {
			if path != "root" {
				path = "root." + short(path)
			}
			add(x.at, path, name)
			for above := parent(path); above != ""; above = parent(above) {
				add(x.below, above, name)
			}
		}
	}
}

// add is given all of one source's queues in a row, so a repeat can only be the last of a list.
func add(byPath map[string][]string, path, source string) {
	if listed := byPath[path]; len(listed) == 0 || listed[len(listed)-1] != source {
		byPath[path] = append(listed, source)
	}
}

func parent(path string) string { return path[:max(strings.LastIndexByte(path, '.'), 0)] }

// only returns the one source that may use all of a queue and that counts, or "" if there are none or several.
func (x *Index) only(path string, counts func(source string) bool) (found string) {
	for ; path != "" && len(x.at) > 0; path = parent(path) {
		for _, source := range x.at[path] {
			if source == found || !counts(source) {
				continue
			}
			if found != "" {
				return ""
			}
			found = source
		}
	}
	return found
}

// OnlyFor returns the one source that may speak for a user in a leaf, or "".
func (x *Index) OnlyFor(user, leaf string) string {
	return x.only(leaf, func(source string) bool { return SpeaksFor(x.config.Sources[source], user) })
}

// OnlyIn returns the source that may use all of a queue while no other may use any of it, or "".
func (x *Index) OnlyIn(path string) string {
	found := x.only(path, func(string) bool { return true })
	if slices.ContainsFunc(x.below[path], func(source string) bool { return source != found }) {
		return ""
	}
	return found
}
