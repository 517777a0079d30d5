package recent

import (
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/scheduler/internal/wire"
	"example.com/allot/schemas"
)

// Requests remembers what it takes to answer an ended request that comes again.
type Requests struct {
	Memory[request]
	// queues has the paths that the requests name, so that those hold no pointer.
	queues rows.Texts
}

type request struct {
	digest uint64
	queue  rows.TextID
	result Result
}

// NewRequests returns a Requests that is empty.
func NewRequests() *Requests {
	m := new(Requests)
	m.Dropped = func(e request) { m.queues.Release(e.queue) }
	return m
}

// Find returns the digest and the queue of a request.
func (m *Requests) Find(key Key) (digest uint64, queuePath string, found bool) {
	e, found := m.Get(key)
	if !found {
		return 0, "", false
	}
	return e.digest, m.queues.Get(e.queue), true
}

// ResultOf returns how a request ended.
func (m *Requests) ResultOf(key Key) (_ Result, found bool) {
	e, found := m.Get(key)
	return e.result, found
}

// Remember adds a user's request that has ended at a time.
func (m *Requests) Remember(user string, key Key, at schemas.Time, digest uint64, queuePath string, result Result) {
	value := request{digest, m.queues.Use(queuePath), result}
	if !m.Add(user, Entry[request]{Key: key, At: at, Value: value}) {
		m.queues.Release(value.queue)
	}
}

// Writers is as for a Memory.
func (m *Requests) Writers() []func(*wire.Codec) {
	paths := m.queues.Copy()
	return m.Memory.Writers(true, func(c *wire.Codec, e *request) {
		wire.Int(c, &e.digest)
		wire.String(c, &paths[e.queue])
		wire.Int(c, &e.result)
	})
}

// Read is as for a Memory.
func (m *Requests) Read(c *wire.Codec, withOwner, withResult bool) {
	m.Memory.Read(c, withOwner, func(c *wire.Codec, e *request) {
		var path string
		wire.Int(c, &e.digest)
		wire.String(c, &path)
		if withResult {
			wire.Int(c, &e.result)
		}
		e.queue = m.queues.Use(path)
	})
}
