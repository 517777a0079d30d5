// Package doctor checks that a broker gives a login all that allot needs of it,
// and writes nothing. It also gives the ACLs that Kafka needs for that.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/rights"
	"example.com/allot/schemas"
)

// Options says what to check.
type Options struct {
	// An empty Role stands for the one that leads these topics.
	rights.Holder
	// Sources are those of the configuration.
	Sources []string
	// Partitions and ElectionTimeout are those that serve would be given.
	Partitions      int
	ElectionTimeout time.Duration
}

// Report is the result of every check.
type Report struct {
	Role   rights.Role      `json:"role"`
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
	if options.Role == "" {
		options.Role = leaderOf(ctx, link)
	}
	var last []broker.Finding
	var err error
	switch {
	case options.Role.Leads():
		last, err = inspectElection(ctx, link, options)
	case options.Source != "":
		last, err = excessRights(ctx, link, options)
	}
	if err != nil {
		return Report{}, err
	}
	readsShared := slices.ContainsFunc(last, func(f broker.Finding) bool {
		return f.Subject == link.Name(schemas.TopicResults) && f.Check == string(broker.RightRead)
	})
	report := Report{Role: options.Role}
	for _, need := range options.Needs(options.Sources) {
		findings, err := inspectNeed(ctx, link, need, options)
		if err != nil {
			return Report{}, err
		}
		kind, source := need.Topic.Split()
		isCopy := source != "" && kind != schemas.TopicRequests
		switch {
		case kind == schemas.TopicOutput:
			excuse(findings, "only containers' output needs this")
		case isCopy && options.Role.Leads():
			excuse(findings, "only this source's tenant needs this")
		case isCopy && readsShared:
			excuse(findings, "commands read the shared topics instead, where they may")
		}
		report.Checks = append(report.Checks, findings...)
	}
	report.Checks = append(report.Checks, last...)
	report.OK = report.Count(broker.Failed) == 0
	return report, nil
}

// leaderOf tells a router's topics from a cell's by their having none for workers. An error is left for the checks to report.
func leaderOf(ctx context.Context, link connect.Link) rights.Role {
	for _, topic := range []schemas.Topic{schemas.TopicDecisions, schemas.TopicOutcomes, schemas.TopicHeartbeats} {
		_, err := link.Log.Offsets(ctx, link.Name(topic))
		if !errors.Is(err, broker.ErrNoTopic) {
			return rights.Serve
		}
	}
	for _, topic := range []schemas.Topic{schemas.TopicRequests, schemas.TopicResults, schemas.TopicJournal} {
		_, err := link.Log.Offsets(ctx, link.Name(topic))
		if err != nil {
			return rights.Serve
		}
	}
	return rights.Router
}

func inspectElection(ctx context.Context, link connect.Link, options Options) ([]broker.Finding, error) {
	election := broker.Election{Name: link.Name(schemas.TopicJournal), Timeout: options.ElectionTimeout}
	findings, err := link.Log.(broker.Inspector).InspectElection(ctx, election)
	if err != nil {
		return nil, fmt.Errorf("check the election: %w", err)
	}
	return findings, nil
}

func inspectNeed(ctx context.Context, link connect.Link, need rights.Need, options Options) ([]broker.Finding, error) {
	topic := describe(link, need.Topic, options.Partitions)
	err := topic.Check()
	if err != nil {
		return nil, err
	}
	findings, err := link.Log.(broker.Inspector).InspectTopic(ctx, topic, need.Rights)
	if err != nil {
		return nil, fmt.Errorf("check %s: %w", topic.Name, err)
	}
	if !options.Role.Leads() {
		// Settings are for the leader to check, so no other login needs the right to read them.
		findings = slices.DeleteFunc(findings, func(f broker.Finding) bool { return f.Check == broker.CheckSettings })
	}
	return findings, nil
}

// describe returns a topic as serve would create it.
func describe(link connect.Link, topic schemas.Topic, partitions int) broker.Topic {
	kind, source := topic.Split()
	switch {
	case kind == schemas.TopicRequests:
		return broker.Topic{Name: link.Name(topic), Partitions: partitions, Input: true}
	case source != "":
		return link.CopyTopic(kind, source)
	}
	shared := append(link.Topics(partitions), link.OutputTopic(partitions))
	return shared[slices.IndexFunc(shared, func(t broker.Topic) bool { return t.Name == link.Name(topic) })]
}

// excuse makes warnings of the failures on a topic without which the login still works.
func excuse(findings []broker.Finding, reason string) {
	for i := range findings {
		if findings[i].Verdict == broker.Failed {
			findings[i].Verdict = broker.Warned
			findings[i].Detail += " (" + reason + ")"
		}
	}
}
