package terms

import (
	"maps"
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// Shape is what the requests that need the same kind of room have in common.
// Equal shapes have equal keys, and a key is what the journal stores of one.
type Shape struct {
	Master bool
	// Members is a gang's count, or 0.
	Members   int
	Resources schemas.Resources
	Require   Selector
	// Within says what a gang must stay in, or is empty.
	Within string
}

// Selector lists, for each label key, the values of which a node must have one.
type Selector []Requirement

// Requirement is one key of a Selector.
type Requirement struct {
	Key    string
	Values []string
}

// Matches reports whether labels meet every requirement.
func (s Selector) Matches(labels map[string]string) bool {
	for _, r := range s {
		if value, ok := labels[r.Key]; !ok || !slices.Contains(r.Values, value) {
			return false
		}
	}
	return true
}

// ShapeKey returns the key of a request's shape, with other amounts than it asked for.
func ShapeKey(e *schemas.Request, amounts schemas.Resources) []byte {
	var c wire.Codec
	writeShapeHead(&c, e)
	writeNeeds(&c, amounts, e.Require)
	writeWithin(&c, e)
	return c.Data
}

// ParseShape reads a key back.
func ParseShape(key []byte) (sh Shape, _ error) {
	c := wire.Codec{Data: key, Reading: true}
	var require map[string][]string
	wire.Bool(&c, &sh.Master)
	wire.Int(&c, &sh.Members)
	wire.Map(&c, &sh.Resources, wire.Int)
	wire.Map(&c, &require, wire.Strings)
	if len(c.Data) > 0 {
		wire.String(&c, &sh.Within)
	}
	for _, label := range slices.Sorted(maps.Keys(require)) {
		sh.Require = append(sh.Require, Requirement{Key: label, Values: require[label]})
	}
	return sh, c.Err
}

func writeShapeHead(c *wire.Codec, e *schemas.Request) {
	master, members := e.Kind == schemas.KindMaster, 0
	if e.Gang {
		members = max(e.Count, 1)
	}
	wire.Bool(c, &master)
	wire.Int(c, &members)
}

// writeWithin ends a key. It writes nothing for a request that has none, whose key is then as it always was.
func writeWithin(c *wire.Codec, e *schemas.Request) {
	if e.Within != "" {
		wire.String(c, &e.Within)
	}
}

// writeNeeds writes resources and labels so that equal needs give equal bytes. They read back as a wire.Map each.
func writeNeeds(c *wire.Codec, amounts schemas.Resources, require map[string][]string) {
	writeAmounts(c, amounts)
	wire.Map(c, &require, func(c *wire.Codec, values *[]string) {
		*values = sortedSet(*values)
		wire.Strings(c, values)
	})
}

func writeAmounts(c *wire.Codec, amounts schemas.Resources) {
	// Most requests name just these two, and looking them up is much quicker than going through a map.
	names := append(make([]string, 0, schemas.MaxResources), schemas.MemoryMB, schemas.VCores)
	values := append(make([]int64, 0, schemas.MaxResources), amounts[schemas.MemoryMB], amounts[schemas.VCores])
	if len(amounts) != 2 || values[0] <= 0 || values[1] <= 0 {
		names, values = names[:0], values[:0]
		for name, amount := range amounts {
			if amount > 0 {
				at, _ := slices.BinarySearch(names, name)
				names, values = slices.Insert(names, at, name), slices.Insert(values, at, amount)
			}
		}
	}
	wire.Length(c, len(names))
	for i := range names {
		wire.String(c, &names[i])
		wire.Int(c, &values[i])
	}
}
