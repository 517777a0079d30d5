// Package scheduler turns events and a time into decisions. It does no I/O and has no
// clock, randomness or locks, so the same rounds always give the same decisions.
//
// Code here is of two kinds. Policy looks at the state and chooses. An effect records
// one such choice, and is the only thing that changes what must survive a restart.
// Round runs policy and applies the effects that it makes; Apply applies stored ones.
// Start at round.go, which tells a round from beginning to end.
package scheduler

import (
	"example.com/allot/scheduler/faults"
	"example.com/allot/scheduler/recent"
	"example.com/allot/scheduler/resource"
	"example.com/allot/schemas"
)

// Scheduler is one cell's state. It is not safe for concurrent use.
type Scheduler struct {
	now    schemas.Time
	seq    uint64
	serial uint64 // numbers apps and requests in the order of their arrival
	config *schemas.Config
	names  resource.Names

	root       *queue
	queueCount int // below root
	// pathsByName has the full paths of the queues that the configuration lists, by their last names.
	pathsByName map[string][]string
	// partitions are sorted by name, so the default one is first.
	partitions []*partition

	nodes    table[node]
	apps     table[app]
	requests table[request]
	// No effect names an account: their handles are for pages and for the marks in changes.
	accounts table[account]

	nodesByName map[string]*node
	appsByName  map[string]*app
	users       map[string]*user
	drains      map[string]*drain
	spent       schemas.Budgets

	endedRequests recent.Memory[endedRequest]
	finishedApps  recent.Memory[struct{}]
	// earlyCancels also has the finishes that came before their app.
	earlyCancels recent.Memory[*user]

	timers   timers
	liveness liveness
	outages  outages
	mood     faults.Mood
	suspects map[*node]struct{}
	// permitted has every master request that has a permit.
	permitted map[*request]struct{}
	pending   pendingWork
	changes   changes
	shards    shards
	stats     Stats

	// overrunning has the containers that run in reserved room past their estimate.
	overrunning map[*task]struct{}
	// forecast rises whenever the expected start of a reservation's holder may have changed.
	forecast int
	preempts bool
	setAside []*app
	// snapshot is the one in progress, if any; snapshots counts those begun.
	snapshot  *Snapshot
	snapshots int

	// These belong to the round in progress.
	result      Result
	effects     codec
	spentBytes  int64
	spentPlaces int
	// direct applies at once what a shard would leave for the merge.
	direct shard
	// These are reused, which spares the collector five objects for each allocation.
	content, lastShapeKey []byte
	registering           registered
	placing               placed
	siting                siting
	passedOver            []passedOver
}

// New returns an empty scheduler under the default configuration. Close it after use.
func New(shards int) *Scheduler { return NewConfigured(shards, schemas.DefaultConfig()) }

// NewConfigured is New under a valid configuration, which no effect or decision records.
func NewConfigured(shards int, config *schemas.Config) *Scheduler {
	s := &Scheduler{
		names:       resource.NewNames(),
		root:        newQueue(nil, "root"),
		nodesByName: map[string]*node{},
		appsByName:  map[string]*app{},
		users:       map[string]*user{},
		drains:      map[string]*drain{},
		suspects:    map[*node]struct{}{},
		permitted:   map[*request]struct{}{},
		overrunning: map[*task]struct{}{},
	}
	s.effects.s = s
	s.direct = shard{s: s, direct: true}
	s.shards.start(s, max(shards, 1))
	s.configure(config)
	return s
}

// Close ends the shards' goroutines.
func (s *Scheduler) Close() { s.shards.stop() }

// Now is the time of the last round.
func (s *Scheduler) Now() schemas.Time { return s.now }

// Seq is the number of the last decision.
func (s *Scheduler) Seq() uint64 { return s.seq }

// Config is the configuration in force. Do not change it.
func (s *Scheduler) Config() *schemas.Config { return s.config }

// Stats gives the counts that belong to no rollup.
func (s *Scheduler) Stats() Stats {
	stats := s.stats
	stats.MassSilence = s.liveness.alarm
	stats.Apps.Pending = len(s.appsByName) - stats.Apps.Running
	return stats
}

// decide numbers a decision and adds it to the round's result.
func (s *Scheduler) decide(d schemas.Decision) {
	s.seq++
	*d.Head() = schemas.Header{Seq: s.seq, Time: s.now}
	s.result.Decisions = append(s.result.Decisions, d)
}

// Forgotten counts, since this process began, the ended requests and finished apps that
// were forgotten before their dedupe_window was over, because budgets.ended_requests was full.
func (s *Scheduler) Forgotten() int64 { return s.endedRequests.Evicted() + s.finishedApps.Evicted() }
