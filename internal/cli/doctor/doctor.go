// Package doctor checks that a broker gives a login all that allot needs of it,
// and writes nothing.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

// Role is what a login is used for.
type Role string

// The roles are those of the manual's table of rights.
const (
	Serve     Role = "serve"
	Submitter Role = "submitter"
	Worker    Role = "worker"
	Operator  Role = "operator"
	Analytics Role = "analytics"
)

// Roles lists them all.
func Roles() []Role { return []Role{Serve, Submitter, Worker, Operator, Analytics} }

// Options says what to check.
type Options struct {
	Role Role
	// Sources are those that serve reads, or those that a submitter writes in place of the requests topic.
	Sources []string
	// Partitions and ElectionTimeout are those that serve would be given.
	Partitions      int
	ElectionTimeout time.Duration
}

// Report is the result of every check.
type Report struct {
	Role   Role             `json:"role"`
	OK     bool             `json:"ok"`
	Checks []broker.Finding `json:"checks"`
}

// Count returns how many checks ended with a verdict.
func (r Report) Count(verdict broker.Verdict) (n int) {
	for _, finding := range r.Checks {
		if finding.Verdict == verdict {
			n++
		}
	}
	return n
}

// Examine makes every check, and fails only if the broker does not answer.
func Examine(ctx context.Context, link connect.Link, options Options) (Report, error) {
	inspector := link.Log.(broker.Inspector)
	report := Report{Role: options.Role}
	for _, need := range needs(link, options) {
		if err := need.topic.Check(); err != nil {
			return Report{}, err
		}
		findings, err := inspector.InspectTopic(ctx, need.topic, need.rights)
		if err != nil {
			return Report{}, fmt.Errorf("check %s: %w", need.topic.Name, err)
		}
		if options.Role != Serve {
			// Settings are for serve to check, so no other login needs the right to read them.
			findings = slices.DeleteFunc(findings, func(f broker.Finding) bool { return f.Check == broker.CheckSettings })
		}
		if need.topic.Name == link.Name(schemas.TopicOutput) {
			excuse(findings)
		}
		report.Checks = append(report.Checks, findings...)
	}
	if options.Role == Serve {
		findings, err := inspector.InspectElection(ctx, broker.Election{Name: link.Name(schemas.TopicJournal), Timeout: options.ElectionTimeout})
		if err != nil {
			return Report{}, fmt.Errorf("check the election: %w", err)
		}
		report.Checks = append(report.Checks, findings...)
	}
	report.OK = report.Count(broker.Failed) == 0
	return report, nil
}

// excuse makes warnings of the failures on the output topic, since every role works without it.
func excuse(findings []broker.Finding) {
	for i := range findings {
		if findings[i].Verdict == broker.Failed {
			findings[i].Verdict = broker.Warned
			findings[i].Detail += " (only containers' output needs this)"
		}
	}
}
