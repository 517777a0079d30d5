// Package demo runs the real service with a simulated cluster and tenants who
// compete for it, shows their queues in a live table, and leaves nothing behind.
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/archive"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/kafka"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/router/api"
	"example.com/allot/internal/service"
	"example.com/allot/internal/sim/fleet"
	"example.com/allot/schemas"
)

const (
	anyPort = "127.0.0.1:0"
	// maxBytes keeps a demo that is left running from filling the temporary folder, which is often memory.
	maxBytes = 128 << 20
)

// Options says where a demo runs, and for how long.
type Options struct {
	// Kafka lists brokers. With none, one is embedded.
	Kafka []string
	// HTTP is the address of the page, or empty for none. With
	// MoveHTTP, a free port stands in if that one is taken.
	HTTP     string
	MoveHTTP bool
	// Cells, unless it is 0, divides the nodes among so many schedulers behind a router. It is MaxCells at most.
	Cells int
	// Duration is 0 to run until the context ends.
	Duration time.Duration
	// Out gets the table. Log gets warnings, unless Out is a terminal: they are then part of the table.
	Out, Log io.Writer
}

// Run returns nil when ctx ends, the time is up, or nobody reads Out any more.
func Run(ctx context.Context, options Options) (err error) {
	dir, err := os.MkdirTemp("", "allot-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	screen := newScreen(options.Out, options.Log)
	s := &stage{Options: options, dir: dir, front: connect.Options{
		Kafka: options.Kafka, TopicPrefix: "allot-demo-" + strings.ToLower(rand.Text()[:8]),
		Logger: slog.New(slog.NewTextHandler(screen, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}}
	// Setting up is not interrupted, or a topic could appear after the others were deleted.
	steady := context.WithoutCancel(ctx)
	if len(options.Kafka) > 0 {
		cluster, dialErr := kafka.Dial(ctx, kafka.Options{Brokers: options.Kafka})
		if dialErr != nil {
			return unlessStopped(ctx, dialErr)
		}
		defer cluster.Close()
		defer func() { err = errors.Join(err, s.deleteTopics(steady, cluster)) }()
	}
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.open(steady); err != nil {
		return err
	}

	if options.Duration > 0 {
		// Not a deadline, which would reach the sockets and be logged as an outage.
		var stop context.CancelFunc
		ctx, stop = context.WithCancel(ctx)
		defer stop()
		defer time.AfterFunc(options.Duration, stop).Stop()
	}
	return s.perform(ctx, screen)
}

// stage is what a demo has opened.
type stage struct {
	Options
	dir string
	// front is where the tenants submit, and address is that of its page.
	front   connect.Options
	address string
	// fleet is nil without cells.
	fleet func(context.Context) (*api.Fleet, error)
	// servers end with nil when they are stopped, and workers with their context's error.
	servers, workers []func(context.Context) error
	closers          []func() error
}

func (s *stage) open(ctx context.Context) error {
	if s.Cells > 0 {
		return s.openCells(ctx)
	}
	return s.onAPort(func(address string) error {
		scheduler, err := s.openScheduler(ctx, "", address, workers())
		if err == nil {
			s.front, s.address = scheduler.Broker(), scheduler.HTTPAddress()
		}
		return err
	})
}

// onAPort opens what serves the demo's page.
func (s *stage) onAPort(open func(address string) error) error {
	err := open(s.HTTP)
	if s.MoveHTTP && errors.Is(err, syscall.EADDRINUSE) {
		return open(anyPort)
	}
	return err
}

// openScheduler opens a cell or, with no name, the only scheduler.
func (s *stage) openScheduler(ctx context.Context, cell, address string, nodes fleet.Workers) (*service.Service, error) {
	dir := filepath.Join(s.dir, cell)
	settings := service.Options{
		Broker: s.front, DataDir: filepath.Join(dir, "data"), Listen: anyPort, MaxBytes: maxBytes, HTTP: address, ConfigPath: filepath.Join(dir, "allot.yaml"),
		History: archive.Options{File: filepath.Join(dir, "history.db"), MaxBytes: maxBytes},
	}
	settings.Broker.TopicPrefix = s.prefixOf(cell)
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(settings.ConfigPath, configuration, 0o600)); err != nil {
		return nil, err
	}
	scheduler, err := service.Open(ctx, settings)
	if err != nil {
		return nil, err
	}
	s.servers, s.closers = append(s.servers, scheduler.Run), append(s.closers, scheduler.Close)
	s.workers = append(s.workers, func(ctx context.Context) error { return nodes.Run(ctx, scheduler.Broker()) })
	return scheduler, nil
}

func (s *stage) prefixOf(cell string) string {
	return strings.TrimSuffix(s.front.TopicPrefix+"-"+cell, "-")
}

func (s *stage) close() (err error) {
	for _, closeOne := range slices.Backward(s.closers) {
		err = errors.Join(err, closeOne())
	}
	return err
}

func (s *stage) deleteTopics(ctx context.Context, cluster *kafka.Log) error {
	topics := fleet.TopicNames(s.front.TopicPrefix)
	for _, cell := range cellNames(s.Cells) {
		topics = append(topics, fleet.TopicNames(s.prefixOf(cell))...)
	}
	if err := cluster.DeleteTopics(ctx, topics...); err != nil {
		return fmt.Errorf("the topics %s* may be left on Kafka: %w", s.front.TopicPrefix, err)
	}
	return nil
}

func (s *stage) perform(ctx context.Context, screen *screen) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, run := range s.servers {
		group.Go(func() error { return run(ctx) })
	}
	for _, run := range s.workers {
		group.Go(func() error { return unlessStopped(ctx, run(ctx)) })
	}
	group.Go(func() error {
		s.awaitCells(ctx)
		_, err := submitters().Run(ctx, s.front)
		return unlessStopped(ctx, err)
	})
	group.Go(func() error { return unlessStopped(ctx, s.watch(ctx, screen)) })
	if err := group.Wait(); !errors.Is(err, errNoViewer) {
		return err
	}
	return nil
}

// unlessStopped drops an error that only says that ctx has ended.
func unlessStopped(ctx context.Context, err error) error {
	if errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

// watch shows the table until ctx ends. If its viewer pauses for longer than records are kept, it skips ahead.
func (s *stage) watch(ctx context.Context, screen *screen) error {
	defer screen.close()
	table := newTable(s.front, s.address)
	subscription := consumers.Subscription{Topics: []schemas.Topic{schemas.TopicResults, schemas.TopicMetrics}}
	for ; ; subscription.FromEnd = true {
		consumer, err := consumers.Dial(ctx, s.front, subscription)
		if err != nil {
			return err
		}
		err = s.follow(ctx, consumer, table, screen)
		consumer.Close()
		if !errors.Is(err, consumers.ErrDeleted) {
			return err
		}
	}
}

// follow draws the table whenever a new set of rollups is whole.
func (s *stage) follow(ctx context.Context, consumer *consumers.Consumer, table *table, screen *screen) error {
	for {
		records, err := consumer.Poll(ctx)
		if err != nil {
			return err
		}
		for i := range records {
			if err := table.take(&records[i]); err != nil {
				return err
			}
		}
		at, whole := table.whole()
		if !whole {
			continue
		}
		if err := screen.show(at, func() []string { return s.lines(ctx, table) }); err != nil {
			return err
		}
	}
}

// lines shows the cells as they last were, if the router does not answer.
func (s *stage) lines(ctx context.Context, table *table) []string {
	if s.fleet != nil {
		if found, err := s.fleet(ctx); err == nil {
			table.cells = found.Cells
		}
	}
	return table.lines()
}
