package recent

import (
	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/rows"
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

// Ended is what is remembered of a request.
type Ended struct {
	Digest uint64
	Queue  string
	Result Result
}

// Find returns a request.
func (m *Requests) Find(key Key) (_ Ended, found bool) {
	e, found := m.Get(key)
	if !found {
		return Ended{}, false
	}
	return Ended{e.digest, m.queues.Get(e.queue), e.result}, true
}

// FindInherited is as GetInherited.
func (m *Requests) FindInherited(key Key) (_ Ended, user string, found bool) {
	e, user, found := m.GetInherited(key)
	if !found {
		return Ended{}, "", false
	}
	return Ended{e.digest, m.queues.Get(e.queue), e.result}, user, true
}

// Remember adds an owner's request that has ended at a time.
func (m *Requests) Remember(owner string, key Key, at schemas.Time, digest uint64, queuePath string, result Result) {
	value := request{digest, m.queues.Use(queuePath), result}
	if !m.Add(owner, Entry[request]{Key: key, At: at, Value: value}) {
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
