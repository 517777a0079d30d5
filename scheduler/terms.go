package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/scheduler/timer"
	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

// terms is what a request asks for, with defaults filled in. Its shape has the rest.
type terms struct {
	id, kind string
	count    int
	// Millions of requests may be open, so they are kept to 256 bytes.
	priority, retries, maxLosses int32
	isGang                       bool
	// expected is the most that a container is expected to run, or 0.
	expected schemas.Duration
	// digest is a hash of the event's content, by which a repeat is known.
	digest uint64
	// extras is nil for the many requests that have none.
	extras *extras
}

type extras struct {
	payload []byte
	tags    map[string]string
	// meta is coded apart from the terms, since it has no part in their digest.
	meta            schemas.Meta
	nodes, racks    []string
	avoidNodes      []string // sorted, as are nodes and racks
	strict          bool
	maxRun, maxWait schemas.Duration
	giveUp          timer.Timer[*request]
}

func (t *terms) tags() map[string]string {
	if t.extras == nil {
		return nil
	}
	return t.extras.tags
}

func (t *terms) meta() schemas.Meta {
	if t.extras == nil {
		return nil
	}
	return t.extras.meta
}

func (t *terms) setMeta(meta schemas.Meta) {
	if len(meta) == 0 {
		return
	}
	if t.extras == nil {
		t.extras = new(extras)
	}
	t.extras.meta = meta
}

func (c *codec) requestMeta(r *request) {
	meta := r.meta()
	c.meta(&meta)
	r.setMeta(meta)
}

// places counts the names in the request's lists, which each of its placements looks through.
func (r *request) places() (names int) {
	if x := r.extras; x != nil {
		names = len(x.nodes) + len(x.racks) + len(x.avoidNodes)
	}
	for _, label := range r.shape.require {
		names += len(label.Values)
	}
	return names
}

func (t *terms) code(c *wire.Codec) {
	wire.String(c, &t.id)
	wire.String(c, &t.kind)
	wire.Int(c, &t.count)
	wire.Ints(c, &t.priority, &t.retries, &t.maxLosses)
	wire.Bool(c, &t.isGang)
	wire.Int(c, &t.expected)
	wire.Int(c, &t.digest)
	hasExtras := t.extras != nil
	if wire.Bool(c, &hasExtras); !hasExtras {
		return
	}
	if c.Reading {
		t.extras = new(extras)
	}
	x := t.extras
	wire.Bytes(c, &x.payload)
	wire.Map(c, &x.tags, wire.String)
	wire.Strings(c, &x.nodes)
	wire.Strings(c, &x.racks)
	wire.Strings(c, &x.avoidNodes)
	wire.Bool(c, &x.strict)
	wire.Int(c, &x.maxRun)
	wire.Int(c, &x.maxWait)
}

// termsOf also returns the event's content, and the end of it that writeNeeds wrote. Both are valid until the next call.
// Digests are stored, so what goes into one must stay as it is for the fields that exist.
func (s *Scheduler) termsOf(e *schemas.Request) (t terms, content, needs []byte) {
	t = terms{
		id: e.ID, kind: cmp.Or(e.Kind, schemas.DefaultKind), count: max(e.Count, 1),
		priority: int32(e.Priority), retries: int32(e.Retries), maxLosses: schemas.DefaultMaxLosses,
		isGang: e.Gang, expected: schemas.Duration(cmp.Or(e.ExpectedSeconds, e.MaxRunSeconds)) * schemas.Second,
	}
	if e.MaxLosses != nil {
		t.maxLosses = int32(*e.MaxLosses)
	}
	if len(e.Payload)+len(e.Tags)+len(e.Nodes)+len(e.Racks)+len(e.AvoidNodes) > 0 || e.MaxRunSeconds+e.MaxWaitSeconds > 0 {
		t.extras = &extras{
			payload: e.Payload, tags: e.Tags,
			nodes: sortedSet(e.Nodes), racks: sortedSet(e.Racks), avoidNodes: sortedSet(e.AvoidNodes),
			strict: e.RelaxLocality != nil && !*e.RelaxLocality,
			maxRun: schemas.Duration(e.MaxRunSeconds) * schemas.Second, maxWait: schemas.Duration(e.MaxWaitSeconds) * schemas.Second,
		}
	}
	c := wire.Codec{Data: s.content[:0]}
	t.code(&c)
	for _, text := range [...]string{e.App, e.User, strings.TrimPrefix(e.Queue, "root."), e.Partition} {
		wire.String(&c, &text)
	}
	needsAt := len(c.Data)
	writeNeeds(&c, e.Resources, e.Require)
	s.content = c.Data
	t.digest = xxhash.Sum64(c.Data)
	return t, c.Data, c.Data[needsAt:]
}

func sortedSet(names []string) []string {
	if len(names) == 0 {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// writeNeeds writes resources and labels so that equal needs give equal bytes.
// They read back as a wire.Map each.
func writeNeeds(c *wire.Codec, amounts schemas.Resources, require map[string][]string) {
	type need struct {
		name   string
		amount int64
	}
	needs := make([]need, 0, 4)
	for name, amount := range amounts {
		if amount > 0 {
			needs = append(needs, need{name, amount})
		}
	}
	slices.SortFunc(needs, func(a, b need) int { return strings.Compare(a.name, b.name) })
	wire.Length(c, len(needs))
	for _, n := range needs {
		wire.String(c, &n.name)
		wire.Int(c, &n.amount)
	}
	if wire.Length(c, len(require)) == 0 {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(require)) {
		values := sortedSet(require[key])
		wire.String(c, &key)
		wire.Length(c, len(values))
		for _, value := range values {
			wire.String(c, &value)
		}
	}
}

// roundUp applies minimum_allocation. Every container gets its memory and vcores,
// but a minimum of GPUs gives none to a request that asks for none.
func (s *Scheduler) roundUp(amounts schemas.Resources) (size schemas.Resources, changed bool) {
	size = amounts
	for name, step := range s.config.MinimumAllocation {
		asked := amounts[name]
		if step == 0 || asked == 0 && name != schemas.MemoryMB && name != schemas.VCores {
			continue
		}
		if rounded := (max(asked, 1) + step - 1) / step * step; rounded != asked {
			if !changed {
				size, changed = maps.Clone(amounts), true
			}
			size[name] = rounded
		}
	}
	return size, changed
}
