package pipeline

import (
	"bytes"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

// relay answers each request and outcome with records of the types, sizes and keys that allot's have.
type relay struct {
	decisions, results *outlet
	nodes              [][]byte
	count, seq         int
}

// Relay runs until ctx ends. It reads the next records while it writes the last, and keeps no journal. Every request is for count containers.
func Relay(ctx context.Context, link connect.Link, count int) error {
	in, err := newReader(ctx, link, schemas.TopicOutcomes, schemas.TopicRequests)
	if err != nil {
		return err
	}
	r := relay{count: count}
	for n := range nodes {
		r.nodes = append(r.nodes, fmt.Append(nil, "n", n))
	}
	if r.decisions, err = newOutlet(ctx, link, schemas.TopicDecisions); err != nil {
		return err
	}
	if r.results, err = newOutlet(ctx, link, schemas.TopicResults); err != nil {
		return err
	}
	stages, ctx := errgroup.WithContext(ctx)
	read := make(chan [][]byte, 16)
	stages.Go(func() (err error) {
		defer close(read)
		for err == nil {
			var events [][]byte
			err = in.each(ctx, func(event []byte) { events = append(events, event) })
			select {
			case read <- events:
			case <-ctx.Done():
			}
		}
		return err
	})
	stages.Go(func() (err error) {
		for events := range read {
			for range len(read) {
				events = append(events, <-read...)
			}
			for _, event := range events {
				r.answer(event)
			}
			var writes errgroup.Group
			writes.Go(func() error { return r.decisions.write(ctx, fullBatch) })
			writes.Go(func() error { return r.results.write(ctx, fullBatch) })
			if err = writes.Wait(); err != nil {
				break
			}
		}
		return err
	})
	return stages.Wait()
}

func (r *relay) begin(o *outlet, recordType string) *outlet {
	r.seq++
	return o.put(`{"type":"`, []byte(recordType)).putNumber(`","seq":`, r.seq).put(`,"time":"2030-01-31T09:00:00.000Z"`, nil)
}

func (r *relay) node() []byte { return r.nodes[r.seq%len(r.nodes)] }

func (r *relay) answer(event []byte) {
	const resources = `","resources":{"memory_mb":1024,"vcores":1}`
	if bytes.HasPrefix(event, []byte(`{"type":"request"`)) {
		app, id, queue := after(event, `"app":"`), after(event, `"id":"`), after(event, `"queue":"`)
		r.begin(r.results, "accept").put(`,"app":"`, app).put(`","request":"`, id).put(`","queue":"root.`, queue).
			putNumber(`","user":"ana","count":`, r.count).end(`,"resources":{"memory_mb":1024,"vcores":1}}`, app)
		for index := range r.count {
			r.begin(r.decisions, "allocate").put(`,"container":"`, app).put(`/`, id).putNumber(`/`, index).put(`.0","app":"`, app).
				put(`","request":"`, id).putNumber(`","index":`, index).put(`,"attempt":0,"queue":"root.`, queue).
				put(`","user":"ana","kind":"task","node":"`, r.node()).end(resources+`,"locality":"any","wait_ms":0}`, r.node())
		}
		return
	}
	container := after(event, `"container":"`)
	app, rest, _ := bytes.Cut(container, []byte("/"))
	id, attempt, _ := bytes.Cut(rest, []byte("/"))
	r.begin(r.results, "end").put(`,"container":"`, container).put(`","app":"`, app).put(`","request":"`, id).
		put(`","queue":"root.q10","user":"ana","node":"`, r.node()).end(resources+`,"status":"succeeded","run_ms":10,"will_retry":false,"held_ms":10,"wait_ms":0,"partition":"","kind":"task"}`, app)
	if string(attempt) == "0.0" {
		r.begin(r.results, "done").put(`,"app":"`, app).put(`","request":"`, id).putNumber(`","succeeded":`, r.count).
			end(`,"failed":0,"cancelled":0,"expired":0,"queue":"root.q10","user":"ana"}`, app)
	}
}
