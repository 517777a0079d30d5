package scheduler_test

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"testing"

	"example.com/allot/internal/config"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// endless is a cluster of vcores whose users never stop sending work. It knows only its own events and the decisions on them.
type endless struct {
	dice
	s      *scheduler.Scheduler
	now    schemas.Time
	inputs []scheduler.Input
	jobs   map[string]*endlessJob
	// running is by when each ends.
	running []endlessContainer
	streams []*stream
	// watch, unless it is nil, sees each container that starts.
	watch func(*endlessJob, *schemas.Allocate)
}

// stream keeps so many apps like one job waiting.
type stream struct {
	like       func() *endlessJob
	keep, open int
	// held is the vcore-milliseconds of its containers that have ended, and holds is the vcores of the rest.
	held, holds int64
}

type endlessJob struct {
	schemas.Request
	runs    schemas.Duration
	stream  *stream
	waiting int
	// started is when its first container did, or 0.
	sent, started schemas.Time
	rejected      bool
}

type endlessContainer struct {
	name string
	job  *endlessJob
	ends schemas.Time
}

// newEndless takes the settings of root as YAML.
func newEndless(t *testing.T, d dice, root string, nodes ...int64) *endless {
	c := &endless{dice: d, s: scheduler.New(1), now: 1000, jobs: map[string]*endlessJob{}}
	t.Cleanup(c.s.Close)
	settings, err := config.Parse("config", []byte("silent_after: never\nnode_timeout: never\napp_idle_timeout: 1s\ndedupe_window: 1s\nroot: "+root))
	if err != nil {
		t.Fatal(root, err)
	}
	c.send(&schemas.Configure{Config: settings})
	for i, size := range nodes {
		c.send(&schemas.Heartbeat{Node: fmt.Sprint("n", i), Capacity: sized(size)})
	}
	return c
}

func sized(vcores int64) schemas.Resources {
	return schemas.Resources{"vcores": vcores, "memory_mb": vcores * 1024}
}

// forEachSeed runs a property as a subtest for a part of the seeds.
func forEachSeed(t *testing.T, part int, property func(t *testing.T, d dice)) {
	t.Parallel()
	for seed := *firstSeed; seed <= *firstSeed+(*seedCount-1)/part; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { property(t, newDice(seed)) })
	}
}

func (c *endless) send(e schemas.Event) { c.inputs = append(c.inputs, scheduler.Input{Event: e}) }

func newJob(queue, user string, vcores int64, runs schemas.Duration) *endlessJob {
	return &endlessJob{Request: schemas.Request{ID: "r", Queue: queue, User: user, Count: 1, Resources: sized(vcores)}, runs: runs}
}

func (c *endless) submit(j *endlessJob) *endlessJob {
	j.App, j.waiting, j.sent = cmp.Or(j.App, fmt.Sprint("app", len(c.jobs))), j.Count, c.now
	c.jobs[j.App+"/"+j.ID] = j
	c.send(&j.Request)
	return j
}

func (c *endless) keepSending(keep int, like func() *endlessJob) {
	c.streams = append(c.streams, &stream{like: like, keep: keep})
}

// runFor plays rounds for a time, or until all of some jobs have started.
func (c *endless) runFor(length schemas.Duration, until ...*endlessJob) {
	end := c.now.Add(length)
	for c.now < end && (len(until) == 0 || slices.ContainsFunc(until, func(j *endlessJob) bool { return j.started == 0 })) {
		c.round()
		if slices.ContainsFunc(c.streams, func(s *stream) bool { return s.open < s.keep }) {
			continue
		}
		c.now = end
		if len(c.running) > 0 {
			c.now = min(end, c.running[0].ends)
		}
	}
}

func (c *endless) round() {
	for ; len(c.running) > 0 && c.running[0].ends <= c.now; c.running = c.running[1:] {
		p := c.running[0]
		c.send(&schemas.Outcome{Container: p.name, Status: schemas.StatusSucceeded})
		if s, size := p.job.stream, p.job.Resources["vcores"]; s != nil {
			s.held, s.holds = s.held+size*int64(p.job.runs), s.holds-size
		}
	}
	for _, s := range c.streams {
		for ; s.open < s.keep; s.open++ {
			c.submit(s.like()).stream = s
		}
	}
	result := c.s.Round(scheduler.Batch{Now: c.now, HeardUntil: c.now, Inputs: c.inputs})
	c.inputs = nil
	for _, decision := range result.Decisions {
		switch d := decision.(type) {
		case *schemas.Allocate:
			c.follow(d)
		case *schemas.Reject:
			c.jobs[d.App+"/"+d.Request].rejected = true
		}
	}
}

func (c *endless) follow(d *schemas.Allocate) {
	j := c.jobs[d.App+"/"+d.Request]
	j.waiting--
	j.started = cmp.Or(j.started, c.now)
	if j.stream != nil {
		j.stream.open -= count(j.waiting == 0)
		j.stream.holds += j.Resources["vcores"]
	}
	p := endlessContainer{d.Container, j, c.now.Add(j.runs)}
	at := sort.Search(len(c.running), func(i int) bool { return c.running[i].ends > p.ends })
	c.running = slices.Insert(c.running, at, p)
	if c.watch != nil {
		c.watch(j, d)
	}
}

// parts returns each stream's part of what all have held, and begins to count afresh.
func (c *endless) parts() (parts []float64) {
	var all int64
	for _, s := range c.streams {
		all += s.held
	}
	for _, s := range c.streams {
		parts = append(parts, float64(s.held)/float64(all))
		s.held = 0
	}
	return parts
}
