package scheduler

import "example.com/allot/schemas"

// parallelFrom is the number of jobs below which waking goroutines costs more than it saves.
const parallelFrom = 128

// shard owns the leaf queues whose path hashes to it. It changes only their users, apps,
// requests and containers, and leaves its effects for the merge, which does the rest.
type shard struct {
	s       *Scheduler
	direct  bool
	jobs    []job
	effects []effect
	// merged counts the jobs, and the effects, that the merge has taken.
	mergedJobs, mergedEffects int
	strayOutcomes             int64

	wake chan struct{}
	// done carries the value of a panic, or nil.
	done chan any
}

// job is a shard's part of one event.
type job struct {
	app     *app
	request *request
	// Either settled is the whole job, or event says what to do.
	settled effect
	event   schemas.Event
	stamp   schemas.Time
	// effectsEnd is where the job's effects end in its shard's.
	effectsEnd int
}

type shards struct {
	all []*shard
	// order has the shard of each job, in input order.
	order []*shard
}

func (g *shards) start(s *Scheduler, count int) {
	for range count {
		w := &shard{s: s, wake: make(chan struct{}), done: make(chan any)}
		g.all = append(g.all, w)
		go func() {
			for range w.wake {
				w.done <- w.runRecovering()
			}
		}()
	}
}

func (g *shards) stop() {
	for _, w := range g.all {
		close(w.wake)
	}
	g.all = nil
}

// assign gives a job to the shard of its app's queue.
func (s *Scheduler) assign(j job) {
	w := s.shards.all[0]
	if j.app != nil {
		s.snapshot.preserve(j.app)
		w = s.shards.all[j.app.queue.hash%uint64(len(s.shards.all))]
	}
	w.jobs = append(w.jobs, j)
	s.shards.order = append(s.shards.order, w)
}

// reply queues an effect that only makes a decision, so that it keeps its place in the output.
func (s *Scheduler) reply(e effect) { s.assign(job{settled: e}) }

// flush runs the shards and merges their effects in input order, so that the result is
// the same on any number of them. Whatever reads or changes many leaves calls it first.
func (s *Scheduler) flush() {
	g := &s.shards
	if len(g.order) == 0 {
		return
	}
	if len(g.all) > 1 && len(g.order) >= parallelFrom {
		g.runInParallel()
	} else {
		for _, w := range g.all {
			w.run()
		}
	}
	for _, w := range g.order {
		for ; w.mergedEffects < w.jobs[w.mergedJobs].effectsEnd; w.mergedEffects++ {
			s.commit(w.effects[w.mergedEffects])
		}
		w.mergedJobs++
	}
	for _, w := range g.all {
		s.stats.StrayOutcomes += w.strayOutcomes
		clear(w.jobs)
		clear(w.effects)
		w.jobs, w.effects = w.jobs[:0], w.effects[:0]
		w.mergedJobs, w.mergedEffects, w.strayOutcomes = 0, 0, 0
	}
	g.order = g.order[:0]
}

func (g *shards) runInParallel() {
	for _, w := range g.all {
		w.wake <- struct{}{}
	}
	var failure any
	for _, w := range g.all {
		if value := <-w.done; failure == nil {
			failure = value
		}
	}
	if failure != nil {
		panic(failure)
	}
}

// runRecovering lets the caller of Round see a panic, which would otherwise end the process.
func (w *shard) runRecovering() (failure any) {
	defer func() { failure = recover() }()
	w.run()
	return nil
}

func (w *shard) run() {
	for i := range w.jobs {
		j := &w.jobs[i]
		switch e := j.event.(type) {
		case *schemas.Outcome:
			w.outcome(j.app, e, j.stamp)
		case *schemas.Cancel:
			w.cancel(j.request, e.KeepRunning)
		case *schemas.Finish:
			for _, r := range j.app.openRequests() {
				w.cancel(r, false)
			}
		default:
			w.do(j.settled)
		}
		j.effectsEnd = len(w.effects)
	}
	for i := range w.jobs {
		if a := w.jobs[i].app; a != nil {
			for _, k := range a.asks {
				k.lane.settleAsks()
			}
		}
	}
}

func (w *shard) do(e effect) {
	if w.direct {
		w.s.do(e)
		return
	}
	e.applyLeaf(w.s)
	w.effects = append(w.effects, e)
}
