package faultsim

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/telemetry"
	"example.com/allot/internal/testkit/check"
	"example.com/allot/schemas"
)

// patience is how long each step may take once the faults have stopped.
const patience = time.Minute

// lossBound is how long a leader may take to lose a dead node once the faults have stopped, with node_timeout
// at 5 s. A quota's slowest reads take 3 s, each counts for a quarter of node_timeout, and the last heartbeat may be yet to read.
const lossBound = 25 * time.Second

// partAt is where a journal record has its number within its entry.
const partAt = 29

// run is what one seed makes happen.
type run struct {
	*network
	election  *election
	users     *users
	processes []*process
	sizes     replica.Sizes
	metrics   *telemetry.Metrics

	// calmAt is when the last fault ends. From then on the run is calm, and later ending.
	calmAt       time.Duration
	calm, ending bool

	// requestsRemade allows a halt for a repair, which repairOwed asks of the next process.
	requestsRemade, repairOwed bool

	checker *check.Checker
	// digest covers every record, with its place and the instant at which it landed.
	digest uint64
	// rolledUp is the time of the latest rollup of the cluster, and decided that of the latest decision.
	rolledUp, decided schemas.Time
}

// outcome is what a run leaves.
type outcome struct {
	err    error
	counts counts
	digest uint64
}

// simulate plays a seed. It must run in a bubble of testing/synctest.
func simulate(seed uint64, metrics *telemetry.Metrics, trace io.Writer) outcome {
	w := newWorld(seed, trace)
	n := &network{store: newStore(w), trouble: pick(w, 0.01, 0.04, 0.1), latency: pick(w, 2*time.Millisecond, 10*time.Millisecond, 40*time.Millisecond)}
	switch {
	case w.chance(0.15):
		n.throttle, n.fetchRecords = pick(w, time.Second, 3*time.Second), 1000
	case w.chance(0.15):
		n.loginLife = w.between(time.Second, 4*time.Second)
	}
	r := &run{network: n, election: &election{network: n}, metrics: metrics, calmAt: stormLength, checker: check.New()}
	r.sizes = replica.Sizes{
		SnapshotBytes: pick(w, 1, 1500, 1500, 1<<20), SnapshotAge: pick(w, time.Second, 3*time.Second, time.Hour),
		PieceBytes: pick(w, 100, 500, 1<<20), PartBytes: pick(w, 120, 400, 400, 1<<20), TrimDelay: pick(w, time.Nanosecond, time.Millisecond, 500*time.Millisecond),
	}
	n.landed = r.observe
	r.users = newUsers(n, stormLength)
	r.tell("seed %d: strict offsets %v, trouble %v, latency %v, %d records a fetch, %+v", seed, n.strict, n.trouble, n.latency, n.fetchRecords, r.sizes)
	for range pick(w, 2, 2, 3) {
		r.after(r.between(0, 100*time.Millisecond), func() { r.start() })
	}
	r.planFaults()

	if r.weather() && r.reopen() {
		r.judge()
	}
	r.killAll()
	if !r.runUntil(patience, r.allExited) {
		r.fail("an engine does not end")
	}
	return outcome{errors.Join(r.faults...), r.counts, r.digest}
}

// await runs until done, and reports whether all is still well.
func (r *run) await(what string, done func() bool) bool {
	if !r.runUntil(patience, func() bool { return len(r.faults) > 0 || done() }) {
		r.fail("%s: not within %v\n%v", what, patience, r.checker.Check(check.Options{Drained: true, Stored: true, Copied: true}))
	}
	return len(r.faults) == 0
}

// weather goes through the faults, after which the engines that are left must finish all work.
func (r *run) weather() bool {
	if !r.await("the end of the faults", func() bool { return r.now() >= r.calmAt }) {
		return false
	}
	r.tell("the faults are over")
	r.calm, r.trouble = true, 0
	return r.awaitLoss() && r.await("the end of the work", r.users.satisfied) && r.awaitLoss()
}

// awaitLoss holds a dead node to its bound, while any quota or expiry of logins goes on.
func (r *run) awaitLoss() bool {
	late := func() bool { return r.now() > max(r.calmAt, r.ledAt, r.users.diedAt)+lossBound }
	if !r.await("the loss of a dead node", func() bool { return !r.users.unmourned() || late() }) {
		return false
	}
	if r.users.unmourned() {
		r.fail("a dead node was not lost within %v", lossBound)
	}
	return len(r.faults) == 0
}

// reopen has a new engine start from nothing but the journal that the run leaves, and roll up its totals.
func (r *run) reopen() bool {
	r.killAll()
	if !r.await("the last stray write", func() bool { return r.underWay == 0 }) {
		return false
	}
	last, before := r.start(), max(r.rolledUp, r.decided)
	if !r.await("a rollup from a new engine", func() bool { return r.rolledUp > before && r.users.satisfied() }) {
		return false
	}
	if !r.await("the copies for the source", func() bool { return r.checker.Uncopied() == 0 }) {
		return false
	}
	last.stopping = true
	last.terminate()
	return r.await("a clean stop", func() bool { return last.exited })
}

func (r *run) killAll() {
	r.ending = true
	for _, p := range r.processes {
		r.kill(p)
	}
}

func (r *run) allExited() bool {
	r.users.leaving = true
	return !slices.ContainsFunc(r.processes, func(p *process) bool { return !p.exited })
}

func (r *run) judge() {
	report := r.checker.Check(check.Options{Drained: true, Totals: true, Stored: true, Copied: true, Healthy: true, Dead: r.users.dead})
	if err := report.Err(); err != nil {
		r.fail("%v", err)
	}
	if r.users.configuredOwed != 0 {
		r.fail("a configuration was applied %d times too often", -r.users.configuredOwed)
	}
	if r.users.mourned && r.throttle+r.loginLife > 0 {
		r.counts["dead nodes lost under a quota or expiring logins"]++
	}
	r.counts["decisions"] += report.Decisions
	r.counts["decisions delivered again"] += report.Repeats
	r.counts["records copied for a source"] += report.Copies
	r.counts["events"] += report.Events
}

// observe passes each record that lands to the checker, and to the users.
func (r *run) observe(p *partition, record broker.Record) {
	r.digest = xxhash.Sum64(record.Value) ^ xxhash.Sum64String(p.Topic) ^ (31*r.digest + uint64(r.now()) + uint64(p.Index))
	if p.topic == schemas.TopicJournal {
		r.counts["journal records"]++
		if part := binary.BigEndian.Uint32(record.Value[partAt:]); part > 0 {
			r.counts["journal records that continue an entry"]++
		}
		return
	}
	at := check.Place{Prefix: prefix, Topic: p.topic, Partition: p.Index, Offset: record.Offset}
	if r.trace != nil {
		r.tell("%s %.200s", at, record.Value)
	}
	decoded, err := r.checker.Record(at, record.Value)
	if err != nil {
		r.fail("%v", err)
	}
	switch d := decoded.(type) {
	case schemas.Decision:
		r.decided = max(r.decided, d.Head().Time)
		if r.users.unread = append(r.users.unread, d); len(r.users.unread) == 1 {
			r.users.read()
		}
	case schemas.Invalid:
		r.users.rejects[d.Source] = true
	case *schemas.ClusterRollup:
		r.rolledUp = max(r.rolledUp, d.Time)
	}
}
