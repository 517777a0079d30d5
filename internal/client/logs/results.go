package logs

import (
	"context"
	"slices"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

// Results learns from the results topic whether more output may come. It is not safe for concurrent use.
type Results struct {
	// Known says that a result has the name.
	Known bool

	names   Names
	cursors []*cursor
	held    []broker.Range // when they were opened
	// seq has the latest decision of each app, since one may be delivered twice.
	seq  map[string]uint64
	open map[Name]bool
	// closed says that something has come to its end, which a name that nobody has used yet has not.
	closed bool
	// containers counts the first attempts that the accepted requests have under the names.
	containers int
}

// OpenResults returns Results that have read nothing yet. The source is as in Open.
func OpenResults(ctx context.Context, link connect.Link, source string, names Names) (*Results, error) {
	topic, err := link.TopicFor(ctx, schemas.TopicResults, source)
	if err != nil {
		return nil, err
	}
	ranges, err := link.Offsets(ctx, topic)
	if err != nil {
		return nil, err
	}
	r := &Results{names: names, held: ranges, seq: map[string]uint64{}, open: map[Name]bool{}}
	// allot keeps to the partitions that this topic first had, so an app's key does not say where to look.
	for index, held := range ranges {
		at := broker.Position{Partition: broker.Partition{Topic: link.Name(topic), Index: index}, Offset: held.Start}
		r.cursors = append(r.cursors, &cursor{link: link, names: names, at: at})
	}
	return r, nil
}

// Finished reports whether all that was accepted under the names has ended.
func (r *Results) Finished() bool { return r.closed && len(r.open) == 0 }

// Single reports whether just one container is expected. A retry may yet add another.
func (r *Results) Single() bool { return r.containers == 1 }

// Read goes to the topic's present end, and returns the containers that have ended since the last call.
func (r *Results) Read(ctx context.Context) (ended []string, _ error) {
	for _, c := range r.cursors {
		err := c.readTo(ctx, presentEnd, func(records []broker.Record) error {
			for _, stored := range records {
				ended = append(ended, r.note(stored)...)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return ended, nil
}

func (r *Results) note(stored broker.Record) (ended []string) {
	app := string(stored.Key)
	decision, err := schemas.DecodeDecision(stored.Value)
	if err != nil || decision.Head().Seq <= r.seq[app] {
		return nil
	}
	r.seq[app] = decision.Head().Seq
	names := r.names.ofDecision(decision)
	switch d := decision.(type) {
	case *schemas.Accept:
		if !d.Duplicate && names.hasRequest(app, d.Request) {
			r.Known = true
			r.open[Name{App: app, Request: d.Request}] = true
			r.containers += names.containersOf(d)
		}
	case *schemas.End:
		if slices.ContainsFunc(names, func(n Name) bool { return n.Container == d.Container }) {
			r.close(app, d.Request)
		}
		return []string{d.Container}
	case *schemas.Done:
		if names.hasRequest(app, d.Request) {
			r.close(app, d.Request)
		}
	}
	return nil
}

func (r *Results) close(app, request string) {
	r.Known, r.closed = true, true
	delete(r.open, Name{App: app, Request: request})
}
