package fleet

import (
	"container/heap"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/schemas"
)

// Workers simulates nodes. Each runs a container for the time in its payload.
type Workers struct {
	// Nodes has each node's heartbeat. Decisions for other nodes are passed over.
	Nodes []*schemas.Heartbeat
	// HeartbeatEvery is in real time, as allot's timeouts are.
	HeartbeatEvery time.Duration
	// ReportEvery, unless it is 0, holds outcomes back until a multiple of it, and so sends them together.
	ReportEvery time.Duration
	Speedup     Speedup
	// Fails, unless it is nil, picks the containers that end as failed.
	Fails func(*schemas.Allocate) bool
}

// Run works until ctx ends, and then returns ctx's error.
func (w Workers) Run(ctx context.Context, options consumers.Options) error {
	if w.HeartbeatEvery <= 0 {
		return errors.New("the time between heartbeats must be above 0")
	}
	if err := w.Speedup.check(); err != nil {
		return err
	}
	return play(ctx, options, schemas.TopicDecisions, newCluster(w))
}

// cluster is the role of all the nodes together.
type cluster struct {
	Workers
	// running has, by node and container, the status with which that will end.
	running map[string]map[string]schemas.Status
	endings endings
	beatAt  time.Duration
}

func newCluster(w Workers) *cluster {
	c := &cluster{Workers: w, running: map[string]map[string]schemas.Status{}}
	for _, node := range w.Nodes {
		c.running[node.Node] = map[string]schemas.Status{}
	}
	return c
}

func (c *cluster) finished() bool { return false }

func (c *cluster) take(now time.Duration, decision schemas.Decision) (schemas.Event, error) {
	switch d := decision.(type) {
	case *schemas.Allocate:
		return nil, c.launch(now, d)
	case *schemas.Stop:
		// One that has just ended by itself has sent its outcome already.
		if _, runs := c.running[d.Node][d.Container]; runs {
			delete(c.running[d.Node], d.Container)
			return &schemas.Outcome{Container: d.Container, Status: schemas.StatusKilled}, nil
		}
	case *schemas.Lost:
		delete(c.running[d.Node], d.Container)
	}
	return nil, nil
}

func (c *cluster) launch(now time.Duration, allocate *schemas.Allocate) error {
	containers, ours := c.running[allocate.Node]
	if !ours {
		return nil
	}
	runTime, err := workload.RunTime(allocate)
	if err != nil {
		return err
	}
	containers[allocate.Container] = schemas.StatusSucceeded
	if c.Fails != nil && c.Fails(allocate) {
		containers[allocate.Container] = schemas.StatusFailed
	}
	at := now + c.Speedup.Real(runTime)
	if c.ReportEvery > 0 {
		at = (at + c.ReportEvery - 1).Truncate(c.ReportEvery)
	}
	heap.Push(&c.endings, ending{at, allocate.Node, allocate.Container})
	return nil
}

func (c *cluster) advance(now time.Duration) (events []schemas.Event, next time.Duration) {
	for len(c.endings) > 0 && c.endings[0].at <= now {
		end := heap.Pop(&c.endings).(ending)
		if status, runs := c.running[end.node][end.container]; runs {
			delete(c.running[end.node], end.container)
			events = append(events, &schemas.Outcome{Container: end.container, Status: status})
		}
	}
	if c.beatAt <= now {
		c.beatAt = now + c.HeartbeatEvery
		for _, node := range c.Nodes {
			beat, containers := *node, c.running[node.Node]
			// An empty list says that nothing runs, and a nil one says nothing.
			beat.Running = slices.AppendSeq(make([]string, 0, len(containers)), maps.Keys(containers))
			events = append(events, &beat)
		}
	}
	if len(c.endings) > 0 {
		return events, min(c.beatAt, c.endings[0].at)
	}
	return events, c.beatAt
}

// ending is when a container ends, unless it was stopped or lost before.
type ending struct {
	at              time.Duration
	node, container string
}

// endings is a heap with the earliest first.
type endings []ending

func (e endings) Len() int           { return len(e) }
func (e endings) Less(i, j int) bool { return e[i].at < e[j].at }
func (e endings) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *endings) Push(end any)      { *e = append(*e, end.(ending)) }

func (e *endings) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
