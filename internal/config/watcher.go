package config

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"os"
	"time"

	"example.com/allot/internal/retry"
)

// QuietTime is how long a file must stay the same to count as written. The
// first half of a configuration is often a valid one.
const QuietTime = time.Second

// Watcher follows a file of settings. It polls, which also sees a file
// that is replaced by a rename or through a symbolic link.
type Watcher[T any] struct {
	path    string
	signals <-chan os.Signal
	logger  *slog.Logger
	decode  func(data []byte) (T, error)
	changes chan T
	// handled is the reading that was last passed on or complained about.
	handled reading
}

// reading is the file at one moment.
type reading struct {
	data []byte
	// settled means that it is not being written, going by its timestamp, or that it can be read only once.
	settled, pipe bool
	err           error
}

func (r reading) same(other reading) bool {
	return bytes.Equal(r.data, other.data) && (r.err == nil) == (other.err == nil)
}

// NewWatcher returns a Watcher that also reads the file at each signal.
func NewWatcher[T any](path string, decode func(data []byte) (T, error), signals <-chan os.Signal, logger *slog.Logger) *Watcher[T] {
	return &Watcher[T]{path: path, decode: decode, signals: signals, logger: logger, changes: make(chan T)}
}

// Changes has what Run passes on.
func (w *Watcher[T]) Changes() <-chan T { return w.changes }

// First returns the file at the start, once it is quiet.
func (w *Watcher[T]) First(ctx context.Context) (file T, _ error) {
	for w.handled = read(w.path); w.handled.err == nil && !w.handled.settled; {
		retry.Pause(ctx, QuietTime)
		if ctx.Err() != nil {
			return file, ctx.Err()
		}
		again := read(w.path)
		again.settled = again.same(w.handled)
		w.handled = again
	}
	return w.parse(w.handled)
}

// Run passes on each new content that is valid, until ctx ends.
func (w *Watcher[T]) Run(ctx context.Context) {
	for last := w.handled; !last.pipe; {
		signalled := false
		select {
		case <-ctx.Done():
			return
		case <-w.signals: // its sender vouches that the file is complete
			signalled = true
		case <-time.After(QuietTime):
		}
		now := read(w.path)
		if signalled || now.same(last) && !now.same(w.handled) {
			w.handle(ctx, now)
		}
		last = now
	}
}

func (w *Watcher[T]) handle(ctx context.Context, now reading) {
	w.handled = now
	file, err := w.parse(now)
	if err != nil {
		w.logger.Error("the configuration stays as it was", "error", err)
		return
	}
	select {
	case w.changes <- file:
	case <-ctx.Done():
	}
}

func read(path string) reading {
	file, err := os.Open(path)
	if err != nil {
		return reading{err: err}
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return reading{err: err}
	}
	info, err := file.Stat()
	if err != nil {
		return reading{err: err}
	}
	pipe := !info.Mode().IsRegular()
	return reading{data: data, pipe: pipe, settled: pipe || time.Since(info.ModTime()) > QuietTime}
}

func (w *Watcher[T]) parse(r reading) (file T, _ error) {
	if r.err != nil {
		return file, r.err
	}
	return w.decode(r.data)
}
