package scheduler

import (
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/schemas"
)

const (
	// toldIndexes keeps a large request from doubling the results.
	toldIndexes = 16
	// explainedInRound bounds the explanations, each of which looks at every node.
	explainedInRound = 4
)

// tellProgress follows up a round's decisions for the requests that ask for progress, and reports whether it has added any.
func (s *Scheduler) tellProgress(decisions []schemas.Decision) (told bool) {
	asks := func(meta schemas.Meta) bool {
		return len(meta) > 0 && meta[schemas.MetaNotify] == schemas.NotifyProgress
	}
	before, explained := s.ledger.Seq, 0
	for _, decision := range decisions {
		switch d := decision.(type) {
		case *schemas.Allocate:
			if asks(d.Meta) && d.Index < toldIndexes {
				s.ledger.Tell(schemas.Progress{
					App: d.App, Source: d.Source, Inherited: d.Inherited, Request: d.Request,
					Stage: schemas.StageStarted, Container: d.Container, Node: d.Node, WaitMS: d.WaitMS,
				})
			}
		case *schemas.Accept:
			if asks(d.Meta) && !d.Duplicate {
				s.tellWait(d, &explained)
			}
		}
	}
	return s.ledger.Seq > before
}

// tellWait says whether a request that has just been accepted could ever start, unless it has started or ended.
func (s *Scheduler) tellWait(accept *schemas.Accept, explained *int) {
	app := schemas.AppOf(accept)
	r := s.ledger.FindRequest(recent.KeyOf(app.Name, accept.Request).Within(app.Source), app, accept.Request)
	if r == nil || r.Running > 0 {
		return
	}
	progress := schemas.Progress{App: accept.App, Source: accept.Source, Inherited: accept.Inherited, Request: accept.Request, Stage: schemas.StageQueued}
	if r.Waiting == 0 {
		progress.Stage, progress.Message = schemas.StageKeptBack, s.reporter.DescribeKept(r).Because
	} else if !s.index.CouldRun(r) {
		progress.Stage = schemas.StageNoNodeFits
	}
	if progress.Stage == schemas.StageNoNodeFits && *explained < explainedInRound {
		*explained++
		progress.Message = s.explainWait(r)
	}
	s.ledger.Tell(progress)
}

// explainWait returns nothing for a request that is not among those that its app's explanation covers, or that waits for a lease first.
func (s *Scheduler) explainWait(r *ledger.Request) string {
	waits := s.reporter.Explain(s.ledger.Owner(r).App.FullName()).Waiting
	at := slices.IndexFunc(waits, func(w schemas.Wait) bool { return w.Request == s.ledger.RequestName(r) })
	if at < 0 || waits[at].Reason == schemas.WaitNoLease {
		return ""
	}
	return waits[at].Because
}
