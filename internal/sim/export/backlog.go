package export

import (
	"cmp"

	"example.com/allot/internal/sim/workload"
	"example.com/allot/schemas"
)

// addBacklog adds the containers that waited in the period and have not run in it or since.
// Those that were given up at max_wait_seconds count too, since another cluster might have started them.
func (h *history) addBacklog(r *request, p *part) {
	orders, over := h.orders[r.key], r.moved().Over
	waiting, kept := 0, 0
	for index := range max(r.event.Count, 1) {
		if over.Has(index) {
			continue
		}
		attempts := r.attempts[index]
		if len(attempts) == 0 || len(h.inPeriod(attempts)) == 0 && attempts[len(attempts)-1].willRetry {
			waiting++
			if !orders.indexes[index] {
				kept++
			}
		}
	}
	switch {
	case r.done != nil:
		kept = min(kept, r.done.Expired)
	case orders.cancelled || h.isKeptBack(r):
		kept = 0
	}
	h.Backlog, h.Withdrawn = h.Backlog+kept, h.Withdrawn+waiting-kept
	if kept == 0 {
		return
	}
	guess := h.guessMS(r, &p.request)
	for range kept {
		p.times.RunsMS = append(p.times.RunsMS, guess)
	}
	p.request.Count, p.times.Guessed = p.request.Count+kept, int64(kept)
}

// isKeptBack reports whether a request is held, or not due by the end of the topics. A simulation would idle until it was.
func (h *history) isKeptBack(r *request) bool { return r.held || r.event.NotBefore > h.last }

// guessMS is the run time of a container that has not run, by the best evidence that there is.
func (h *history) guessMS(r *request, terms *schemas.Request) int64 {
	const second = int64(schemas.Second)
	guess := cmp.Or(workload.Median(r.succeededMS(nil)), terms.ExpectedSeconds*second, h.typicalMS, int64(schemas.Hour))
	if limit := terms.MaxRunSeconds; limit > 0 {
		return min(guess, limit*second-1)
	}
	return guess
}

// succeededMS appends the time of each container that succeeded.
func (r *request) succeededMS(times []int64) []int64 {
	for _, end := range r.ends {
		if end.status == schemas.StatusSucceeded {
			times = append(times, end.runMS)
		}
	}
	return times
}

// medianMS is over all containers that succeeded.
func (h *history) medianMS() int64 {
	var times []int64
	for _, r := range h.requests {
		times = r.succeededMS(times)
	}
	return workload.Median(times)
}
