package transcript

import (
	"cmp"
	"context"
	"sync"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/client/logs"
	"example.com/allot/schemas"
)

// BrokerPatience bounds how long the caller's lines wait for an output topic that does not answer.
const BrokerPatience = 5 * time.Second

// Live prints output as it comes, and puts the caller's own lines in their places among it.
type Live struct {
	reader  *logs.Reader
	printer *Printer
	wake    chan struct{}
	done    chan struct{}
	// unread is why the latest read fell short, and unwritten is the printer's first error. Both are run's until done is closed.
	unread, unwritten error

	mu      sync.Mutex
	queued  []remark
	closing bool
}

// remark is a line of the caller's. If it is about the end of a container, that is named.
type remark struct {
	ended string
	say   func()
}

// Follow starts to print. Until Close has returned, the caller writes to the printer's writers only through Say and SayAfter.
func Follow(ctx context.Context, reader *logs.Reader, printer *Printer) *Live {
	reader.SetPatience(BrokerPatience)
	l := &Live{reader: reader, printer: printer, wake: make(chan struct{}, 1), done: make(chan struct{})}
	go l.run(ctx)
	return l
}

// Say calls say on another goroutine, between two lines of output. It does not block.
func (l *Live) Say(say func()) { l.SayAfter("", say) }

// SayAfter is Say for a container that has ended. All that the topic has of it is printed first.
func (l *Live) SayAfter(container string, say func()) {
	l.mu.Lock()
	l.queued = append(l.queued, remark{container, say})
	l.mu.Unlock()
	l.nudge()
}

// Close prints the rest. An error means that some output may not have been printed.
func (l *Live) Close() error {
	l.mu.Lock()
	l.closing = true
	l.mu.Unlock()
	l.nudge()
	<-l.done
	return cmp.Or(l.unread, l.unwritten, l.reader.Overtaken())
}

func (l *Live) nudge() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *Live) run(ctx context.Context) {
	defer close(l.done)
	for {
		l.mu.Lock()
		remarks, closing := l.queued, l.closing
		l.queued = nil
		l.mu.Unlock()
		for len(remarks) > 0 && remarks[0].ended == "" {
			l.remark(remarks[0])
			remarks = remarks[1:]
		}
		// One read serves all the ends that came before it, however many there are.
		if !broker.Permanent(l.unread) {
			l.unread = l.reader.Read(ctx, l.print)
		}
		for _, r := range remarks {
			l.remark(r)
		}
		if closing {
			l.unwritten = cmp.Or(l.unwritten, l.printer.Flush())
			return
		}
		select {
		case <-l.wake:
		case <-time.After(logs.PollInterval):
		}
	}
}

func (l *Live) print(record *schemas.Output) error {
	l.unwritten = cmp.Or(l.unwritten, l.printer.Print(record))
	return nil
}

func (l *Live) remark(r remark) {
	l.unwritten = cmp.Or(l.unwritten, l.printer.End(r.ended), l.printer.Break())
	r.say()
}
