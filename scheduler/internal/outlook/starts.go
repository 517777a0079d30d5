package outlook

import (
	"fmt"
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// Starts is what became, in a copy, of the requests that were waiting. Once it is closed it does not change.
type Starts struct {
	copiedAt  schemas.Time
	byRequest map[name]*fate
	// open has those that still wait in the copy.
	open map[name]*ledger.Request
	// reached is how far the copy was run. cutShort means that more would have happened.
	reached  schemas.Time
	cutShort bool
	endless  map[string]endless
}

type name struct {
	app     schemas.AppName
	request string
}

type fate struct {
	// starts has each time at which some of its containers started.
	starts []schemas.Time
	// allStarted says that none waited after the last of those.
	allStarted bool
	// endedAt is set if it ended while some still waited.
	endedAt *schemas.Time
	// blocked means that it would not have started even if all that runs had ended.
	blocked bool
}

// unstarted counts a request's containers that have yet to start, or to start again.
func unstarted(l *ledger.Ledger, r *ledger.Request) int {
	return int(r.Waiting) + l.Delayed(r) + l.Kept(r)
}

// NewStarts lists what waits in a copy.
func NewStarts(l *ledger.Ledger) *Starts {
	s := &Starts{copiedAt: l.Now, byRequest: map[name]*fate{}, open: map[name]*ledger.Request{}}
	for a := range l.Apps().All {
		for r := range l.Requests(a) {
			if unstarted(l, r) > 0 {
				key := name{a.FullName(), l.RequestName(r)}
				s.byRequest[key], s.open[key] = new(fate), r
			}
		}
	}
	return s
}

// AnyWaits reports whether there is still something to find out.
func (s *Starts) AnyWaits() bool { return len(s.open) > 0 }

// Follow reads the decisions of a round, once that is over.
func (s *Starts) Follow(l *ledger.Ledger, decisions []schemas.Decision) {
	var started []name
	for _, decision := range decisions {
		switch d := decision.(type) {
		case *schemas.Allocate:
			key := name{schemas.AppOf(d), d.Request}
			if s.open[key] == nil {
				continue
			}
			f := s.byRequest[key]
			if len(f.starts) == 0 || f.starts[len(f.starts)-1] != d.Time {
				f.starts = append(f.starts, d.Time)
			}
			started = append(started, key)
		case *schemas.Done:
			if key := (name{schemas.AppOf(d), d.Request}); s.open[key] != nil {
				s.byRequest[key].endedAt = new(d.Time)
				delete(s.open, key)
			}
		}
	}
	for _, key := range started {
		if r := s.open[key]; r != nil && unstarted(l, r) == 0 {
			s.byRequest[key].allStarted = true
			delete(s.open, key)
		}
	}
}

// Close notes why the rest have no time, and lets go of the copy.
func (s *Starts) Close(workers *Workers, cutShort bool, isBlocked func(*ledger.Request) bool) {
	s.reached, s.cutShort, s.endless = workers.l.Now, cutShort, workers.endless()
	var blocked []name
	children := map[name][]name{}
	for key, r := range s.open {
		if isBlocked(r) {
			blocked = append(blocked, key)
		}
		for _, parent := range unmetParents(workers.l, r) {
			children[name{key.app, parent}] = append(children[name{key.app, parent}], key)
		}
	}
	// What waits for a blocked parent is blocked too, whatever else runs.
	for i := 0; i < len(blocked); i++ {
		if f := s.byRequest[blocked[i]]; !f.blocked {
			f.blocked = true
			blocked = append(blocked, children[blocked[i]]...)
		}
	}
	s.open = nil
}

func unmetParents(l *ledger.Ledger, r *ledger.Request) (names []string) {
	if l.Gate(r) == nil {
		return nil
	}
	for _, parent := range l.Gate(r).Parents {
		if !parent.Met {
			names = append(names, parent.Name)
		}
	}
	return names
}

// Of says when one of an app's requests will start, given that it still waits now.
func (s *Starts) Of(app schemas.AppName, w *schemas.Wait, now schemas.Time) *schemas.Start {
	f := s.byRequest[name{app, w.Request}]
	if f == nil {
		return &schemas.Start{Unknown: schemas.StartPending, Note: "it was not waiting when the last outlook was made; ask again in a moment"}
	}
	start := &schemas.Start{AsOf: new(s.copiedAt)}
	next, _ := slices.BinarySearch(f.starts, now)
	if next == len(f.starts) {
		start.Unknown, start.Note = s.whyNot(f, s.endless[w.Partition])
		return start
	}
	start.At, start.InMS = new(f.starts[next]), new(int64(f.starts[next]-now))
	if f.allStarted {
		start.AllAt = new(f.starts[len(f.starts)-1])
	}
	start.Note = "if estimates hold and nothing arrives"
	if running := s.endless[w.Partition]; running.count > 0 && running.since < f.starts[len(f.starts)-1] {
		start.Note = "if estimates hold, nothing arrives, and work without an estimate runs on"
	}
	return start
}

func (s *Starts) whyNot(f *fate, running endless) (schemas.StartUnknown, string) {
	switch {
	case f.allStarted:
		return schemas.StartPending, "the time that the last outlook gave has passed; ask again in a moment"
	case f.endedAt != nil:
		return schemas.StartEndsFirst, fmt.Sprintf("by estimates it ends at %v, without what waits having started", *f.endedAt)
	case f.blocked:
	case s.cutShort:
		return schemas.StartTooFar, fmt.Sprintf("not before %v, which is as far as there was time to look", s.reached)
	case running.count == 1:
		return schemas.StartNoEstimate, fmt.Sprintf("it does not start while %s runs, which has no estimate or has outrun it", running.oldest)
	case running.count > 1:
		return schemas.StartNoEstimate, fmt.Sprintf("it does not start while %d containers run that have no estimate or have outrun it, such as %s", running.count, running.oldest)
	}
	return schemas.StartBlocked, "it would not start even if all that runs had ended"
}
