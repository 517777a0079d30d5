// Package audit reads a finished run from its broker, and gives every record to the checker.
package audit

import (
	"context"
	"errors"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/sim/fleet"
	"example.com/allot/internal/testkit/check"
	"example.com/allot/schemas"
)

// Findings is what the topics say of a run. Its counts leave out repeated decisions.
type Findings struct {
	// Report holds the run to every rule, those of a finished run on healthy nodes included.
	Report check.Report
	// Allocated counts containers by kind.
	Allocated map[string]int
	// AppStates has the state in each app's last rollup.
	AppStates map[string]string
	// Invalid counts the records of the rejects topic.
	Invalid int
	// First and Last are the times of the earliest and the latest decision.
	First, Last schemas.Time
	// BySecond counts decisions by the Unix second of their time.
	BySecond map[int64]int
}

// Sources says what a run had besides the shared topics.
type Sources struct {
	Topics []schemas.Topic
	// Inherited are the apps of sources that the first release stored.
	Inherited []string
}

// Topics reads every shared topic but the journal from its start, and judges a run whose
// work is over. allot must still be running, since Topics waits for the rollups
// that follow the last decision: up to two rollup intervals.
//
// It fetches for itself, because a Consumer drops repeated decisions, and the
// checker must see that each is the same as the first.
func Topics(ctx context.Context, options connect.Options) (Findings, error) {
	return TopicsWith(ctx, options, Sources{})
}

// TopicsWith is Topics for a run with sources.
func TopicsWith(ctx context.Context, options connect.Options, sources Sources) (Findings, error) {
	link, err := connect.Dial(ctx, options)
	if err != nil {
		return Findings{}, err
	}
	defer link.Log.Close()
	a := &auditor{
		link: link, checker: check.New(),
		Findings: Findings{Allocated: map[string]int{}, AppStates: map[string]string{}, BySecond: map[int64]int{}},
	}
	a.checker.Inherit(sources.Inherited...)
	if err := a.subscribe(ctx, append(fleet.PublicTopics(), sources.Topics...)); err != nil {
		return Findings{}, err
	}
	for complete := false; !complete; {
		settledBefore := a.settled()
		atEnd, err := a.read(ctx)
		if err != nil {
			return Findings{}, err
		}
		complete = settledBefore && atEnd && a.settled()
	}
	a.Report = a.checker.Check(check.Options{Drained: true, Totals: true, Stored: true, Healthy: true})
	return a.Findings, nil
}

type auditor struct {
	Findings
	link    connect.Link
	checker *check.Checker
	// from and places have an entry for each partition.
	from   []broker.Position
	places []check.Place
	// lastEvent is the timestamp of the latest event that is not a heartbeat.
	lastEvent schemas.Time
	// rollupTimes are the two latest times at which the cluster was rolled up, the earlier first.
	rollupTimes [2]schemas.Time
}

func (a *auditor) subscribe(ctx context.Context, topics []schemas.Topic) error {
	for _, topic := range topics {
		ranges, err := a.link.Offsets(ctx, topic)
		if err != nil {
			return err
		}
		for i := range ranges {
			a.from = append(a.from, broker.Position{Partition: broker.Partition{Topic: a.link.Name(topic), Index: i}})
			a.places = append(a.places, check.Place{Prefix: a.link.Prefix, Topic: topic, Partition: i})
		}
	}
	return nil
}

// settled reports whether a whole set of rollups follows the run. A set spans
// partitions, so only the start of the next one shows that it is whole.
func (a *auditor) settled() bool { return a.rollupTimes[0] > max(a.Last, a.lastEvent) }

func (a *auditor) read(ctx context.Context) (atEnd bool, _ error) {
	var batches []broker.Batch
	err := a.link.Retries.Do(ctx, func() (err error) {
		batches, err = a.link.Log.Fetch(ctx, a.from, broker.FetchLimits{MaxWait: 100 * time.Millisecond, MaxBytes: 16 << 20})
		for _, batch := range batches {
			err = errors.Join(err, batch.Err)
		}
		return err
	})
	if err != nil {
		return false, err
	}
	atEnd = true
	for i, batch := range batches {
		for _, record := range batch.Records {
			if err := a.take(a.places[i], record); err != nil {
				return false, err
			}
		}
		a.from[i].Offset = batch.Next
		atEnd = atEnd && batch.Next == batch.End
	}
	return atEnd, nil
}

func (a *auditor) take(at check.Place, record broker.Record) error {
	at.Offset = record.Offset
	decoded, err := a.checker.Record(at, record.Value)
	switch d := decoded.(type) {
	case schemas.Decision:
		a.count(d)
	case schemas.Invalid:
		a.Invalid++
	case *schemas.AppRollup:
		a.AppStates[d.Name] = d.State
	case *schemas.ClusterRollup:
		if latest := a.rollupTimes[1]; d.Time > latest {
			a.rollupTimes = [2]schemas.Time{latest, d.Time}
		}
	}
	if at.Topic == schemas.TopicRequests || at.Topic == schemas.TopicOutcomes || at.Topic == schemas.TopicAdmin {
		a.lastEvent = max(a.lastEvent, schemas.Time(record.Time.UnixMilli()))
	}
	return err
}

func (a *auditor) count(decision schemas.Decision) {
	head := decision.Head()
	if head.Seq == 1 {
		a.First = head.Time
	}
	a.Last = max(a.Last, head.Time)
	a.BySecond[int64(head.Time)/int64(schemas.Second)]++
	if allocate, ok := decision.(*schemas.Allocate); ok {
		a.Allocated[allocate.Kind]++
	}
}
