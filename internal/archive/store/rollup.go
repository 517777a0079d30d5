package store

import (
	"encoding/binary"
	"math"
	"strings"

	"example.com/allot/schemas"
)

// A rollup sums the starts and the ends of one account's containers in one hour or one day. So a container
// touches the same few rows however long it runs. The rollup with the span spanNow has what the account holds now,
// and going back from there gives what it held at any time, without any row from before that time.
//
// Each account is summed twice, with its tags and without, so that many different tags slow only a query by tag.
const spanNow schemas.Duration = 0

// Two names that no resource can have count containers: those that hold room, and those that started.
const (
	heldContainers    = "\x01"
	startedContainers = "\x02"
)

// An account is a user, a queue, a partition, tags, and a source unless that is empty.
// No name holds a control character, and JSON escapes them.
const accountSeparator = "\x1f"

type rollupKey struct {
	tagged  bool
	span    schemas.Duration
	start   schemas.Time
	account string
}

// change is what happened to the amount held of one resource.
type change struct {
	resource string
	amount   int64
	// moment sums each step of the amount times its milliseconds from the start. It can pass an int64.
	moment float64
}

// changes has a few entries, one for each resource.
type changes []change

func (c changes) plus(resource string, amount int64, moment float64) changes {
	for i := range c {
		if c[i].resource == resource {
			c[i].amount += amount
			c[i].moment += moment
			return c
		}
	}
	return append(c, change{resource, amount, moment})
}

// steps sums containers that took their room some time after a start, or gave it back, which counts as negative.
type steps struct {
	held, started int64
	// after sums each one's milliseconds from the start, with its sign.
	after int64
}

// plusSteps adds the steps of containers of one size.
func (c changes) plusSteps(size schemas.Resources, s steps) changes {
	for resource, amount := range size {
		c = c.plus(resource, s.held*amount, float64(amount)*float64(s.after))
	}
	return c.plus(heldContainers, s.held, 0).plus(startedContainers, s.started, 0)
}

func (c changes) encode() (data []byte) {
	for _, one := range c {
		if one.amount == 0 && one.moment == 0 {
			continue
		}
		data = binary.AppendVarint(data, one.amount)
		data = binary.LittleEndian.AppendUint64(data, math.Float64bits(one.moment))
		data = append(append(data, one.resource...), 0)
	}
	return data
}

// plusStored adds a rollup that starts some time after c does.
func (t *transaction) plusStored(c changes, data []byte, after schemas.Time) changes {
	for text := string(data); text != ""; {
		amount, size := binary.Varint(data[len(data)-len(text):])
		if size <= 0 || len(text) < size+8 {
			t.fail(ErrDamaged)
			return c
		}
		moment := math.Float64frombits(binary.LittleEndian.Uint64(data[len(data)-len(text)+size:]))
		var resource string
		resource, text, _ = strings.Cut(text[size+8:], "\x00")
		c = c.plus(resource, amount, moment+float64(amount)*float64(after))
	}
	return c
}

func floor(t schemas.Time, span schemas.Duration) schemas.Time { return t - t%schemas.Time(span) }

// A meter gathers a batch's steps for the containers of one account and size, in one hour.
type meter struct {
	steps
	size schemas.Resources
}

type meterKey struct {
	user, queue, partition, tags, source, resources string
	hour                                            schemas.Time
}

// charge adds a container to the rollups, or with a sign of -1 takes it out.
func (b *Batch) charge(r *request, c *container, sign int64) {
	step := func(at schemas.Time, held, started int64) {
		key := meterKey{r.user, r.queue, c.partition, r.tags, r.payer, r.resources, floor(at, schemas.Hour)}
		m := b.meters[key]
		if m == nil {
			m = &meter{size: r.Resources}
			b.meters[key] = m
		}
		m.held += held
		m.started += started
		m.after += held * int64(at-key.hour)
	}
	step(c.Started, sign, sign)
	if c.Ended != 0 {
		step(c.Ended, -sign, 0)
	}
}

// readMeters returns what the batch adds to each rollup.
func (b *Batch) readMeters() map[rollupKey]changes {
	rollups := map[rollupKey]changes{}
	for of, m := range b.meters {
		day := floor(of.hour, schemas.Day)
		inDay := steps{m.held, m.started, m.after + m.held*int64(of.hour-day)}
		for tagged, tags := range map[bool]string{false: "{}", true: of.tags} {
			account := strings.TrimSuffix(strings.Join([]string{of.user, of.queue, of.partition, tags, of.source}, accountSeparator), accountSeparator)
			add := func(span schemas.Duration, start schemas.Time, s steps) {
				key := rollupKey{tagged, span, start, account}
				rollups[key] = rollups[key].plusSteps(m.size, s)
			}
			add(spanNow, 0, steps{held: m.held})
			add(schemas.Hour, of.hour, m.steps)
			add(schemas.Day, day, inDay)
		}
	}
	return rollups
}

func (b *Batch) saveRollups() {
	const which = ` FROM rollups WHERE tagged = ? AND span = ? AND start = ? AND account = ?`
	for key, added := range b.readMeters() {
		if len(added.encode()) == 0 {
			continue
		}
		args := []any{key.tagged, key.span, key.start, key.account}
		var stored []byte
		b.one(`SELECT changes`+which, args, &stored)
		sum := b.plusStored(added, stored, 0).encode()
		switch {
		case len(sum) > 0:
			b.exec(`REPLACE INTO rollups VALUES (?, ?, ?, ?, ?)`, append(args, sum)...)
		case len(stored) > 0:
			b.exec(`DELETE`+which, args...)
		}
	}
}
