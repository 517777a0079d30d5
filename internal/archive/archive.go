// Package archive keeps the history of apps, requests and containers. It follows what allot publishes into
// a file of its own, and says how far behind it is. Nothing that goes wrong here stops or holds up the scheduler.
package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"example.com/allot/internal/archive/feed"
	"example.com/allot/internal/archive/store"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

const (
	// DefaultRetention is how long work is kept after it has ended.
	DefaultRetention = 90 * 24 * time.Hour
	// DefaultMaxBytes bounds the file.
	DefaultMaxBytes = 4 << 30
	// MinMaxBytes leaves room for a batch above the size at which pruning begins.
	MinMaxBytes = 32 << 20
	// staleAfter is how long the broker's word that there is nothing more to read holds good.
	staleAfter = 3 * time.Second
)

// ErrUnavailable is from a Read while there is no file to read.
var ErrUnavailable = errors.New("history is not available")

// Options says where history is kept, and how much of it.
type Options struct {
	// File is empty for one in the user's state folder, named after the cluster.
	File string
	// Retention and MaxBytes each have a default if 0.
	Retention time.Duration
	MaxBytes  int64
}

// Archive is safe for concurrent use.
type Archive struct {
	options   Options
	broker    connect.Options
	logger    *slog.Logger
	now       func() time.Time
	diskSpace func(dir string) (free, total uint64, err error)

	mu    sync.Mutex
	state state
}

// state is what Run tells readers.
type state struct {
	store *store.Store // nil while no file is open
	// emptyAt is when there was last nothing to take.
	emptyAt    time.Time
	lagRecords int64
	bytes      int64
	problem    error
	// place is how far the file reaches in the topics of link.
	place feed.Place
	link  connect.Link
	// damage is what a reader found, for Run to act on.
	damage error
}

// New touches neither the disk nor the broker, so it cannot fail.
func New(broker connect.Options, options Options) *Archive {
	logger := cmp.Or(broker.Logger, slog.New(slog.DiscardHandler))
	// With a connection and a quota of its own, a rebuild does not hold up the scheduler's reads.
	broker.ClientID, broker.NodeNATS, broker.Logger = "allot-history", "", nil
	if len(broker.Kafka) > 0 {
		broker.Credentials.Token, broker.Renewal.Token = "", nil
	}
	options.Retention = cmp.Or(options.Retention, DefaultRetention)
	options.MaxBytes = cmp.Or(options.MaxBytes, DefaultMaxBytes)
	return &Archive{
		options: options, broker: broker, logger: logger, now: time.Now, diskSpace: statDisk,
		state: state{problem: errStarting},
	}
}

var errStarting = errors.New("it is starting")

func (a *Archive) update(change func(*state)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.state)
}

func (a *Archive) current() state {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.state
}

// Status says how far behind history is, and how many bytes its files take. It does not touch them.
func (a *Archive) Status() (_ schemas.HistoryStatus, bytes int64) {
	s := a.current()
	return s.status(a.now()), s.bytes
}

func (s state) status(now time.Time) schemas.HistoryStatus {
	status := schemas.HistoryStatus{LagRecords: s.lagRecords}
	if s.problem != nil {
		status.Problem = s.problem.Error()
	}
	asOf := max(int64(s.place.Latest.Time), s.emptyAt.UnixMilli(), 0)
	switch {
	case s.problem == nil && s.lagRecords == 0 && now.Sub(s.emptyAt) < staleAfter:
		// The period of a usage report leaves out its end, and must not leave out the latest record.
		asOf = max(asOf+1, now.UnixMilli())
	case asOf == 0:
		asOf = now.UnixMilli()
	default:
		status.LagMS = max(1, now.UnixMilli()-asOf)
	}
	status.AsOf = schemas.Time(asOf)
	return status
}

// Read lends look a view of history as it is now.
func (a *Archive) Read(ctx context.Context, look func(*store.View) error) error {
	s := a.current()
	if s.store == nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, cmp.Or(s.problem, errStarting))
	}
	err := s.store.Read(ctx, s.status(a.now()), look)
	if !store.Damaged(err) {
		return err
	}
	a.update(func(now *state) {
		if now.store == s.store {
			now.damage = err
		}
	})
	return fmt.Errorf("%w: its file is damaged, and is being rebuilt", ErrUnavailable)
}
