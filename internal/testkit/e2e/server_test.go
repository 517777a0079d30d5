package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/allot/internal/testkit/must"
)

// What allot logs when it starts to follow the journal, and when it starts to decide.
const (
	standingBy = `msg="standing by`
	leading    = "msg=leading"
)

// linesShown is how much of the end of each log a test that fails prints.
const linesShown = 100

// beginRun keeps allot's tokens and history out of the user's folders. Its context ends at the limit, or when any goroutine fails the run.
func beginRun(t *testing.T, limit time.Duration) (_ context.Context, fail context.CancelCauseFunc) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	return context.WithCancelCause(ctx)
}

func listen(t *testing.T) net.Listener {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must.OK(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

func freeAddress(t *testing.T) string {
	port := listen(t)
	must.OK(t, port.Close())
	return port.Addr().String()
}

// server is one life of a process: `allot serve`, `allot agent` or a NATS server.
type server struct {
	cmd   *exec.Cmd
	ended chan struct{}

	mu  sync.Mutex
	log []line
	// news is closed, and replaced, with each line.
	news chan struct{}
	// doomed means that the test has told it to end.
	doomed bool
}

type line struct {
	at   time.Time
	text string
}

func (s *server) String() string {
	return fmt.Sprint(filepath.Base(s.cmd.Path), " ", s.cmd.Process.Pid)
}

func serve(t *testing.T, halted func(error), binary string, args ...string) *server {
	return launch(t, halted, binary, append([]string{"serve", "--http", "127.0.0.1:0"}, args...)...)
}

// launch starts the binary, and calls halted if it ends without having been told to.
func launch(t *testing.T, halted func(error), binary string, args ...string) *server {
	s := &server{ended: make(chan struct{}), news: make(chan struct{})}
	s.cmd = exec.CommandContext(t.Context(), binary, args...)
	log, logWriter := io.Pipe()
	// An agent's supervisor inherits the log, and keeps it open after the agent has ended.
	s.cmd.Stderr, s.cmd.WaitDelay = logWriter, time.Second
	must.OK(t, s.cmd.Start())
	go func() { logWriter.CloseWithError(s.cmd.Wait()) }()
	go func() {
		defer close(s.ended)
		for lines := bufio.NewScanner(log); lines.Scan(); {
			s.mu.Lock()
			s.log = append(s.log, line{time.Now(), lines.Text()})
			close(s.news)
			s.news = make(chan struct{})
			s.mu.Unlock()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.doomed {
			halted(fmt.Errorf("%s halted: %v", s, s.cmd.ProcessState))
		}
	}()
	t.Cleanup(func() {
		<-s.ended
		if t.Failed() {
			t.Logf("%s ended with %v:", s, s.cmd.ProcessState)
			for _, l := range s.log[max(0, len(s.log)-linesShown):] {
				fmt.Fprintln(t.Output(), l.text)
			}
		}
	})
	return s
}

// end sends a signal that is meant to end the process, and waits until it has.
func (s *server) end(signal os.Signal) *os.ProcessState {
	s.mu.Lock()
	s.doomed = true
	s.mu.Unlock()
	_ = s.cmd.Process.Signal(signal) // one that has ended already was reported as halted
	<-s.ended
	return s.cmd.ProcessState
}

// said returns when the log has had a message.
func (s *server) said(message string) (times []time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.log {
		if strings.Contains(l.text, message) {
			times = append(times, l.at)
		}
	}
	return times
}

func (s *server) lastLine() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.log) == 0 {
		return ""
	}
	return s.log[len(s.log)-1].text
}

// wait returns when the log first had a message, unless the process or ctx ends without it.
func (s *server) wait(ctx context.Context, message string) (time.Time, bool) {
	for over := false; ; {
		s.mu.Lock()
		news := s.news
		s.mu.Unlock()
		if times := s.said(message); len(times) > 0 {
			return times[0], true
		}
		if over {
			return time.Time{}, false
		}
		select {
		case <-news:
		case <-s.ended:
			over = true
		case <-ctx.Done():
			over = true
		}
	}
}

func (s *server) awaitLead(ctx context.Context, t *testing.T) time.Time {
	t.Helper()
	at, ok := s.wait(ctx, leading)
	if !ok {
		t.Fatalf("%s did not come to lead (%v); it last logged: %s", s, context.Cause(ctx), s.lastLine())
	}
	return at
}
