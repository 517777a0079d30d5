package display

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Change is a setting that differs. One that is added has no From, and one that is removed no To.
type Change struct {
	Path string         `json:"path"`
	From jsontext.Value `json:"from,omitzero"`
	To   jsontext.Value `json:"to,omitzero"`
}

// Compare lists the differences between two configurations as Config.JSON writes them, by path.
func Compare(from, to jsontext.Value) []Change { return compare([]Change{}, "", from, to) }

func compare(changes []Change, path string, from, to jsontext.Value) []Change {
	if bytes.Equal(from, to) {
		return changes
	}
	var before, after map[string]jsontext.Value
	if json.Unmarshal(from, &before) != nil || json.Unmarshal(to, &after) != nil { // not both objects
		return append(changes, Change{strings.TrimPrefix(path, "."), from, to})
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		changes = compare(changes, path+"."+key, before[key], after[key])
	}
	return changes
}

// Changes writes one line for each.
func Changes(out io.Writer, changes []Change) error {
	var s sheet
	for _, c := range changes {
		switch {
		case c.From == nil:
			s.linef("+ %s: %s", c.Path, c.To)
		case c.To == nil:
			s.linef("- %s: %s", c.Path, c.From)
		default:
			s.linef("~ %s: %s -> %s", c.Path, c.From, c.To)
		}
	}
	return s.write(out)
}
