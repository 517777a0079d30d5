package capture

import (
	"fmt"
	"os"
	"sync"
	"time"

	"example.com/allot/schemas"
)

const (
	// gatherTime lets many small writes share a record.
	gatherTime = 50 * time.Millisecond
	// diskPause is the wait after the disk has refused a write.
	diskPause = time.Second
)

// Recording keeps one container's output.
type Recording struct {
	pipes   [2]*os.File
	readers sync.WaitGroup

	mu             sync.Mutex
	header         schemas.Output
	stdout, stderr stream
	// first is the stream that has held its bytes the longer, so the two keep their order as far as is known.
	first *stream
	files files
	// timer is set while a write is due.
	timer *time.Timer
	due   time.Time
	// refusedAt is when the disk last refused a write.
	refusedAt time.Time
	closed    bool
}

// Record starts to read the two pipes of a container, and owns them from then on.
// They must be read ends from os.Pipe whose Fd has not been called, since that would make them block.
func (f *Folder) Record(decision *schemas.Allocate, stdout, stderr *os.File) *Recording {
	r := &Recording{
		pipes: [2]*os.File{stdout, stderr},
		header: schemas.Output{
			App: decision.App, Source: decision.Source, Request: decision.Request,
			Container: decision.Container, AllocatedAt: decision.Time, Node: decision.Node,
		},
		stdout: stream{name: schemas.Stdout, limits: &f.limits},
		stderr: stream{name: schemas.Stderr, limits: &f.limits},
		files:  files{folder: f, name: fileName{stem: stemOf(decision)}},
	}
	r.readers.Go(func() { readPipe(stdout, func(data []byte) { r.add(&r.stdout, data) }) })
	r.readers.Go(func() { readPipe(stderr, func(data []byte) { r.add(&r.stderr, data) }) })
	return r
}

// Say adds a line of allot's own to the container's standard error.
func (r *Recording) Say(message string) { r.add(&r.stderr, []byte("allot: "+message+"\n")) }

// Close takes what is in the pipes, without waiting for whoever may still hold them, and writes all that is left.
// An error means that the end of the output is lost.
func (r *Recording) Close() error {
	for _, pipe := range r.pipes {
		interrupt(pipe)
	}
	r.readers.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.files.close()
	r.closed = true
	if r.timer != nil {
		r.timer.Stop()
	}
	for _, s := range r.inOrder() {
		for len(s.held) > 0 {
			err := r.writePart(s, time.Now())
			if err != nil {
				return fmt.Errorf("the end of the output of %q is lost: %w", r.header.Container, err)
			}
		}
	}
	return nil
}

func (r *Recording) add(s *stream, data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	if len(r.stdout.held)+len(r.stderr.held) == 0 {
		r.first = s
	}
	s.held = append(s.held, data...)
	now := time.Now()
	r.writeBeyond(s.limits.tailBytes, s, now)
	s.keepTail()
	r.schedule(s, now)
}

func (r *Recording) inOrder() [2]*stream {
	if r.first == &r.stderr {
		return [2]*stream{&r.stderr, &r.stdout}
	}
	return [2]*stream{&r.stdout, &r.stderr}
}

// wait returns how long it is until both the stream's limit and the disk allow its next record.
func (r *Recording) wait(s *stream, now time.Time) time.Duration {
	size := min(len(s.held), schemas.MaxOutputBytes)
	return max(s.wait(size, now), r.refusedAt.Add(diskPause).Sub(now))
}

// writeBeyond writes until the stream holds no more than so many bytes, or has to wait.
func (r *Recording) writeBeyond(size int, s *stream, now time.Time) {
	for len(s.held) > size && r.wait(s, now) == 0 {
		err := r.writePart(s, now)
		if err != nil {
			r.refusedAt = now
		}
	}
}

func (r *Recording) writePart(s *stream, now time.Time) error {
	part := s.part()
	record := r.header
	record.Time, record.Stream, record.Offset, record.Skipped = schemas.Time(now.UnixMilli()), s.name, s.offset, s.skipped
	record.SetBytes(part)
	err := r.files.append(append(schemas.AppendOutput(nil, &record), '\n'))
	if err != nil {
		return err
	}
	s.wrote(len(part), now)
	return nil
}

// schedule sees to it that what the stream holds is written even if it prints no more.
func (r *Recording) schedule(s *stream, now time.Time) {
	if len(s.held) == 0 {
		return
	}
	wait := max(r.wait(s, now), gatherTime)
	due := now.Add(wait)
	if r.timer != nil {
		if !due.Before(r.due) {
			return
		}
		r.timer.Stop()
	}
	r.timer, r.due = time.AfterFunc(wait, r.writeDue), due
}

func (r *Recording) writeDue() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.timer == nil {
		return
	}
	r.timer.Stop()
	r.timer = nil
	now := time.Now()
	for _, s := range r.inOrder() {
		r.writeBeyond(0, s, now)
		r.schedule(s, now)
	}
}
