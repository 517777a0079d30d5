package consumers

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

// Watch follows the requests of the latest app of some name, or one of them, from the start of the results topic.
type Watch struct {
	results *Consumer
	app     schemas.AppName
	id      string
	// done has the requests that are over, and open the others.
	done map[string]*schemas.Done
	open map[string]bool
	// seq is that of the latest record, by which a repeat is known.
	seq uint64
}

// NewWatch reads all that the results topic holds of an app, in a source's own topic unless that is empty.
// An empty id stands for all its requests.
func NewWatch(ctx context.Context, link connect.Link, source string, app schemas.AppName, id string) (*Watch, error) {
	results, err := New(ctx, link, Subscription{Topics: []schemas.Topic{schemas.TopicResults}, Key: app.Name, Source: source})
	if err != nil {
		return nil, err
	}
	w := &Watch{results: results, app: app, id: id, done: map[string]*schemas.Done{}, open: map[string]bool{}}
	for record, err := range results.Backlog(ctx) {
		if err != nil {
			w.Close()
			return nil, err
		}
		w.follow(record.Decision)
	}
	return w, nil
}

// Close stops the reading.
func (w *Watch) Close() { w.results.Assign(nil) }

// Found reports whether any such request has been seen.
func (w *Watch) Found() bool { return len(w.done)+len(w.open) > 0 }

// AwaitFirst reads on until one of the watches, of which there must be some, has found a request. It returns that watch.
func AwaitFirst(ctx context.Context, watches []*Watch) (*Watch, error) {
	ctx, stopOthers := context.WithCancel(ctx)
	defer stopOthers()
	ended := make(chan error, len(watches))
	var reading sync.WaitGroup
	for _, w := range watches {
		reading.Go(func() { ended <- w.readUntil(ctx, w.Found, nil) })
	}
	err := <-ended
	stopOthers()
	reading.Wait()
	if i := slices.IndexFunc(watches, (*Watch).Found); i >= 0 {
		return watches[i], nil
	}
	return nil, err
}

// AwaitAll passes the Done of each request to ended, in order, and returns once none is open.
func (w *Watch) AwaitAll(ctx context.Context, ended func(*schemas.Done)) error {
	bySeq := func(a, b *schemas.Done) int { return cmp.Compare(a.Seq, b.Seq) }
	for _, done := range slices.SortedFunc(maps.Values(w.done), bySeq) {
		ended(done)
	}
	return w.readUntil(ctx, func() bool { return len(w.open) == 0 }, ended)
}

func (w *Watch) readUntil(ctx context.Context, enough func() bool, ended func(*schemas.Done)) error {
	if enough() {
		return nil
	}
	for record, err := range w.results.Records(ctx) {
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		done := w.follow(record.Decision)
		if done != nil && ended != nil {
			ended(done)
		}
		if enough() {
			return nil
		}
	}
	return ctx.Err()
}

// follow returns the decision if it is the Done of a watched request.
func (w *Watch) follow(decision schemas.Decision) *schemas.Done {
	if !IsAbout(decision, w.app) || decision.Head().Seq <= w.seq {
		return nil
	}
	w.seq = decision.Head().Seq
	watched := func(id string) bool { return w.id == "" || id == w.id }
	switch d := decision.(type) {
	case *schemas.Accept:
		if d.NewApp {
			clear(w.done)
		}
		if !d.Duplicate && watched(d.Request) {
			delete(w.done, d.Request)
			w.open[d.Request] = true
		}
	case *schemas.End:
		// Its accept may be older than the topic keeps.
		if watched(d.Request) && w.done[d.Request] == nil {
			w.open[d.Request] = true
		}
	case *schemas.Done:
		if watched(d.Request) {
			delete(w.open, d.Request)
			w.done[d.Request] = d
			return d
		}
	}
	return nil
}

// IsAbout reports whether a decision, which may be nil, is about an app. An inherited app is both the main topic's and its source's.
func IsAbout(decision schemas.Decision, app schemas.AppName) bool {
	named := schemas.AppOf(decision)
	return named.Name == app.Name && (named.Source == app.Source || schemas.SourceOf(decision) == app.Source)
}
