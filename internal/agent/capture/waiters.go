package capture

import (
	"slices"
	"sync"
	"time"
)

// longestWait is about twice what a full folder takes to send. The container's room is held meanwhile.
const longestWait = time.Minute

// waiter is an outcome that waits for its container's output.
type waiter struct {
	stem string
	// release may be called twice, and acts once.
	release func()
	timer   *time.Timer
	since   time.Time
}

// waiters is what a Shipper shares with its callers.
type waiters struct {
	mu      sync.Mutex
	waiting []waiter
	// live has the stems of the files that the last scan found.
	live map[string]bool
	// refused is set while nothing can be sent, so that there is no point in waiting.
	refused bool
}

// add reports whether then has to wait. If so, it is called at the latest once nothing has been sent for patience.
func (w *waiters) add(stem string, hasFile bool, patience time.Duration, then func()) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refused || !hasFile && !w.live[stem] {
		return false
	}
	release := sync.OnceFunc(then)
	w.waiting = append(w.waiting, waiter{stem, release, time.AfterFunc(patience, release), time.Now()})
	return true
}

// count is taken before a scan, which can speak only for the waiters that came before it.
func (w *waiters) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.waiting)
}

func (w *waiters) setLive(files []liveFile) {
	live := map[string]bool{}
	for _, file := range files {
		live[file.name.stem] = true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.live = live
}

// prolong gives every waiter its whole patience again, since the broker is taking output.
func (w *waiters) prolong(patience time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, one := range w.waiting {
		one.timer.Reset(min(patience, longestWait-time.Since(one.since)))
	}
}

// releaseSent releases those of the first count waiters that have nothing unsent, and returns their stems.
func (w *waiters) releaseSent(count int, unsent map[string]bool) (stems map[string]bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refused = false
	stems = map[string]bool{}
	var kept []waiter
	for _, one := range w.waiting[:count] {
		if unsent[one.stem] {
			kept = append(kept, one)
			continue
		}
		stems[one.stem] = true
		one.timer.Reset(0)
	}
	w.waiting = slices.Concat(kept, w.waiting[count:])
	return stems
}

// refuse releases all waiters, and lets no more wait until releaseSent is called.
func (w *waiters) refuse() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, one := range w.waiting {
		one.timer.Reset(0)
	}
	w.waiting, w.refused = nil, true
}
