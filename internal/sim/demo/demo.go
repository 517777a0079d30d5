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
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/archive"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/kafka"
	"example.com/allot/internal/client/consumers"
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
	settings := service.Options{
		Broker: connect.Options{
			Kafka: options.Kafka, TopicPrefix: "allot-demo-" + strings.ToLower(rand.Text()[:8]),
			Logger: slog.New(slog.NewTextHandler(screen, &slog.HandlerOptions{Level: slog.LevelWarn})),
		},
		DataDir: filepath.Join(dir, "data"), Listen: anyPort, MaxBytes: maxBytes, HTTP: options.HTTP, ConfigPath: filepath.Join(dir, "allot.yaml"),
		History: archive.Options{File: filepath.Join(dir, "history.db"), MaxBytes: maxBytes},
	}
	if err := os.WriteFile(settings.ConfigPath, configuration, 0o600); err != nil {
		return err
	}
	// Setting up is not interrupted, or a topic could appear after the others were deleted.
	steady := context.WithoutCancel(ctx)
	if len(options.Kafka) > 0 {
		cluster, dialErr := kafka.Dial(ctx, kafka.Options{Brokers: options.Kafka})
		if dialErr != nil {
			return unlessStopped(ctx, dialErr)
		}
		defer cluster.Close()
		defer func() { err = errors.Join(err, deleteTopics(steady, cluster, settings.Broker.TopicPrefix)) }()
	}
	s, err := service.Open(steady, settings)
	if options.MoveHTTP && errors.Is(err, syscall.EADDRINUSE) {
		settings.HTTP = anyPort
		s, err = service.Open(steady, settings)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()

	if options.Duration > 0 {
		// Not a deadline, which would reach the sockets and be logged as an outage.
		var stop context.CancelFunc
		ctx, stop = context.WithCancel(ctx)
		defer stop()
		defer time.AfterFunc(options.Duration, stop).Stop()
	}
	return perform(ctx, s, screen)
}

func deleteTopics(ctx context.Context, cluster *kafka.Log, prefix string) error {
	if err := cluster.DeleteTopics(ctx, fleet.TopicNames(prefix)...); err != nil {
		return fmt.Errorf("the topics %s.* may be left on Kafka: %w", prefix, err)
	}
	return nil
}

func perform(ctx context.Context, s *service.Service, screen *screen) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.Run(ctx) })
	group.Go(func() error {
		_, err := fleet.Run(ctx, s.Broker(), workers(), submitters())
		return unlessStopped(ctx, err)
	})
	group.Go(func() error { return unlessStopped(ctx, watch(ctx, s, screen)) })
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
func watch(ctx context.Context, s *service.Service, screen *screen) error {
	defer screen.close()
	table := newTable(s.Broker(), s.HTTPAddress())
	subscription := consumers.Subscription{Topics: []schemas.Topic{schemas.TopicResults, schemas.TopicMetrics}}
	for ; ; subscription.FromEnd = true {
		consumer, err := consumers.Dial(ctx, s.Broker(), subscription)
		if err != nil {
			return err
		}
		err = follow(ctx, consumer, table, screen)
		consumer.Close()
		if !errors.Is(err, consumers.ErrDeleted) {
			return err
		}
	}
}

// follow draws the table whenever a new set of rollups is whole.
func follow(ctx context.Context, consumer *consumers.Consumer, table *table, screen *screen) error {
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
		if at, whole := table.whole(); whole {
			if err := screen.show(at, table.lines); err != nil {
				return err
			}
		}
	}
}
