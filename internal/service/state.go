package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/statefile"
	"example.com/allot/schemas"
)

// outagePatience is how long a save or a restore waits for a broker that has gone away. Either can be run again.
const outagePatience = 15 * time.Second

// Save writes the state of the cluster that options name to a file. With a DataDir it opens that folder,
// and otherwise it dials the broker, which by default is a running service's own.
func Save(ctx context.Context, options Options, path string, final bool) (_ *engine.Saved, err error) {
	if err := statefile.CheckWritable(path); err != nil {
		return nil, err
	}
	s := newService(options)
	defer func() { err = errors.Join(err, s.Close()) }()
	if options.DataDir != "" {
		if _, err := os.Stat(filepath.Join(options.DataDir, server.JetStreamStoreDir)); err != nil {
			return nil, fmt.Errorf("the embedded broker has no data here: %w", err)
		}
		if err := s.embed(); err != nil {
			return nil, err
		}
	}
	settings := s.engineOptions()
	if err := s.dial(ctx, &settings); err != nil {
		return nil, err
	}
	ctx, stop := untilOutage(ctx, settings.Link.Retries)
	defer stop()
	saved, err := engine.Save(ctx, settings, final)
	if err != nil {
		return nil, err
	}
	err = statefile.Write(path, &saved.State)
	if err != nil && final {
		return nil, fmt.Errorf("%w\n%w", err, engine.ErrStopped)
	}
	return saved, err
}

// Restore is engine's Restore on the broker that options name.
func Restore(ctx context.Context, options Options, state *statefile.State, stale bool) (seq uint64, err error) {
	s := newService(options)
	defer func() { err = errors.Join(err, s.Close()) }()
	settings := s.engineOptions()
	backup, err := engine.OpenBackup(settings, state)
	if err != nil {
		return 0, err
	}
	defer backup.Close()
	if err := s.connect(ctx, &settings); err != nil {
		return 0, err
	}
	if s.embedded != nil {
		// The keeper marks a folder as new only while that has no topics.
		if err := s.openKeeper(ctx, settings.Link); err != nil {
			return 0, err
		}
	}
	ctx, stop := untilOutage(ctx, settings.Link.Retries)
	defer stop()
	return backup.Restore(ctx, settings.Link, stale)
}

// Repair is engine.Repair on the broker that options name.
func Repair(ctx context.Context, options Options, dryRun bool) (findings []string, err error) {
	if options.Embeds() {
		if _, err := os.Stat(options.DataDir); err != nil {
			return nil, fmt.Errorf("the embedded broker has no data here: %w", err)
		}
	}
	s := newService(options)
	defer func() { err = errors.Join(err, s.Close()) }()
	settings := s.engineOptions()
	if err := s.connect(ctx, &settings); err != nil {
		return nil, err
	}
	return engine.Repair(ctx, settings, dryRun)
}

// untilOutage returns a context that ends once an outage has lasted outagePatience.
func untilOutage(ctx context.Context, retries *retry.Monitor) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for workedAt := time.Now(); ctx.Err() == nil && time.Since(workedAt) < outagePatience; retry.Pause(ctx, time.Second) {
			if retries.Outage() == nil {
				workedAt = time.Now()
			}
		}
	}()
	return ctx, cancel
}

// explainRefusal puts the journal's seal in place of a refusal of the topics, which a final save has closed on NATS.
func explainRefusal(ctx context.Context, link connect.Link, refusal error) error {
	if !errors.Is(refusal, broker.ErrRefused) {
		return refusal
	}
	err := journal.CheckSeal(ctx, link.Log, link.Name(schemas.TopicJournal), link.Retries)
	if errors.Is(err, journal.ErrSealed) {
		return journal.ErrSealed
	}
	return refusal
}

// runEngine keeps the embedded broker up after a final save has stopped the engine, since the save has yet to read from it.
func (s *Service) runEngine(ctx context.Context, stopKeeper func()) error {
	err := s.engine.Run(ctx)
	if s.embedded == nil || !errors.Is(err, journal.ErrSealed) || s.engine.Committed() == nil {
		return err
	}
	stopKeeper()
	s.sealed.Store(true)
	s.logger.Error(journal.ErrSealed.Error() + ". The embedded broker can still be read, until this process is stopped")
	<-ctx.Done()
	return nil
}

// checkSeal says why a service that decides nothing more is not ready.
func (s *Service) checkSeal() error {
	if s.sealed.Load() {
		return journal.ErrSealed
	}
	return nil
}
