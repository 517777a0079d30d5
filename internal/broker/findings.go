package broker

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
)

// Inspector checks a broker without changing anything on it. An error means
// that the broker did not answer, and what it objects to is a Finding.
type Inspector interface {
	// InspectTopic checks this client's rights to a topic, and the topic's settings.
	InspectTopic(ctx context.Context, topic Topic, rights []Right) ([]Finding, error)
	// InspectElection checks that this client could stand in an election.
	InspectElection(ctx context.Context, election Election) ([]Finding, error)
}

// Right is something that a client does to a topic.
type Right string

// The rights that allot needs. RightCreate is checked only while the topic is missing.
const (
	RightRead   Right = "read"
	RightWrite  Right = "write"
	RightTrim   Right = "trim"
	RightCreate Right = "create"
)

// Verdict is how a check ended.
type Verdict string

const (
	// Passed needs no action.
	Passed Verdict = "ok"
	// Warned is a risk that the operator may choose to take.
	Warned Verdict = "warning"
	// Skipped is a check that this client lacks the right to make.
	Skipped Verdict = "skipped"
	// Failed keeps allot from working, or would lose records.
	Failed Verdict = "failed"
)

// Lossy is the verdict on a setting by which a topic could lose records.
// Those of which only the latest matters are soon replaced.
func (t Topic) Lossy() Verdict {
	if t.Compactable {
		return Warned
	}
	return Failed
}

// Finding is the result of one check.
type Finding struct {
	Verdict Verdict `json:"result"`
	// Subject is the topic or election that was checked.
	Subject string `json:"subject"`
	Check   string `json:"check"`
	// Detail says what was found and, unless the check passed, what to change.
	Detail string `json:"detail"`
}

// CheckSettings is the check that is Skipped, in place of several, if a topic's settings may not be read.
const CheckSettings = "settings"

// Checklist collects the findings about one subject.
type Checklist struct {
	Subject  string
	Findings []Finding
}

// Add notes a finding, whose detail is formatted as by fmt.Sprintf.
func (c *Checklist) Add(verdict Verdict, check, format string, args ...any) {
	c.Findings = append(c.Findings, Finding{verdict, c.Subject, check, fmt.Sprintf(format, args...)})
}

// AddMissing notes a topic that does not exist, for a client that does not create it.
func (c *Checklist) AddMissing() {
	c.Add(Failed, "exists", "it is missing: has `allot serve` run on this broker, with this prefix?")
}

// AddRecordLimit judges the largest record that a topic takes, which a setting decides.
func (c *Checklist) AddRecordLimit(topic Topic, maxRecordBytes int, setting string, value int) {
	const check = "largest record"
	if topic.Input || maxRecordBytes >= MinRecordBytes {
		c.Add(Passed, check, "%s=%d", setting, value)
		return
	}
	c.Add(Failed, check, "%s=%d is too small for allot's records; set it to 131072 or more", setting, value)
}

// Refusal returns an ErrRefused that names every failed check, or nil if there is none.
func Refusal(findings []Finding) error {
	var failures []string
	for _, finding := range findings {
		if finding.Verdict == Failed {
			failures = append(failures, fmt.Sprintf("topic %s: %s", finding.Subject, finding.Detail))
		}
	}
	if len(failures) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrRefused, strings.Join(failures, "\n"))
}

// LogWarnings logs each warning and skipped check once, with all the topics that it is about.
func LogWarnings(logger *slog.Logger, findings []Finding) {
	topics := map[string][]string{}
	for _, finding := range findings {
		if finding.Verdict == Warned || finding.Verdict == Skipped {
			topics[finding.Detail] = append(topics[finding.Detail], finding.Subject)
		}
	}
	for _, detail := range slices.Sorted(maps.Keys(topics)) {
		logger.Warn(detail, "topics", strings.Join(topics[detail], ","))
	}
}
