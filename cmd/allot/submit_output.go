package main

import (
	"context"

	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/cli/transcript"
	"example.com/allot/internal/client/logs"
	"example.com/allot/schemas"
)

func (s *submission) names() logs.Names {
	return logs.Names{{App: s.request.App, Request: s.request.ID, Source: s.source}}
}

// openOutput comes before the request is sent, so that it need not search the topic. Nothing fails for lack of output.
func (s *submission) openOutput() {
	ctx, cancel := context.WithTimeout(s.cmd.Context(), min(s.timeout, transcript.BrokerPatience))
	defer cancel()
	s.output, s.noOutput = logs.Open(ctx, s.link, s.source, s.names())
}

// awaitDone prints the request's progress and output, and calls ended after each container's output.
func (s *submission) awaitDone(ended func(*schemas.End)) (*schemas.Done, error) {
	ctx, stderr := s.cmd.Context(), s.cmd.ErrOrStderr()
	if s.noOutput != nil {
		_ = display.Linef(stderr, "Its output cannot be shown: %v", s.noOutput)
	}
	if s.output == nil {
		s.accept.Progressed = s.showProgress
		return s.accept.AwaitDone(ctx, ended)
	}
	if s.accept.Duplicate {
		s.skipEarlierRuns(ctx)
	} else {
		s.output.SkipToAccept(s.accept.Accept)
	}
	live := transcript.Follow(ctx, s.output, transcript.NewPrinter(s.cmd.OutOrStdout(), stderr, s.request.Count > 1))
	s.accept.Progressed = func(progress *schemas.Progress) { live.Say(func() { s.showProgress(progress) }) }
	done, err := s.accept.AwaitDone(ctx, func(end *schemas.End) { live.SayAfter(end.Container, func() { ended(end) }) })
	missed := live.Close()
	if missed != nil && ctx.Err() == nil {
		_ = display.Linef(stderr, "Some output may be missing: %v. To try again: allot logs %s", missed, s.nameWords())
	}
	return done, err
}

// skipEarlierRuns leaves the output of the request that a duplicate repeats. Its errors are met again by what follows.
func (s *submission) skipEarlierRuns(ctx context.Context) {
	results, err := logs.OpenResults(ctx, s.link, s.source, s.names())
	if err != nil {
		return
	}
	start, _ := results.FindStart(ctx)
	_ = s.output.SkipBefore(ctx, start)
}
