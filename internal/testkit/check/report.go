package check

import (
	"errors"
	"fmt"
	"strings"
)

// Rule names a promise that a run must keep.
type Rule string

// The rules.
const (
	NoGap          Rule = "seq has no gap"
	Final          Rule = "a seq names one record"
	SeenOnce       Rule = "a consumer that drops repeats sees each decision once"
	EventsOnce     Rule = "every event takes effect once"
	InvalidShown   Rule = "the rejects are the invalid events"
	OnlyOwn        Rule = "a source's topics have only its own records, as the shared ones have them"
	AllCopied      Rule = "a source's topics have all its records, and results in order"
	NoFalseLoss    Rule = "nothing healthy is lost"
	TimeRises      Rule = "time never goes back"
	Answered       Rule = "every request is answered"
	AcceptedOnce   Rule = "a request that was sent is accepted once"
	DoneOnce       Rule = "an accepted request is done once, after its containers"
	CountsSum      Rule = "done counts every container"
	OnlyAsked      Rule = "only what is asked for is allocated"
	AllocatedOnce  Rule = "a container is allocated once, and attempts rise"
	IndexRunsOnce  Rule = "an index never runs twice at once, or after it succeeded"
	KeptBack       Rule = "nothing starts before its parents and its not_before, or beyond its max_running"
	RetriesPause   Rule = "a retry after a second failure pauses first"
	UnseenInTime   Rule = "a container is lost as unseen only after start_timeout, and has not run"
	OneEnd         Rule = "each allocate has exactly one end"
	TimesAgree     Rule = "an end's times agree with its allocate"
	WithinCapacity Rule = "no node is over its capacity"
	DeviceOnce     Rule = "no device is given twice"
	OnlyReady      Rule = "work goes only to ready nodes"
	CountersRise   Rule = "rollup counters never go back"
	TotalsMatch    Rule = "the last rollups match the decisions"
)

// The rules of a fleet.
const (
	OneHome      Rule = "an app is in one cell, unless that is evacuated"
	NamedCells   Rule = "a request is in one of the cells that it names"
	OldHomeStops Rule = "an app's old cell allocates nothing once its new one has"
	AttemptsRise Rule = "attempts rise across a move"
	StaysEnded   Rule = "what the front has reported as over does not run again"
	NeverMoved   Rule = "work with max_losses 0 is not moved"
	SaysCell     Rule = "a result says the cell that it comes from"
	ShownOnce    Rule = "the front shows each end once"
)

// maxExamples keeps one fault that repeats from drowning the others.
const maxExamples = 5

// Report says what was checked, and what was wrong.
type Report struct {
	// Events and Rollups count what was seen, repeats included.
	Events, Rollups int
	// Decisions counts the distinct ones, and Repeats the further deliveries.
	Decisions, Repeats int
	// Accepted, Rejected and Done count requests.
	Accepted, Rejected, Done int
	// Allocated, Ended and Succeeded count containers.
	Allocated, Ended, Succeeded int
	// Copies counts the distinct records of the sources' own topics.
	Copies int
	// Nodes counts those that a decision names.
	Nodes int
	// Broken counts the violations of each rule that has any.
	Broken map[Rule]int
	// Examples describes the first few violations of each.
	Examples []string
}

// Err is nil if every rule held.
func (r Report) Err() error {
	if len(r.Broken) == 0 {
		return nil
	}
	return errors.New(r.String())
}

func (r Report) String() string {
	violations := 0
	for _, count := range r.Broken {
		violations += count
	}
	summary := fmt.Sprintf("%d events, %d decisions (%d repeats), %d rollups, %d nodes; "+
		"requests: %d accepted, %d rejected, %d done; containers: %d allocated, %d ended, %d succeeded; %d violations",
		r.Events, r.Decisions, r.Repeats, r.Rollups, r.Nodes,
		r.Accepted, r.Rejected, r.Done, r.Allocated, r.Ended, r.Succeeded, violations)
	return strings.Join(append([]string{summary}, r.Examples...), "\n")
}

func (r *Report) fail(rule Rule, format string, args ...any) {
	if r.Broken == nil {
		r.Broken = map[Rule]int{}
	}
	r.Broken[rule]++
	if r.Broken[rule] <= maxExamples {
		r.Examples = append(r.Examples, fmt.Sprintf("broke %q: %s", rule, fmt.Sprintf(format, args...)))
	}
}
