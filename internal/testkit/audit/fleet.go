package audit

import (
	"context"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/sim/fleet"
	"example.com/allot/internal/testkit/check"
	"example.com/allot/schemas"
)

// Fleet judges a run whose work is over by the topics of its cells and of check.Front, whose clocks must agree.
// The last answers and rollups may be yet to come, so it reads on until every rule holds or patience has run out.
func Fleet(ctx context.Context, sites map[string]connect.Options, patience time.Duration) (check.FleetReport, error) {
	checker, options := check.NewFleet(), check.FleetOptions{Options: map[string]check.Options{}}
	var readers []*reader
	for name, site := range sites {
		link, err := connect.Dial(ctx, site)
		if err != nil {
			return check.FleetReport{}, err
		}
		defer link.Log.Close()
		topics := fleet.PublicTopics()
		if name == check.Front {
			topics = []schemas.Topic{schemas.TopicRequests, schemas.TopicAdmin, schemas.TopicResults, schemas.TopicMetrics, schemas.TopicRejects}
		}
		r := &reader{link: link, take: func(at check.Place, value []byte, _ time.Time) error {
			_, err := checker.Record(name, at, value)
			return err
		}}
		err = r.subscribe(ctx, topics)
		if err != nil {
			return check.FleetReport{}, err
		}
		readers = append(readers, r)
		options.Options[name] = check.Options{Drained: true, Totals: true, Stored: true, Healthy: true}
	}
	for deadline := time.Now().Add(patience); ; {
		for _, r := range readers {
			err := r.readToEnd(ctx)
			if err != nil {
				return check.FleetReport{}, err
			}
		}
		report := checker.Check(options)
		if report.Err() == nil || time.Now().After(deadline) {
			return report, nil
		}
	}
}
