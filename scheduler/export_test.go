package scheduler

import (
	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

// The highest numbers of an effect and of a snapshot's record.
const (
	LastEffect = int(lastOp)
	LastRecord = int(lastTag)
)

// ApplyNoting is Apply, and passes the number of each effect to note.
func (s *Scheduler) ApplyNoting(at schemas.Time, effects []byte, note func(int)) error {
	s.begin(at)
	c := &codec{Codec: wire.Codec{Data: effects, Reading: true}, s: s}
	for len(c.Data) > 0 {
		note(nextNumber(c))
		if e := c.readEffect(); c.Err == nil {
			s.apply(e)
		}
	}
	return c.Err
}

// RestoreNoting is Restore, and passes the number of each record to note.
func (s *Scheduler) RestoreNoting(part []byte, note func(int)) error {
	c := &codec{Codec: wire.Codec{Data: part, Reading: true}, s: s}
	for len(c.Data) > 0 {
		note(nextNumber(c))
		c.readRecord(c.tag(0))
	}
	return c.Err
}

func nextNumber(c *codec) (number int) {
	ahead := c.Codec
	wire.Int(&ahead, &number)
	return number
}
