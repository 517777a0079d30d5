package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

// appendsToATopic is below the 50 batches that NATS lets a stream have under way.
const appendsToATopic = 40

// SourceName is the name of one of a Load's sources.
func SourceName(index int) string { return fmt.Sprint("s", index) }

// inlets has an outlet for each of a Load's submitters.
type inlets []*outlet

func (l Load) newInlets(ctx context.Context, link connect.Link) (inlets, error) {
	if l.Sources == 0 {
		out, err := newOutlet(ctx, link, schemas.TopicRequests)
		return inlets{out}, err
	}
	all := make(inlets, l.Submitters)
	for i := range all {
		var err error
		all[i], err = newOutlet(ctx, link, schemas.SourceTopic(SourceName(i%l.Sources)))
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (all inlets) write(ctx context.Context, most int) error {
	var group errgroup.Group
	if all[0].topic == all[len(all)-1].topic {
		group.SetLimit(appendsToATopic)
	}
	for _, out := range all {
		group.Go(func() error { return out.write(ctx, most) })
	}
	return group.Wait()
}

// AwaitTopics returns once allot has made the topics of every source.
func (l Load) AwaitTopics(ctx context.Context, link connect.Link) error {
	for _, kind := range append(schemas.CopiedTopics(), schemas.TopicRequests) {
		err := l.awaitRecords(ctx, link, kind, 0)
		if err != nil {
			return err
		}
	}
	return nil
}

// AwaitCopies returns once every source's own topic has all its results: an accept and a done for each request, and an end for each task.
func (l Load) AwaitCopies(ctx context.Context, link connect.Link) error {
	return l.awaitRecords(ctx, link, schemas.TopicResults, int64((l.Tasks+2*l.Tasks/l.Count)/l.Sources))
}

func (l Load) awaitRecords(ctx context.Context, link connect.Link, kind schemas.Topic, records int64) error {
	for i := 0; i < l.Sources; {
		ranges, err := link.Offsets(ctx, kind.Of(SourceName(i)))
		switch {
		case err == nil && ranges[0].End >= records:
			i++
		case err == nil || errors.Is(err, broker.ErrNoTopic):
			retry.Pause(ctx, 20*time.Millisecond)
		default:
			return err
		}
	}
	return nil
}
