package supervisor

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// shutdownWatch notices when an init system ends all the processes of a service or a machine.
// That sends SIGCONT along with SIGTERM, where kill and pkill send only SIGTERM.
type shutdownWatch struct {
	terms, conts       chan os.Signal
	lastTerm, lastCont time.Time
}

func watchShutdown() *shutdownWatch {
	w := &shutdownWatch{terms: make(chan os.Signal, 1), conts: make(chan os.Signal, 1)}
	signal.Notify(w.terms, syscall.SIGTERM)
	signal.Notify(w.conts, syscall.SIGCONT)
	return w
}

// began reports whether a shutdown has begun since the last call.
func (w *shutdownWatch) began() bool {
	if len(w.terms) > 0 || time.Since(w.lastTerm) < time.Second {
		// The SIGCONT may be on its way. Stop first delivers the signals that the process has received.
		barrier := make(chan os.Signal, 1)
		signal.Notify(barrier, syscall.SIGCONT)
		signal.Stop(barrier)
	}
	for heard := false; ; heard = true {
		select {
		case <-w.terms:
			w.lastTerm = time.Now()
		case <-w.conts:
			w.lastCont = time.Now()
		default:
			return heard && w.lastTerm.Sub(w.lastCont).Abs() < time.Second
		}
	}
}

func (s *supervisor) noteShutdown() {
	if !s.shutdown.began() {
		return
	}
	for _, c := range s.sessions {
		c.shutDown = true
	}
}
