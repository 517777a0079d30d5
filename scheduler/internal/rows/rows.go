// Package rows stores things by small numbers, their ids, in place of pointers.
//
// A row that holds no pointer costs the garbage collector nothing, however many there are. Ids
// also let each room keep its own state about a thing in a column of its own.
package rows

// ID is the number of a row, from 0. Each kind of thing has its own type of id.
type ID interface{ ~int32 }

const (
	chunkBits = 7
	chunkRows = 1 << chunkBits
)

// Column has a value for every id, which is zero at first. It grows a chunk at a time, so growth
// copies no row and a row's address never changes. The zero Column is ready for use.
type Column[I ID, T any] struct{ chunks []*[chunkRows]T }

// At returns the value of an id. It calls no function, so that the compiler can inline it.
func (c *Column[I, T]) At(id I) *T {
	chunk := int(id >> chunkBits)
	for chunk >= len(c.chunks) {
		c.chunks = append(c.chunks, nil)
	}
	if c.chunks[chunk] == nil {
		c.chunks[chunk] = new([chunkRows]T)
	}
	return &c.chunks[chunk][id&(chunkRows-1)]
}

// Get is At for an id that At has been given before, and may panic for another. It is so small that its callers can be inlined too.
func (c *Column[I, T]) Get(id I) *T { return &c.chunks[id>>chunkBits][id&(chunkRows-1)] }

// Peek is At for a value that may never have been used. It returns nil, and takes no memory, for some of those.
func (c *Column[I, T]) Peek(id I) *T {
	if chunk := int(id >> chunkBits); chunk < len(c.chunks) && c.chunks[chunk] != nil {
		return &c.chunks[chunk][id&(chunkRows-1)]
	}
	return nil
}

// Clear makes the value of an id zero again.
func (c *Column[I, T]) Clear(id I) {
	if value := c.Peek(id); value != nil {
		var zero T
		*value = zero
	}
}
