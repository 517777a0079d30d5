package routing

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// digest is the same for two requests if a cell would take one for a repeat of the other.
// Digests are stored, so a later field may add to these bytes only where it is used.
func (r *Router) digest(e *schemas.Request) uint64 {
	c := &r.scratch
	c.Data = c.Data[:0]
	for _, text := range [...]string{e.User, strings.TrimPrefix(e.Queue, "root."), cmp.Or(e.Kind, schemas.DefaultKind), e.Partition, e.Within} {
		wire.String(c, &text)
	}
	for _, number := range [...]int64{
		int64(max(e.Count, 1)), int64(e.Priority), int64(e.Retries), int64(e.MaxRunning), int64(e.NotBefore),
		int64(valueOr(e.MaxLosses, schemas.DefaultMaxLosses)), valueOr(e.RetryDelaySeconds, schemas.DefaultRetryDelaySeconds),
		cmp.Or(e.ExpectedSeconds, e.MaxRunSeconds), e.MaxRunSeconds, e.MaxWaitSeconds,
	} {
		wire.Int(c, &number)
	}
	for _, flag := range [...]bool{e.Gang, valueOr(e.RelaxLocality, true)} {
		wire.Bool(c, &flag)
	}
	writeResources(c, e.Resources)
	for _, set := range [...][]string{e.Nodes, e.Racks, e.AvoidNodes, e.Cells, parentSet(e.After)} {
		writeSet(c, set)
	}
	wire.Length(c, len(e.Require))
	if len(e.Require) > 0 {
		for _, label := range slices.Sorted(maps.Keys(e.Require)) {
			wire.String(c, &label)
			writeSet(c, e.Require[label])
		}
	}
	wire.Map(c, &e.Tags, wire.String)
	c.Data = append(c.Data, schemas.ComparedPayload(e.Payload)...)
	return xxhash.Sum64(c.Data)
}

// writeResources leaves out amounts of 0, and ends with an empty name.
func writeResources(c *wire.Codec, amounts schemas.Resources) {
	names := make([]string, 0, 4)
	for name, amount := range amounts {
		if amount != 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		amount := amounts[name]
		wire.String(c, &name)
		wire.Int(c, &amount)
	}
	wire.Length(c, 0)
}

func writeSet(c *wire.Codec, names []string) {
	if len(names) > 1 {
		names = slices.Compact(slices.Sorted(slices.Values(names)))
	}
	wire.Length(c, len(names))
	for i := range names {
		wire.String(c, &names[i])
	}
}

func parentSet(parents []schemas.Parent) []string {
	var set []string
	for _, p := range parents {
		set = append(set, p.ID+"/"+string(cmp.Or(p.On, schemas.OnSucceeded)))
	}
	return set
}

func valueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}
