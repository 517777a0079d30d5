package rows

type state uint8

const (
	free state = iota
	inUse
	// A retired id belongs to a thing that has ended, and that others may still look at.
	retired
)

// IDs hands out ids, the most recently freed first. The zero IDs has none in use.
type IDs[I ID] struct {
	states []state
	// free may also list ids that have been taken since.
	free    []I
	retired []I
}

// Len is one more than the highest id that was ever taken.
func (x *IDs[I]) Len() int { return len(x.states) }

// Next returns an id that Take may be given.
func (x *IDs[I]) Next() I {
	if len(x.free) > 0 {
		return x.free[len(x.free)-1]
	}
	return I(len(x.states))
}

func (x *IDs[I]) is(id I, wanted state) bool {
	return id >= 0 && int(id) < len(x.states) && x.states[id] == wanted
}

// IsFree reports whether Take may be given id.
func (x *IDs[I]) IsFree(id I) bool { return int(id) == len(x.states) || x.is(id, free) }

// InUse reports whether id has been taken, and not retired.
func (x *IDs[I]) InUse(id I) bool { return x.is(id, inUse) }

// IsRetired reports whether id waits for Recycle.
func (x *IDs[I]) IsRetired(id I) bool { return x.is(id, retired) }

// Take puts a free id to use.
func (x *IDs[I]) Take(id I) {
	if int(id) == len(x.states) {
		x.states = append(x.states, free)
	}
	x.states[id] = inUse
	for len(x.free) > 0 && x.states[x.free[len(x.free)-1]] != free {
		x.free = x.free[:len(x.free)-1]
	}
}

// Retire ends the use of an id. It is not handed out again before Recycle.
func (x *IDs[I]) Retire(id I) {
	x.states[id] = retired
	x.retired = append(x.retired, id)
}

// Recycle frees the retired ids, and returns them. The result is valid until the next Retire.
func (x *IDs[I]) Recycle() []I {
	recycled := x.retired
	for _, id := range recycled {
		x.states[id] = free
	}
	x.free = append(x.free, recycled...)
	x.retired = x.retired[:0]
	return recycled
}

// Reserve lets the ids below count be taken in any order, as a snapshot has them. Call ListFree afterwards.
func (x *IDs[I]) Reserve(count int) { x.states = make([]state, count) }

// ListFree lets Next hand out the reserved ids that were not taken.
func (x *IDs[I]) ListFree() {
	for id, s := range x.states {
		if s == free {
			x.free = append(x.free, I(id))
		}
	}
}

// All yields the ids in use, lowest first.
func (x *IDs[I]) All(yield func(I) bool) {
	for id, s := range x.states {
		if s == inUse && !yield(I(id)) {
			return
		}
	}
}

// Registry gives ids to things that are objects of their own. The zero Registry is empty.
type Registry[I ID, T any] struct {
	IDs[I]
	items []*T
}

// Put registers an item under a free id.
func (r *Registry[I, T]) Put(id I, item *T) {
	r.Take(id)
	for int(id) >= len(r.items) {
		r.items = append(r.items, nil)
	}
	r.items[id] = item
}

// Get returns the item of an id that is in use or retired, or else nil.
func (r *Registry[I, T]) Get(id I) *T {
	if uint(id) >= uint(len(r.items)) {
		return nil
	}
	return r.items[id]
}

// Find returns the item of an id that is in use, or else nil.
func (r *Registry[I, T]) Find(id I) *T {
	if !r.InUse(id) {
		return nil
	}
	return r.Get(id)
}

// Recycle frees the retired ids, and lets go of their items.
func (r *Registry[I, T]) Recycle() {
	for _, id := range r.IDs.Recycle() {
		r.items[id] = nil
	}
}

// All yields the items in use, by id.
func (r *Registry[I, T]) All(yield func(*T) bool) {
	for id := range r.IDs.All {
		if !yield(r.Get(id)) {
			return
		}
	}
}
