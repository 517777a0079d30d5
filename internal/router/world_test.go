package router_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/router"
	"example.com/allot/internal/router/cells"
	"example.com/allot/internal/router/routing"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// world is a front and some real cells, on one broker in memory and in virtual time.
type world struct {
	*testing.T
	log     *brokertest.Memory
	reloads chan cells.File

	mu     sync.Mutex
	logged strings.Builder
	// unwritable has the error of the router's appends to a cell's topic.
	unwritable map[string]error
	// beforeForward, unless it is nil, runs once, just before the next append to eu.requests.
	beforeForward func()
}

func inVirtualTime(t *testing.T, test func(*world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, log: brokertest.NewMemory(), reloads: make(chan cells.File), unwritable: map[string]error{}}
		must.OK(w, w.log.EnsureTopics(t.Context(), router.Topics(w.link("front"), 1)...))
		test(w)
	})
}

func elapse(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func (w *world) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.logged.Write(line)
}

func (w *world) wantLogged(text string) {
	w.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !strings.Contains(w.logged.String(), text) {
		w.Errorf("the log lacks %q:\n%s", text, &w.logged)
	}
}

func (w *world) link(prefix string) connect.Link {
	return connect.Link{Log: w.log, Trimmer: w.log, Prefix: prefix, Retries: retry.NewMonitor(nil)}
}

// background runs until the test ends, or until stop is called.
func (w *world) background(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(w.Context())
	ended := make(chan error)
	go func() { ended <- run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			w.Error(err)
		}
	})
	w.Cleanup(stop)
	return stop
}

// startCell runs a cell with one node, and a configuration in JSON.
func (w *world) startCell(name, config string) (stop func()) {
	link := w.link(name)
	must.OK(w, w.log.EnsureTopics(w.Context(), append(link.Topics(1), link.OutputTopic(1))...))
	parsed, err := schemas.DecodeConfig([]byte(config))
	must.OK(w, err)
	file := &engine.ConfigFile{Hash: config, Config: parsed}
	w.background(func(ctx context.Context) error {
		for ; ctx.Err() == nil; retry.Pause(ctx, 5*time.Second) {
			w.log.Change(func() {
				w.log.Put(name+".heartbeats", &schemas.Heartbeat{Node: name + "-1", Capacity: schemas.Resources{schemas.VCores: 100}})
			})
		}
		return nil
	})
	return w.background(engine.New(engine.Options{Link: link, Logger: slog.New(slog.DiscardHandler), Shards: 1, ConfigFile: file}).Run)
}

// faulty is a broker that fails the appends to some topics.
type faulty struct {
	broker.Log
	w *world
}

func (f faulty) Append(ctx context.Context, to broker.Partition, records []broker.Record) (int64, error) {
	f.w.mu.Lock()
	err := f.w.unwritable[to.Topic]
	if before := f.w.beforeForward; before != nil && to.Topic == "eu.requests" {
		f.w.beforeForward = nil
		before()
	}
	f.w.mu.Unlock()
	if err != nil {
		return 0, err
	}
	return f.Log.Append(ctx, to, records)
}

func (w *world) failForwardsToEU(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unwritable["eu.requests"] = err
}

// fileOf has cells whose prefixes are their names.
func fileOf(names ...string) (file cells.File) {
	for _, name := range names {
		file.Cells = append(file.Cells, cells.Cell{Name: name, TopicPrefix: name})
	}
	return file
}

// options dial every cell but the one called hung.
func (w *world) options(file cells.File) router.Options {
	return router.Options{
		Link: w.link("front"), Logger: slog.New(slog.NewTextHandler(w, nil)), File: file, Reloads: w.reloads,
		Dial: func(ctx context.Context, c cells.Cell) (connect.Link, error) {
			if c.Name == "hung" {
				<-ctx.Done()
				return connect.Link{}, errors.New("timed out")
			}
			link := w.link(c.TopicPrefix)
			link.Log = faulty{w.log, w}
			return link, nil
		},
	}
}

// startRouter returns once the router has heard from the cells.
func (w *world) startRouter(options router.Options) (p *router.Process, stop func()) {
	p = router.New(options)
	stop = w.background(p.Run)
	elapse(25 * time.Second)
	return p, stop
}

func request(app string, only ...string) *schemas.Request {
	return &schemas.Request{App: app, ID: "r", User: "ana", Count: 1, Resources: schemas.Resources{schemas.VCores: 1}, Cells: only}
}

// send gives the events a moment to have their effects.
func (w *world) send(events ...schemas.Event) {
	must.OK(w, producers.New(w.link("front")).Send(w.Context(), events...))
	elapse(time.Second)
}

func (w *world) values(topic string) (values []string) {
	w.log.Change(func() {
		for _, record := range w.log.Records[topic] {
			values = append(values, string(record.Value))
		}
	})
	return values
}

// wantResults compares all of a topic's results, each as its seq, type, app and cell.
func (w *world) wantResults(topic string, want ...string) {
	w.Helper()
	var got []string
	for _, value := range w.values(topic) {
		d, err := schemas.DecodeDecision([]byte(value))
		must.OK(w, err)
		got = append(got, fmt.Sprintf("%d %s %s %s", d.Head().Seq, d.Type(), schemas.AppOf(d).Name, schemas.ViaOf(d).Cell))
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		w.Errorf("%s has %q, want %q", topic, got, want)
	}
}

// wantOnly checks that a topic has one record, with all of some texts.
func (w *world) wantOnly(topic string, texts ...string) {
	w.Helper()
	values := w.values(topic)
	if len(values) != 1 {
		w.Fatalf("%s has %q, want one record", topic, values)
	}
	for _, text := range texts {
		if !strings.Contains(values[0], text) {
			w.Errorf("%s has %s, which lacks %s", topic, values[0], text)
		}
	}
}

func (w *world) wantCells(p *router.Process, want string) {
	w.Helper()
	var got []string
	must.OK(w, p.Inspect(w.Context(), func(core *routing.Router) {
		for _, c := range core.Cells() {
			got = append(got, c.Name+" "+string(c.State))
		}
	}))
	if strings.Join(got, ", ") != want {
		w.Errorf("the cells are %q, want %s", got, want)
	}
}
