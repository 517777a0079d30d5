package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

const (
	nodes, perNode = 1000, 25
	apps, queues   = 100, 20
	// CellVCores is the capacity that Register gives a cell.
	CellVCores = nodes * perNode
)

// Load is submitters whose tasks succeed as soon as a worker reads their allocation.
type Load struct {
	// Tasks are asked for Count to a request. The first fifth only warm up.
	Tasks, Count int
	// Rate, unless 0, sends so many tasks a second whatever comes back. Otherwise Window of them are under way.
	Rate, Window int
	// Unbatched submitters and workers wait for the broker to take each record, one for each partition at a time.
	Unbatched bool
	// Sources, unless 0, divides the apps among the topics of so many sources. It must divide their number.
	Sources int
	// Submitters each make their own appends to the sources' topics. It must be a multiple of Sources.
	Submitters int
	// AppEach gives every request an app of its own.
	AppEach bool
	// Rich requests have tags, meta, a time limit, a label that they require and a payload. Their outcomes have a message, an exit code and a run time.
	Rich bool
}

func (l Load) String() string {
	name := fmt.Sprint("count ", l.Count)
	if l.Rich {
		name += " rich"
	}
	if l.Rate > 0 {
		name += " steady"
	}
	return name
}

// Figure is what a Load measured. P99 is from when a request was due to be sent until its allocation was read, and needs a Rate.
type Figure struct {
	PerSecond float64
	P99       time.Duration
}

type run struct {
	Load
	link   connect.Link
	window *semaphore.Weighted
	began  time.Time
	// allocated counts over all the cells.
	allocated atomic.Int64
}

// Run plays the load against whatever serves the link's topics, which must be new.
func (l Load) Run(ctx context.Context, link connect.Link) (Figure, error) {
	if err := Register(ctx, link); err != nil {
		return Figure{}, err
	}
	return l.RunThrough(ctx, link, link)
}

// RunThrough submits to front and reads the results there, with workers in each of the cells, whose nodes are registered.
func (l Load) RunThrough(ctx context.Context, front connect.Link, cells ...connect.Link) (figure Figure, _ error) {
	r := l.begin(front)
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return r.submit(ctx) })
	waitsByCell := make([][]time.Duration, len(cells))
	for i, cell := range cells {
		parts.Go(func() (err error) {
			waitsByCell[i], err = r.work(ctx, cell)
			return err
		})
	}
	parts.Go(func() (err error) {
		figure.PerSecond, err = r.watch(ctx)
		return err
	})
	err := parts.Wait()
	waits := slices.Concat(waitsByCell...)
	slices.Sort(waits)
	if len(waits) > 0 {
		figure.P99 = waits[len(waits)*99/100]
	}
	return figure, err
}

// Submit only sends the requests, all at once.
func (l Load) Submit(ctx context.Context, link connect.Link) error {
	l.Window = l.Tasks
	return l.begin(link).submit(ctx)
}

func (l Load) begin(link connect.Link) *run {
	return &run{Load: l, link: link, window: semaphore.NewWeighted(int64(l.Window)), began: time.Now()}
}

// Register sends the first heartbeat of each of a cell's nodes.
func Register(ctx context.Context, link connect.Link) error {
	out, err := newOutlet(ctx, link, schemas.TopicHeartbeats)
	if err != nil {
		return err
	}
	for n := range nodes {
		out.heartbeat(n)
	}
	return out.write(ctx, fullBatch)
}

func (o *outlet) heartbeat(n int) {
	name := fmt.Append(nil, "n", n)
	o.put(`{"type":"heartbeat","node":"`, name).putNumber(`","capacity":{"memory_mb":`, 1024*perNode).putNumber(`,"vcores":`, perNode).
		end(`},"labels":{"os":"linux"}}`, name)
}

func (r *run) batch() int {
	if r.Unbatched {
		return 1
	}
	return fullBatch
}

func (r *run) dueAt(request int) time.Time {
	return r.began.Add(time.Duration(request*r.Count) * time.Second / time.Duration(r.Rate))
}

// mayGo reports whether a request is due, and with wait first waits for that.
func (r *run) mayGo(ctx context.Context, request int, wait bool) bool {
	switch {
	case r.Rate > 0 && wait:
		retry.Pause(ctx, time.Until(r.dueAt(request)))
		return true
	case r.Rate > 0:
		return !time.Now().Before(r.dueAt(request))
	case wait:
		return r.window.Acquire(ctx, int64(r.Count)) == nil
	}
	return r.window.TryAcquire(int64(r.Count))
}

func (r *run) submit(ctx context.Context) error {
	topics, err := r.newInlets(ctx, r.link)
	var keys [queues][]byte
	for q := range keys {
		keys[q] = fmt.Append(nil, "q", q)
	}
	for request := 0; request < r.Tasks/r.Count && err == nil; {
		for first := request; request < r.Tasks/r.Count && r.mayGo(ctx, request, request == first); request++ {
			queue, out := keys[request%apps%queues], topics[request%len(topics)]
			app := request % apps
			if r.AppEach {
				app = request
			}
			out.putNumber(`{"type":"request","app":"app`, app).putNumber(`","id":"`, request).put(`","user":"ana","queue":"`, queue).
				putNumber(`","count":`, r.Count).put(`,"resources":{"memory_mb":1024,"vcores":1}`, nil)
			if r.Rich {
				out.enrich(app, request)
			}
			out.end(`}`, queue)
		}
		err = errors.Join(ctx.Err(), topics.write(ctx, r.batch()))
	}
	return err
}

// enrich adds to a request. Its meta and payload are its own, and its tags are its app's.
func (o *outlet) enrich(app, request int) {
	o.putNumber(`,"tags":{"team":"search","project":"index-`, app).putNumber(`"},"meta":{"correlation_id":"7f3c9a1e-52b4-4d08-a6f1-`, 1e11+request).
		put(`"},"max_run_seconds":3600,"require":{"os":["linux"]}`, nil).
		putNumber(`,"payload":{"command":["python","index.py","--shard","`, request).put(`"],"env":{"LOG_LEVEL":"info"}}`, nil)
}

// work goes on reading while its outcomes are written. With a Rate it returns how long each task waited.
func (r *run) work(ctx context.Context, cell connect.Link) (waits []time.Duration, _ error) {
	in, err := newReader(ctx, cell, schemas.TopicDecisions)
	if err != nil {
		return nil, err
	}
	out, err := newOutlet(ctx, cell, schemas.TopicOutcomes)
	writes, ctx := errgroup.WithContext(ctx)
	if r.Unbatched {
		writes.SetLimit(1)
	}
	for int(r.allocated.Load()) < r.Tasks && err == nil {
		var now time.Time
		err = in.each(ctx, func(decision []byte) {
			if !bytes.HasPrefix(decision, []byte(`{"type":"allocate"`)) {
				return
			}
			allocated := int(r.allocated.Add(1))
			if r.Rate > 0 && allocated > r.Tasks/5 {
				if now.IsZero() {
					now = time.Now()
				}
				waits = append(waits, now.Sub(r.dueAt(number(after(decision, `"request":"`)))))
			}
			out.put(`{"type":"outcome","container":"`, after(decision, `"container":"`)).put(`","status":"succeeded"`, nil)
			if r.Rich {
				out.putNumber(`,"message":"indexed `, allocated).put(` documents\nwrote \"part-0\"","exit_code":0,"run_ms":1`, nil)
			}
			out.end(`}`, after(decision, `"node":"`))
		})
		full := out
		writes.Go(func() error { return full.write(ctx, r.batch()) })
		out = out.blank()
	}
	return waits, errors.Join(err, writes.Wait())
}

// watch returns the rate at which tasks end.
func (r *run) watch(ctx context.Context) (perSecond float64, _ error) {
	in, err := newReader(ctx, r.link, schemas.TopicResults)
	var warm time.Time
	var ended, succeeded, endedWhenWarm int
	for ended < r.Tasks && err == nil {
		before := ended
		err = in.each(ctx, func(result []byte) {
			if bytes.HasPrefix(result, []byte(`{"type":"end"`)) {
				ended++
				if string(after(result, `"status":"`)) == "succeeded" {
					succeeded++
				}
			}
		})
		if r.Rate == 0 {
			r.window.Release(int64(ended - before))
		}
		if warm.IsZero() && ended >= r.Tasks/5 {
			warm, endedWhenWarm = time.Now(), ended
		}
	}
	if err == nil && succeeded != r.Tasks {
		err = fmt.Errorf("%d of %d tasks succeeded", succeeded, r.Tasks)
	}
	return float64(ended-endedWhenWarm) / time.Since(warm).Seconds(), err
}

// Heartbeats has so many nodes report once each, evenly over period.
func Heartbeats(ctx context.Context, link connect.Link, count int, period time.Duration) error {
	const batches = 1000
	out, err := newOutlet(ctx, link, schemas.TopicHeartbeats)
	began := time.Now()
	for batch := 0; batch < batches && err == nil; batch++ {
		for n := batch * count / batches; n < (batch+1)*count/batches; n++ {
			out.heartbeat(n)
		}
		err = out.write(ctx, fullBatch)
		retry.Pause(ctx, time.Until(began.Add(period*time.Duration(batch+1)/batches)))
	}
	return err
}
