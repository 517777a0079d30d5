package report

import (
	"fmt"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// searchedInStep is how many of an app's requests one step of a census looks at.
const searchedInStep = 32_768

// sidelined is an app's first requests with containers that pause before a retry, or that are kept back. No order lists those.
type sidelined struct {
	delayed, kept []ledger.Bookmark
	// These two count all that have been found to pause.
	delayedRequests, delayedContainers int
	next                               ledger.Bookmark
}

// findSidelined looks at some more of an app's requests, and reports whether it has found all that it needs.
func (x *Reporter) findSidelined(a *ledger.App, s *sidelined) (done bool) {
	requests := x.l.Requests(a)
	if next := x.l.Bookmarked(s.next); next != nil {
		requests = x.l.RequestsFrom(next)
	} else {
		*s = sidelined{}
	}
	left, keptWanted := searchedInStep, min(keepingRequests(a), explainedAtMost)
	for r := range requests {
		if s.delayedContainers >= a.Delayed && len(s.kept) >= keptWanted {
			break
		}
		if left == 0 {
			s.next = r.Bookmark()
			return false
		}
		left--
		if x.l.Kept(r) > 0 && len(s.kept) < keptWanted {
			s.kept = append(s.kept, r.Bookmark())
		}
		s.addIfDelayed(r, x.l.Delayed(r))
	}
	return true
}

func (s *sidelined) addIfDelayed(r *ledger.Request, containers int) {
	if containers == 0 {
		return
	}
	s.delayedRequests++
	s.delayedContainers += containers
	if len(s.delayed) < explainedAtMost {
		s.delayed = append(s.delayed, r.Bookmark())
	}
}

func keepingRequests(a *ledger.App) int {
	if keptOf(a) == 0 {
		return 0
	}
	return a.Gates.Keeping
}

// explainSidelined adds an entry for each, as far as there is room. It counts all of them in More.
func (x *Reporter) explainSidelined(a *ledger.App, s *sidelined, e *schemas.Explanation) {
	e.More += s.delayedRequests + keepingRequests(a)
	for _, found := range s.delayed {
		if r := x.l.Bookmarked(found); r != nil && x.l.Delayed(r) > 0 && len(e.Waiting) < explainedAtMost {
			e.Waiting = append(e.Waiting, x.describeDelay(r))
		}
	}
	for _, found := range s.kept {
		if r := x.l.Bookmarked(found); r != nil && x.l.Kept(r) > 0 && len(e.Waiting) < explainedAtMost {
			e.Waiting = append(e.Waiting, x.DescribeKept(r))
		}
	}
}

func (x *Reporter) describeDelay(r *ledger.Request) schemas.Wait {
	l := x.l
	ends, failures := timer.Never, int32(0)
	for c := range l.Containers(r) {
		if c.Delayed && c.Since < ends {
			ends, failures = c.Since, l.Past(c).Failures
		}
	}
	w := x.newWait(r, l.Delayed(r), schemas.WaitRetryDelay)
	w.Because = fmt.Sprintf("it has failed %d times, and pauses before its next attempt", failures)
	w.Remedy = fmt.Sprintf("time: it is queued again in %v; a request's retry_delay_seconds sets the pauses", schemas.Duration(ends-l.Now))
	return w
}
