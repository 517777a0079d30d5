package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/allot/internal/archive/feed"
	"example.com/allot/internal/archive/pace"
	"example.com/allot/internal/archive/store"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

const (
	// shortestRest lets a trickle of records gather into one transaction.
	shortestRest = 200 * time.Millisecond
	shortestWait = 50 * time.Millisecond
	longestWait  = 5 * time.Second
)

// follower is the state of Run.
type follower struct {
	*Archive
	link connect.Link // without a Log until the broker has answered
	file *file        // nil while none is open
	feed *feed.Feed   // nil after any error, so that reading goes on from what the file holds
	pace *pace.Pace
}

// Run keeps history current until ctx ends. It outlasts every error, and shows it in Status.
func (a *Archive) Run(ctx context.Context) {
	f := &follower{Archive: a, pace: pace.New(ctx.Done())}
	defer f.close()
	wait := shortestWait
	for ctx.Err() == nil {
		err := f.step(ctx)
		if err == nil {
			wait = shortestWait
			retry.Pause(ctx, shortestRest)
			continue
		}
		if ctx.Err() == nil {
			f.recoverFrom(err)
		}
		retry.Pause(ctx, wait)
		wait = min(2*wait, longestWait)
	}
}

// step takes one batch.
func (f *follower) step(ctx context.Context) (err error) {
	defer func() {
		cause := recover()
		if cause != nil {
			f.logger.Error("history panicked", "cause", cause, "stack", string(debug.Stack()))
			f.closeFile()
			err = fmt.Errorf("a fault in allot: %v", cause)
		}
	}()
	err = f.prepare(ctx)
	if err != nil {
		return err
	}
	f.pace.Begin()
	items, err := f.feed.Next(ctx, store.BatchRecords(f.options.MaxBytes))
	if err != nil {
		return err
	}
	fetched := f.now()
	err = f.take(ctx, items)
	if err != nil {
		return err
	}
	f.advance(fetched)
	return f.prune(ctx)
}

// prepare opens whatever is not open, and checks that the file can take more.
func (f *follower) prepare(ctx context.Context) (err error) {
	if f.link.Log == nil {
		f.link, err = connect.Dial(ctx, f.broker)
		if err != nil {
			return err
		}
	}
	if f.file == nil {
		f.file, err = f.openFile(ctx)
		if err != nil {
			return err
		}
		f.logger.Info("keeping history", "file", f.file.path)
		f.update(func(s *state) { *s = state{store: f.file.store, problem: s.problem} })
	}
	err = cmp.Or(f.current().damage, f.file.check())
	if err == nil && f.feed == nil {
		err = f.openFeed(ctx)
	}
	if err != nil {
		return err
	}
	err = f.checkDisk()
	if err != nil {
		// Pruning goes on, so that a lower bound can free the disk.
		return errors.Join(err, f.prune(ctx))
	}
	return nil
}

func (f *follower) openFeed(ctx context.Context) error {
	progress, err := f.file.store.Progress(ctx)
	if err != nil {
		return err
	}
	var place feed.Place
	if len(progress.Place) > 0 && json.Unmarshal(progress.Place, &place) != nil {
		return store.ErrDamaged
	}
	f.update(func(s *state) { s.place = place })
	f.feed, err = feed.Open(ctx, f.link, place, f.now)
	if err == nil {
		f.feed.Pace = f.pace
		f.update(func(s *state) { s.lagRecords = f.feed.Lag() })
	}
	return err
}

func (f *follower) take(ctx context.Context, items []feed.Item) error {
	if len(items) == 0 {
		return nil
	}
	place, err := json.Marshal(f.feed.Place())
	if err != nil {
		return err
	}
	batch := f.file.store.Begin(ctx)
	defer batch.Close()
	batch.Pace = f.pace
	for _, item := range items {
		f.pace.Rest()
		if item.Hole == nil {
			batch.Add(item.Decision)
			continue
		}
		f.logger.Warn("results were deleted before history read them, so it lacks some work", "before", item.Hole.Before)
		batch.AddHole(item.Hole.Before, item.Hole.Affects)
	}
	return batch.Commit(place)
}

// advance tells readers what the file now holds.
func (f *follower) advance(fetched time.Time) {
	problem := f.current().problem
	if problem != nil && !errors.Is(problem, errStarting) {
		f.logger.Info("history goes on")
	}
	place, lag, bytes := f.feed.Place(), f.feed.Lag(), f.file.bytes()
	f.update(func(s *state) {
		s.lagRecords, s.bytes, s.problem = lag, bytes, nil
		s.place, s.link = place, f.link
		if lag == 0 {
			s.emptyAt = fetched
		}
	})
}

// prune deletes more rows than a batch can add, and leaves the rest to later steps, so that reading goes on meanwhile.
func (f *follower) prune(ctx context.Context) error {
	const mostRounds = 128
	before := schemas.Time(f.now().Add(-f.options.Retention).UnixMilli())
	for range mostRounds {
		f.pace.Rest()
		more, err := f.file.store.Prune(ctx, before, f.options.MaxBytes)
		if err != nil || !more {
			return err
		}
	}
	return nil
}

func (f *follower) recoverFrom(err error) {
	f.feed = nil
	switch {
	case errors.Is(err, feed.ErrMoved):
		return
	case errors.Is(err, errReplaced):
		f.closeFile()
	case store.Damaged(err) && f.file != nil:
		f.update(func(s *state) { s.store = nil })
		err = errors.Join(err, f.file.setAside(f.logger, err))
		f.closeFile()
	}
	known := f.current().problem
	if known == nil || errors.Is(known, errStarting) {
		f.logger.Warn("history is held up; scheduling is not affected", "error", err)
	}
	f.update(func(s *state) { s.problem = err })
}

func (f *follower) close() {
	f.closeFile()
	if f.link.Log != nil {
		_ = f.link.Log.Close() // It has only read.
	}
}

func (f *follower) closeFile() {
	if f.file == nil {
		return
	}
	f.update(func(s *state) { s.store = nil })
	err := f.file.close()
	if err != nil {
		f.logger.Warn("cannot close history's file", "error", err)
	}
	f.file, f.feed = nil, nil
}
