// Package terms is the work on an event's own bytes: what a request asks for, its digest and
// stored form, and the parts of a container's name. None of it reads any state, so the shards do it.
package terms

import (
	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// Terms is what a request asks for, with defaults filled in. Its Shape has the rest.
type Terms struct {
	Name, Kind                          string
	Count, Priority, Retries, MaxLosses int32
	Gang                                bool
	// Expected is the most that a container is expected to run, or 0.
	Expected schemas.Duration
	// Digest is a hash of the event's content, by which a repeat is known.
	Digest uint64
	// Extras is nil for the many requests that have none.
	Extras *Extras
}

// Extras is the part of a request that has no fixed size, or that few requests use. An update replaces it, and never changes it.
type Extras struct {
	// These three are sorted.
	Nodes, Racks, AvoidNodes []string
	// Strict means that only Nodes and Racks will do.
	Strict          bool
	MaxRun, MaxWait schemas.Duration
	Payload         []byte
	Tags            map[string]string
	// Meta is stored apart from the terms, since it has no part in their digest.
	Meta schemas.Meta
	// RetryDelay is stored apart too, and is nil for the default.
	RetryDelay *schemas.Duration
}

// Places counts the names in the three lists of places.
func (x *Extras) Places() int { return len(x.Nodes) + len(x.Racks) + len(x.AvoidNodes) }

// SetMeta adds an event's meta, if it has any.
func (t *Terms) SetMeta(meta schemas.Meta) {
	if len(meta) == 0 {
		return
	}
	if t.Extras == nil {
		t.Extras = new(Extras)
	}
	t.Extras.Meta = meta
}

// Meta returns the event's meta, or nil.
func (t *Terms) Meta() schemas.Meta {
	if t.Extras == nil {
		return nil
	}
	return t.Extras.Meta
}

// RetryDelay returns the pause after a container's second failure, given extras that may be nil.
func RetryDelay(x *Extras) schemas.Duration {
	if x == nil || x.RetryDelay == nil {
		return seconds(schemas.DefaultRetryDelaySeconds)
	}
	return *x.RetryDelay
}

// HasRetryDelay reports whether the request has another than the default.
func (t *Terms) HasRetryDelay() bool { return t.Extras != nil && t.Extras.RetryDelay != nil }

func (t *Terms) setRetryDelay(delay schemas.Duration) {
	if delay == RetryDelay(nil) {
		return
	}
	if t.Extras == nil {
		t.Extras = new(Extras)
	}
	t.Extras.RetryDelay = &delay
}

// CodeRetryDelay stores or reads that.
func (t *Terms) CodeRetryDelay(c *wire.Codec) {
	delay := RetryDelay(t.Extras)
	wire.Int(c, &delay)
	if c.Reading {
		t.setRetryDelay(delay)
	}
}

// Code stores or reads the terms, without their meta and their retry delay.
func (t *Terms) Code(c *wire.Codec) {
	t.codeHead(c)
	wire.Int(c, &t.Digest)
	t.codeExtras(c)
}

func (t *Terms) codeHead(c *wire.Codec) {
	wire.String(c, &t.Name)
	wire.String(c, &t.Kind)
	wire.Int(c, &t.Count)
	wire.Int(c, &t.Priority)
	wire.Int(c, &t.Retries)
	wire.Int(c, &t.MaxLosses)
	wire.Bool(c, &t.Gang)
	wire.Int(c, &t.Expected)
}

func (t *Terms) codeExtras(c *wire.Codec) {
	hasExtras := t.Extras != nil
	wire.Bool(c, &hasExtras)
	if !hasExtras {
		return
	}
	if c.Reading {
		t.Extras = new(Extras)
	}
	x := t.Extras
	wire.Bytes(c, &x.Payload)
	wire.Map(c, &x.Tags, wire.String)
	wire.Strings(c, &x.Nodes)
	wire.Strings(c, &x.Racks)
	wire.Strings(c, &x.AvoidNodes)
	wire.Bool(c, &x.Strict)
	wire.Int(c, &x.MaxRun)
	wire.Int(c, &x.MaxWait)
}
