package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// served is a service on its embedded broker, with one client.
type served struct {
	*testing.T
	ctx     context.Context
	options Options
	service *Service
	stop    func()
	link    connect.Link
	// sent counts the requests that the broker has acknowledged.
	sent int
}

// launch runs a service until the test ends. It has no client yet, and may not be ready.
func launch(t *testing.T, options Options) *served {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	options.Listen, options.HTTP = "127.0.0.1:0", "127.0.0.1:0"
	options.Broker.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	s := &served{T: t, ctx: ctx, options: options}
	s.start()
	t.Cleanup(func() { s.stop() })
	return s
}

func serve(t *testing.T, options Options) *served {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	options.SaveToken = true
	s := launch(t, options)
	s.options.Listen = strings.TrimPrefix(s.service.Broker().NATS, "nats://")
	s.link = brokertest.Dial(t, connect.Options{NATS: s.options.Listen})
	s.awaitAnswer("/readyz", "200 ok")
	return s
}

func (s *served) start() {
	service := must.Value(Open(s.ctx, s.options))
	running, cancel := context.WithCancel(s.ctx)
	ended := make(chan error, 1)
	go func() { ended <- service.Run(running) }()
	s.service, s.stop = service, func() {
		cancel()
		if err := errors.Join(<-ended, service.Close()); err != nil {
			s.Error(err)
		}
	}
}

func (s *served) await(what string, check func() (got string, done bool)) {
	s.Helper()
	for got, done := check(); !done; got, done = check() {
		if retry.Pause(s.ctx, 20*time.Millisecond); s.ctx.Err() != nil {
			s.Fatalf("got %q, want %s", got, what)
		}
	}
}

// answer returns the status and the body of a GET.
func (s *served) answer(path string) string {
	s.Helper()
	response, err := http.Get("http://" + s.service.HTTPAddress() + path)
	must.OK(s, err)
	defer response.Body.Close()
	return fmt.Sprintf("%d %s", response.StatusCode, must.Value(io.ReadAll(response.Body)))
}

func (s *served) awaitAnswer(path, want string) {
	s.Helper()
	s.await(want, func() (string, bool) {
		got := s.answer(path)
		return got, strings.HasPrefix(got, want)
	})
}

// namesFullDisk reports whether both probes fail, and name the disk.
func (s *served) namesFullDisk() (got string, done bool) {
	cause := "the disk of the data folder " + s.options.DataDir + " is full"
	health, readiness := s.answer("/healthz"), s.answer("/readyz")
	return health + readiness, strings.HasPrefix(health, "503 not healthy: "+cause) && strings.HasPrefix(readiness, "503 not ready: "+cause)
}

func (s *served) awaitFullDisk() {
	s.Helper()
	s.await("probes that name the full disk", s.namesFullDisk)
}

// request makes one attempt to write some requests, for apps that are numbered on from those acknowledged.
func (s *served) request(count int) error {
	records := make([]broker.Record, count)
	for i := range records {
		records[i].Value = fmt.Appendf(nil, `{"type":"request","app":"a%d","id":"r","user":"ana","resources":{"vcores":1}}`, s.sent+i)
	}
	_, err := s.link.Log.Append(s.ctx, broker.Partition{Topic: s.link.Name(schemas.TopicRequests)}, records)
	if err == nil {
		s.sent += count
	}
	return err
}

// awaitRecovery checks that a new request is accepted, and with it every one that was acknowledged before.
func (s *served) awaitRecovery() {
	s.Helper()
	s.awaitAnswer("/healthz", "200 ok")
	s.awaitAnswer("/readyz", "200 ok")
	s.await("a write", func() (string, bool) {
		err := s.request(1)
		return fmt.Sprint(err), err == nil
	})
	missing := map[string]bool{}
	for i := range s.sent {
		missing[fmt.Sprint("a", i)] = true
	}
	results := must.Value(consumers.New(s.ctx, s.link, consumers.Subscription{Topics: []schemas.Topic{schemas.TopicResults}}))
	for record, err := range results.Records(s.ctx) {
		if err != nil {
			s.Fatalf("%d of %d requests have no accept: %v", len(missing), s.sent, err)
		}
		if accept, ok := record.Decision.(*schemas.Accept); ok {
			delete(missing, accept.App)
		}
		if len(missing) == 0 {
			return
		}
	}
}

func TestAFullDiskIsNamedAndClearsByItself(t *testing.T) {
	var free atomic.Uint64
	free.Store(1 << 30)
	s := serve(t, Options{DataDir: t.TempDir(), diskSpace: func(string) (uint64, uint64, error) { return free.Load(), 2 << 30, nil }})
	if err := s.request(50); err != nil {
		t.Fatal(err)
	}
	free.Store(1 << 20)
	s.awaitFullDisk()
	if err := s.request(1); !errors.Is(err, broker.ErrFull) {
		t.Errorf("a write gives %v", err)
	}
	free.Store(1 << 30)
	s.awaitRecovery()

	// An orchestrator restarts what is not healthy.
	s.stop()
	free.Store(1 << 20)
	s.start()
	s.awaitFullDisk()
	free.Store(1 << 30)
	s.awaitRecovery()
}

func TestRetentionDeletesEventsOnceTheyAreRead(t *testing.T) {
	s := serve(t, Options{DataDir: t.TempDir(), Retention: time.Second})
	heartbeat := &schemas.Heartbeat{Node: "n1", Capacity: schemas.Resources{"vcores": 1}}
	if err := errors.Join(producers.New(s.link).Send(s.ctx, heartbeat), s.request(3)); err != nil {
		t.Fatal(err)
	}
	for _, topic := range []schemas.Topic{schemas.TopicRequests, schemas.TopicHeartbeats, schemas.TopicResults, schemas.TopicDecisions} {
		s.await("an emptied "+string(topic), func() (string, bool) {
			held := must.Value(s.link.Offsets(s.ctx, topic))[0]
			return fmt.Sprint(held), held.End > 0 && held.Start == held.End
		})
	}
	s.stop()
	s.start()
	s.await("the lead, with no repair", func() (string, bool) { return "", s.service.engine.Leading() })
}
