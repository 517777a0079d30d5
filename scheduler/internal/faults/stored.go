package faults

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// CodeTotals stores or reads a node's totals.
func CodeTotals(c *wire.Codec, t *schemas.NodeTotals) {
	wire.Ints(c, &t.Launched, &t.Succeeded, &t.Failed, &t.Killed, &t.Timeout, &t.Slow, &t.ConnectionErrors)
}

// Code stores or reads the tally.
func (t *Tally) Code(c *wire.Codec) {
	CodeTotals(c, &t.NodeTotals)
	wire.Int(c, &t.Lost)
	wire.Int(c, &t.latest)
	wire.Ints(c, &t.failures, &t.connectionErrors, &t.pardons)
}

// Code stores the record, or reads it and adds it to all.
func (r *Record) Code(c *wire.Codec, all *RecentOutcomes) {
	wire.Slice(c, &r.failingApps, wire.Int)
	wire.Slice(c, &r.unreachableApps, wire.Int)
	wire.Slice(c, &r.streak, func(c *wire.Codec, f *failure) {
		wire.Int(c, &f.at)
		wire.Int(c, &f.app)
	})
	wire.Ints(c, &r.succeeded, &r.failed)
	wire.Int(c, &r.pardons)
	if c.Reading {
		all.successLead += r.successLead()
	}
}

// CodeUsers stores what the record has by user, or reads it and adds it to all.
func (r *Record) CodeUsers(c *wire.Codec, all *Streaks) {
	for _, w := range [...]*witness{&r.failingBy, &r.unreachableBy, &r.streakBy} {
		wire.String(c, &w.user)
		wire.Int(c, &w.entries)
	}
	byUser := r.byUser
	wire.Map(c, &byUser, func(c *wire.Codec, stored **Streak) {
		if c.Reading {
			*stored = new(Streak)
		}
		s := *stored
		wire.Ints(c, &s.failures, &s.onTrial, &s.probes)
		wire.Ints(c, &s.failedAt, &s.trialEnds, &s.probesAt)
		wire.Int(c, &s.longestRun)
	})
	if !c.Reading {
		return
	}
	byAge := func(a, b string) int { return cmp.Compare(byUser[a].failedAt, byUser[b].failedAt) }
	for _, user := range slices.SortedFunc(maps.Keys(byUser), byAge) {
		all.add(r, user, byUser[user])
	}
}
