package capture

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

const (
	// A round sends about roundBytes, with up to turnBytes from one container. A turn has room for the longest line.
	roundBytes = 256 << 10
	turnBytes  = 128 << 10
	// nodeBytesPerSecond leaves the broker, and the connection, free for outcomes and heartbeats.
	nodeBytesPerSecond = 16 << 20

	scanInterval  = 100 * time.Millisecond
	tidyInterval  = 5 * time.Second
	producerLife  = 10 * time.Second
	sweepInterval = 10 * time.Minute
	warnInterval  = 10 * time.Minute
)

// Shipper sends a folder's files to the output topic. One at a time may run on a folder.
type Shipper struct {
	folder  *Folder
	link    connect.Link
	logger  *slog.Logger
	waiters waiters
	wake    chan struct{}
	// patience bounds an outcome's wait while nothing is sent, and refusalPause is the time between tries while the topic is refused.
	patience, refusalPause time.Duration

	// The rest belongs to Run.
	backlog                                 *backlog
	producer                                *producers.Producer
	producerAt, tidiedAt, sweptAt, warnedAt time.Time
}

// NewShipper returns the Shipper of the Folder at path.
func NewShipper(path string, link connect.Link, logger *slog.Logger) *Shipper {
	// With a monitor of its own, trouble with this topic is not taken for an outage of the agent.
	link.Retries = retry.NewMonitor(logger)
	folder := NewFolder(path)
	s := &Shipper{
		folder: folder, link: link, logger: logger, wake: make(chan struct{}, 1),
		patience: 3 * time.Second, refusalPause: 5 * time.Second, backlog: loadBacklog(folder),
	}
	files, _ := s.backlog.scan() // Run meets the error again.
	s.waiters.setLive(files)
	return s
}

// After calls then once the broker has the output of a container whose Recording is closed, or when it has waited too long.
// It does not block. If there is nothing to wait for, it calls then before it returns, and otherwise on another goroutine.
func (s *Shipper) After(decision *schemas.Allocate, then func()) {
	stem := stemOf(decision)
	_, err := os.Lstat(s.folder.live(fileName{stem: stem}))
	waits := s.waiters.add(stem, err == nil, s.patience, then)
	if !waits {
		then()
		return
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Run sends and cleans up until ctx ends. What it cannot send stays in the files, and is tried again.
func (s *Shipper) Run(ctx context.Context) {
	defer s.waiters.refuse()
	defer s.backlog.save()
	defer s.warnIfUnsent()
	for ctx.Err() == nil {
		started := time.Now()
		if started.Sub(s.sweptAt) >= sweepInterval {
			s.sweptAt = started
			s.folder.sweep(started)
		}
		size, more, err := s.round(ctx)
		if err != nil {
			s.refused(ctx, err)
			continue
		}
		took := time.Since(started)
		retry.Pause(ctx, time.Duration(size)*time.Second/nodeBytesPerSecond-took)
		if !more {
			s.rest(ctx)
		}
	}
}

// warnIfUnsent is for an operator who is about to retire the node.
func (s *Shipper) warnIfUnsent() {
	files, _ := s.backlog.scan() // Run has reported the error.
	if unsent := firstUnsent(files); len(unsent) > 0 {
		s.logger.Warn("some output has not been sent; the next agent on this folder will send it", "containers", len(unsent), "folder", s.folder.path)
	}
}

func (s *Shipper) rest(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-s.wake:
	case <-time.After(scanInterval):
	}
}

func (s *Shipper) refused(ctx context.Context, err error) {
	s.waiters.refuse()
	if ctx.Err() == nil && time.Since(s.warnedAt) >= warnInterval {
		s.warnedAt = time.Now()
		s.logger.Warn("containers run, but their output stays on this node until the agent can write the output topic",
			"topic", s.link.Name(schemas.TopicOutput), "folder", s.folder.path, "error", err)
	}
	retry.Pause(ctx, s.refusalPause)
}

// round sends one batch. It returns its size, and whether there is more to send at once.
func (s *Shipper) round(ctx context.Context) (size int, more bool, _ error) {
	waiting := s.waiters.count()
	files, err := s.backlog.scan()
	if err != nil {
		return 0, false, err
	}
	s.waiters.setLive(files)
	var batch producers.Batch
	reached, err := s.fill(&batch, files)
	if err != nil {
		return 0, false, err
	}
	size = batch.Size()
	err = s.write(ctx, &batch)
	if err != nil {
		return 0, false, err
	}
	if size > 0 {
		s.waiters.prolong(s.patience)
	}
	unsent := map[string]bool{}
	for _, file := range files {
		sent := max(file.sent, reached[file.name])
		s.backlog.sent[file.name.String()] = sent
		if sent < file.size {
			unsent[file.name.stem] = true
		}
	}
	s.tidy(files, s.waiters.releaseSent(waiting, unsent))
	return size, size > 0 && len(unsent) > 0, nil
}

// fill adds lines to the batch, and returns how far it came in each file.
// Whoever has the least to send goes first, so that a flood delays no other container's output.
func (s *Shipper) fill(batch *producers.Batch, files []liveFile) (reached map[fileName]int64, _ error) {
	turns := firstUnsent(files)
	slices.SortFunc(turns, func(a, b liveFile) int { return cmp.Compare(a.unsent(), b.unsent()) })
	reached = map[fileName]int64{}
	for _, file := range turns {
		if batch.Size() >= roundBytes {
			break
		}
		lines, size, err := s.backlog.read(file, turnBytes)
		if errors.Is(err, fs.ErrNotExist) {
			continue // It has just been swept.
		}
		if err != nil {
			return nil, err
		}
		reached[file.name] = file.sent + size
		addLines(batch, lines)
	}
	return reached, nil
}

// firstUnsent returns each container's first file that has something to send.
func firstUnsent(files []liveFile) (first []liveFile) {
	seen := map[string]bool{}
	for _, file := range files {
		if file.unsent() > 0 && !seen[file.name.stem] {
			seen[file.name.stem] = true
			first = append(first, file)
		}
	}
	return first
}

// addLines passes over a line that a crash has damaged. Readers see the gap in the offsets.
func addLines(batch *producers.Batch, lines []byte) {
	for line := range bytes.Lines(lines) {
		record, err := schemas.DecodeOutput(line)
		if err == nil {
			_ = batch.AddOutput(record.App, bytes.TrimSuffix(line, []byte("\n"))) // A turn is far below its only limit.
		}
	}
}

// write rides out an outage, and fails if the broker refuses or ctx ends.
func (s *Shipper) write(ctx context.Context, batch *producers.Batch) error {
	if batch.Len() == 0 {
		return nil
	}
	// A producer remembers the number of partitions, and readers look where the present number puts an app.
	if time.Since(s.producerAt) >= producerLife {
		s.producer, s.producerAt = producers.New(s.link), time.Now()
	}
	err := s.producer.Write(ctx, batch)
	if err != nil {
		s.producerAt = time.Time{}
		return err
	}
	if !s.warnedAt.IsZero() {
		s.warnedAt = time.Time{}
		s.logger.Info("output is being sent again")
	}
	return nil
}

// tidy retires the files of the containers that have just ended. Now and then it tries all, for those that were lost.
func (s *Shipper) tidy(files []liveFile, ended map[string]bool) {
	all := time.Since(s.tidiedAt) >= tidyInterval
	for _, file := range files {
		if all || ended[file.name.stem] {
			s.backlog.retire(file.name)
		}
	}
	if all {
		s.tidiedAt = time.Now()
		s.backlog.save()
	}
}
