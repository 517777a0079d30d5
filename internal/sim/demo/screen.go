package demo

import (
	"errors"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/term"

	"example.com/allot/schemas"
)

// A terminal's control sequences.
const (
	enterOwnScreen = "\x1b[?1049h"
	leaveOwnScreen = "\x1b[?1049l"
	home           = "\x1b[H"
	eraseRight     = "\x1b[K"
	eraseBelow     = "\x1b[J"
)

// plainInterval is just under two seconds, so that a rollup that is a little early still counts.
const plainInterval = 2*schemas.Second - 100

var errNoViewer = errors.New("nobody reads the table any more")

// screen redraws the table in place on a terminal, and elsewhere prints it now and then.
type screen struct {
	out, warnings io.Writer
	// size is nil unless out is a terminal.
	size    func() (width, height int, err error)
	shown   []string
	shownAt schemas.Time

	mu sync.Mutex
	// While held, the log is kept off the terminal, and warning is its latest line.
	held    bool
	warning string
	warned  bool // since the last frame
}

func newScreen(out, warnings io.Writer) *screen {
	s := &screen{out: out, warnings: warnings}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		s.size = func() (int, int, error) { return term.GetSize(int(file.Fd())) }
	}
	return s
}

// Write takes a line of the log.
func (s *screen) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.held {
		return s.warnings.Write(line)
	}
	s.warning, s.warned = string(line), true
	return len(line), nil
}

func (s *screen) show(at schemas.Time, lines func() []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var frame string
	switch {
	case s.size != nil && (at > s.shownAt || s.warned):
		frame = s.redraw(lines())
	case s.size == nil && at >= s.shownAt.Add(plainInterval):
		frame = strings.Join(lines(), "\n") + "\n\n"
	default:
		return nil
	}
	s.shownAt, s.warned = at, false
	_, err := io.WriteString(s.out, frame)
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.EIO) && s.size != nil {
		return errNoViewer
	}
	return err
}

// redraw cuts the lines to the terminal's size, since one that wrapped or scrolled would shift the rest.
func (s *screen) redraw(lines []string) string {
	s.shown = lines
	if _, message, found := strings.Cut(s.warning, " level="); found {
		lines = append(lines[:len(lines):len(lines)], strings.TrimSpace(message))
	}
	width, height, err := s.size()
	if err != nil || width == 0 || height == 0 {
		width, height = math.MaxInt, math.MaxInt
	}
	var cut []string
	for _, line := range lines[:min(len(lines), height)] {
		runes := []rune(line)
		cut = append(cut, string(runes[:min(len(runes), width-1)])+eraseRight)
	}
	frame := home + strings.Join(cut, "\n") + eraseBelow
	if !s.held {
		s.held, frame = true, enterOwnScreen+frame
	}
	return frame
}

// close gives the terminal back, with the last table and warning left to read.
func (s *screen) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held {
		s.held = false
		// The terminal may be gone, and then there is nobody to tell.
		_, _ = io.WriteString(s.out, leaveOwnScreen+strings.Join(s.shown, "\n")+"\n")
		_, _ = io.WriteString(s.warnings, s.warning)
	}
}
