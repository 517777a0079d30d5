package telemetry

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/allot/schemas"
)

// maxRefusals is how many are kept of each kind. They are kept apart, so that
// a flood of invalid heartbeats does not hide why a request was rejected.
const maxRefusals = 100

var syntaxFault = regexp.MustCompile(`invalid JSON at byte \d+`)

// Refusals keeps the latest rejects and invalid events, without anything of
// their payloads. Its zero value is empty, and it is safe for concurrent use.
type Refusals struct {
	mu                sync.Mutex
	round             uint64
	rejects, invalids []schemas.Refusal
}

// Note takes a committed round. It ignores one that it has seen, as the journal may be read again.
// It returns how many rejects were new.
func (r *Refusals) Note(round uint64, at schemas.Time, decisions []schemas.Decision, invalids []schemas.Invalid) (rejects int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if round <= r.round {
		return 0
	}
	r.round = round
	for _, decision := range decisions {
		if d, ok := decision.(*schemas.Reject); ok {
			rejects++
			r.rejects = keepLatest(r.rejects, schemas.Refusal{Time: at, Reason: d.Reason, Message: d.Message, App: d.App, AppSource: d.Source, Request: d.Request})
		}
	}
	for _, invalid := range invalids {
		r.invalids = keepLatest(r.invalids, schemas.Refusal{Time: at, Reason: schemas.RejectInvalid, Message: invalid.Error, Source: invalid.Source})
	}
	return rejects
}

func keepLatest(kept []schemas.Refusal, next schemas.Refusal) []schemas.Refusal {
	return append(kept[max(len(kept)+1-maxRefusals, 0):], next)
}

// Latest lists them, newest first.
func (r *Refusals) Latest() []schemas.Refusal {
	r.mu.Lock()
	all := slices.Concat(r.invalids, r.rejects)
	r.mu.Unlock()
	slices.Reverse(all)
	slices.SortStableFunc(all, func(a, b schemas.Refusal) int { return int(b.Time - a.Time) })
	for i := range all {
		all[i].Message = withoutPayload(all[i].Message)
	}
	return all
}

// withoutPayload shortens the two errors that can arise inside a payload, where they would
// quote its keys and characters. It does not go by the field's name, which may be misspelt.
func withoutPayload(message string) string {
	if path, repeated := strings.CutSuffix(message, ": is repeated"); repeated && strings.Contains(path, ".") {
		return "a key is repeated in a nested object"
	}
	if faults := syntaxFault.FindAllString(message, -1); faults != nil {
		return faults[len(faults)-1]
	}
	return message
}
