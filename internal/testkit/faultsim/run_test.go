package faultsim

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/telemetry"
	"example.com/allot/internal/testkit/check"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// patience is how long each step may take once the faults have stopped.
const patience = time.Minute

// lossBound is how long a leader may take to lose a dead node once the faults have stopped, with node_timeout
// at 5 s. A quota's slowest reads take 3 s, each counts for a quarter of node_timeout, and the last heartbeat may be yet to read.
const lossBound = 25 * time.Second

// partAt is where a journal record has its number within its entry.
const partAt = 29

// run is one cluster, and what a seed makes happen to it.
type run struct {
	*site
	users   *users
	metrics *telemetry.Metrics

	// requestsRemade allows a halt for a repair, which repairOwed asks of the next process.
	requestsRemade, repairOwed bool

	checker checker
	// rolledUp is the time of the latest rollup of the cluster, and decided that of the latest decision.
	rolledUp, decided schemas.Time
	// instants has, for each time on the cluster's clock, when the first round with that time really ran.
	instants map[schemas.Time]time.Time
}

// checker is that of one cluster, or a cell's part in that of a fleet.
type checker interface {
	Record(at check.Place, value []byte) (decoded any, err error)
	Uncopied() int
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
	n := newNetwork(w, "sim")
	switch {
	case w.chance(0.15):
		n.throttle, n.fetchRecords = pick(w, time.Second, 3*time.Second), 1000
	case w.chance(0.15):
		n.loginLife = w.between(time.Second, 4*time.Second)
	}
	judge := check.New()
	w.standing = func() any { return judge.Check(check.Options{Drained: true, Stored: true, Copied: true}) }
	r := newRun(n, metrics, judge)
	r.users.plan(stormLength)
	r.open()
	r.planFaults(3+r.dice.IntN(4), faults(r.remaking()))

	if r.weather() && r.reopen() {
		r.judge(judge.Check(r.checks()))
	}
	r.users.leaving = true
	r.killAll()
	if !r.runUntil(patience, r.allExited) {
		r.fail("an engine does not end")
	}
	return w.outcome()
}

func (w *world) outcome() outcome { return outcome{errors.Join(w.faults...), w.counts, w.digest} }

func newRun(n *network, metrics *telemetry.Metrics, judge checker) *run {
	r := &run{site: newSite(n), metrics: metrics, checker: judge, instants: map[schemas.Time]time.Time{}}
	r.program, r.excused, r.landed = r.engine, r.mayHalt, r.observe
	r.users = newUsers(n)
	return r
}

func (r *run) engine(p *process) func(context.Context) error {
	options := engine.Options{
		Link: r.link(p), Shards: pick(r.world, 1, 1, 2), Metrics: r.metrics, Logger: p.logger(), Sizes: r.sizes, Wall: p.wall, NewID: p.newID,
		ConfigFile: &engine.ConfigFile{Path: "allot.yaml", Hash: "the same for all", Config: r.users.configuration(r.users.tenantInFile)},
		Round: func(s *scheduler.Scheduler, batch scheduler.Batch) scheduler.Result {
			result := s.Round(batch)
			if len(result.Decisions) > 0 {
				r.noteInstant(result.Time)
			}
			return result
		},
	}
	p.engine, p.repairing, r.repairOwed = engine.New(options), r.repairOwed, false
	return func(ctx context.Context) error {
		if p.repairing {
			_, err := engine.Repair(ctx, options, false)
			if err != nil {
				return err
			}
		}
		return p.engine.Run(ctx)
	}
}

// noteInstant runs on an engine's goroutine.
func (r *run) noteInstant(shown schemas.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.instants[shown].IsZero() {
		r.instants[shown] = time.Now()
	}
}

func (r *run) mayHalt(p *process, err error) bool {
	switch {
	case p.stopping && errors.Is(err, replica.ErrNotDrained):
	case r.requestsRemade && errors.Is(err, consumers.ErrPastEnd):
		r.counts["halts for a repair"]++
		r.repairOwed = true
	case p.repairing && p.stopping: // The next halt asks for the unfinished repair again.
	default:
		return false
	}
	return true
}

// await runs until done, and reports whether all is still well.
func (w *world) await(what string, done func() bool) bool {
	if !w.runUntil(patience, func() bool { return len(w.faults) > 0 || done() }) {
		w.fail("%s: not within %v\n%v", what, patience, w.standing())
	}
	return len(w.faults) == 0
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
	if r.users.mourned && r.throttle+r.loginLife > 0 {
		r.counts["dead nodes lost under a quota or expiring logins"]++
	}
	// A stop leaves a copy that fails to the next leader, and this engine has none after it.
	r.loginLife = 0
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

func (r *run) checks() check.Options {
	return check.Options{Drained: true, Totals: true, Stored: true, Copied: true, Healthy: true, Dead: r.users.dead}
}

func (r *run) judge(report check.Report) {
	if err := report.Err(); err != nil {
		r.fail("%v", err)
	}
	if r.users.configuredOwed != 0 {
		r.fail("a configuration was applied %d times too often", -r.users.configuredOwed)
	}
	r.counts["decisions"] += report.Decisions
	r.counts["decisions delivered again"] += report.Repeats
	r.counts["records copied for a source"] += report.Copies
	r.counts["events"] += report.Events
}

// pass gives a record that has landed to a checker, and returns it decoded.
func (s *site) pass(to checker, p *partition, record broker.Record) (decoded any) {
	s.digest = xxhash.Sum64(record.Value) ^ xxhash.Sum64String(p.Topic) ^ (31*s.digest + uint64(s.now()) + uint64(p.Index))
	if p.topic == schemas.TopicJournal {
		s.counts["journal records"]++
		if part := binary.BigEndian.Uint32(record.Value[partAt:]); part > 0 {
			s.counts["journal records that continue an entry"]++
		}
		return nil
	}
	at := check.Place{Prefix: s.prefix, Topic: p.topic, Partition: p.Index, Offset: record.Offset}
	if s.trace != nil {
		s.tell("%s %.300s", at, record.Value)
	}
	decoded, err := to.Record(at, record.Value)
	if err != nil {
		s.fail("%v", err)
	}
	return decoded
}

// observe passes each record that lands to the checker, and to the users.
func (r *run) observe(p *partition, record broker.Record) {
	switch d := r.pass(r.checker, p, record).(type) {
	case schemas.Decision:
		r.decided = max(r.decided, d.Head().Time)
		r.users.deliver(d)
	case schemas.Invalid:
		r.users.rejects[d.Source] = true
	case *schemas.ClusterRollup:
		r.rolledUp = max(r.rolledUp, d.Time)
	}
}
