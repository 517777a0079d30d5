package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"golang.org/x/time/rate"
)

// logger passes one server's warnings and errors on, and notes those that call for
// action, since the server reports them in no other way. Its own logger would end
// the process on a fatal one.
type logger struct {
	to *slog.Logger
	// refusals keeps a client that tries many subjects, as doctor does, from filling the log.
	refusals rate.Sometimes

	mu      sync.Mutex
	running bool
	fatal   error // why it did not start
	damaged bool  // it has cut a damaged block short
	failure error // the first write that failed
	// checksums has the folder of each stream that was left out for its checksum, and the right one.
	checksums map[string]string
}

func newLogger(to *slog.Logger) *logger {
	return &logger{to: to, refusals: rate.Sometimes{Interval: 10 * time.Second}, checksums: map[string]string{}}
}

// recovered returns what the server met while it read the data folder.
func (l *logger) recovered() (damaged bool, checksums map[string]string, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.damaged, l.checksums, l.fatal
}

// started ends the start-up, and returns what made it fail.
func (l *logger) started() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running = true
	return l.fatal
}

func (l *logger) writeFailure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure
}

func (l *logger) Fatalf(format string, args ...any) {
	l.mu.Lock()
	running := l.running
	if !running {
		l.fatal = errors.Join(l.fatal, fmt.Errorf(format, args...))
	}
	l.mu.Unlock()
	if running {
		l.Errorf(format, args...)
	}
}

func (l *logger) Errorf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	// Each client with a chosen secret refuses one handshake, in which it learns that there is a proof to check.
	if strings.Contains(message, "TLS handshake error: remote error") {
		return
	}
	if !aboutStorage(message) && strings.Contains(message, " Violation - ") {
		l.refusals.Do(func() { l.to.Warn("the embedded broker refused what a login may not do", "message", message) })
		return
	}
	if !aboutStorage(message) && strings.Contains(message, " - "+server.ErrAuthentication.Error()) {
		client, _, _ := strings.Cut(message, " ")
		l.refusals.Do(func() { l.to.Warn("the embedded broker refused a wrong password or token", "client", client) })
		return
	}
	l.to.Error("embedded broker", "message", message)
	_, cause, failed := strings.Cut(message, "ritical write error: ") // The server spells it with and without a capital.
	if !failed || !aboutStorage(message) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failure = cmp.Or(l.failure, errors.New(cause))
}

// aboutStorage goes by a message's start. One about a client starts with its
// address, and may go on with any words that the client chose, logged in or not.
func aboutStorage(message string) bool {
	return strings.HasPrefix(message, "Filestore [") || strings.HasPrefix(message, "JetStream stream '")
}

func (l *logger) Warnf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	switch {
	case strings.Contains(message, "limits exceeded for"):
		return // The only limit is that of a full disk, which is reported in plainer words.
	case format == "  Stream metafile %q: checksums do not match %q vs %q":
		l.noteChecksum(args[0], args[2])
	case format == "  Missing stream checksum file %q":
		l.noteChecksum(args[0], "") // The next server finds this one wrong, and names the right one.
	case losesStream(format):
		// The server would go on without the stream, which would then be made anew.
		l.Fatalf("%s", strings.TrimSpace(message))
		return
	case aboutStorage(message) && strings.Contains(message, "corrupt record state"):
		l.mu.Lock()
		l.damaged = true
		l.mu.Unlock()
	}
	l.to.Warn("embedded broker", "message", message)
}

func (l *logger) noteChecksum(file, checksum any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.checksums[filepath.Dir(fmt.Sprint(file))] = fmt.Sprint(checksum)
}

// losesStream omits a folder with no settings, which is from a creation or a deletion that was cut short.
func losesStream(format string) bool {
	for _, start := range []string{"Error recreating stream", "Error reading metafile", "Error reading Stream metafile", "Error unmarshalling stream metafile"} {
		if strings.HasPrefix(strings.TrimSpace(format), start) {
			return true
		}
	}
	return false
}

func (*logger) Noticef(string, ...any) {}
func (*logger) Debugf(string, ...any)  {}
func (*logger) Tracef(string, ...any)  {}
