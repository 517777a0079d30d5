package usage

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// Name says whose an account is. The user is empty for a queue.
type Name struct{ Partition, Queue, User string }

// Idle keeps the recent use of the tenants that have gone, until they come back. The zero Idle is empty.
type Idle struct {
	ids      map[Name]int32
	accounts rows.Registry[int32, idleAccount]
	// faded has when each will be too small to count.
	faded timer.Heap[int32]
}

// idleAccount never changes.
type idleAccount struct {
	name        Name
	at, fadedAt schemas.Time
	recent      int64
}

// fadedAfter is the number of half-lives after which a thousandth is left.
const fadedAfter = 10

// Keep remembers an account that is up to date.
func (x *Idle) Keep(name Name, a *Account, halfLife schemas.Duration) {
	if a.recent > 0 && halfLife > 0 {
		x.add(&idleAccount{name, a.at, a.at.Add(fadedAfter * halfLife), a.recent})
	}
}

func (x *Idle) add(kept *idleAccount) {
	if x.ids == nil {
		x.ids = map[Name]int32{}
	}
	id := x.accounts.Next()
	x.accounts.Put(id, kept)
	x.ids[kept.name] = id
	// The names break a tie, since a restart changes the ids.
	x.faded.Set(id, kept.fadedAt, xxhash.Sum64String(kept.name.Partition+"\x00"+kept.name.Queue+"\x00"+kept.name.User))
}

// Take returns the account of a tenant that has come, or come back.
func (x *Idle) Take(name Name) Account {
	id, found := x.ids[name]
	if !found {
		return Account{}
	}
	kept := x.accounts.Get(id)
	x.forget(id)
	return Account{at: kept.at, recent: kept.recent}
}

func (x *Idle) forget(id int32) {
	delete(x.ids, x.accounts.Get(id).name)
	x.faded.Clear(id)
	x.accounts.Retire(id)
	x.accounts.Recycle()
}

// Trim forgets the accounts that have faded by a time. If more are left than the most, it forgets those that would fade first.
func (x *Idle) Trim(now schemas.Time, most int64) {
	for x.faded.Next(0) <= now || int64(x.faded.Len()) > most {
		x.forget(x.faded.First())
	}
}

// Writers returns functions that each store some of the accounts as they are now, whatever changes before they are called.
func (x *Idle) Writers() (writers []func(*wire.Codec)) {
	const atOnce = 1024
	for some := range slices.Chunk(slices.Collect(x.accounts.All), atOnce) {
		writers = append(writers, func(c *wire.Codec) { wire.Slice(c, &some, codeIdle) })
	}
	return writers
}

// Read adds the accounts that one of those functions has stored.
func (x *Idle) Read(c *wire.Codec) {
	var some []*idleAccount
	wire.Slice(c, &some, codeIdle)
	for _, kept := range some {
		if _, known := x.ids[kept.name]; !known && c.Err == nil {
			x.add(kept)
		}
	}
}

func codeIdle(c *wire.Codec, a **idleAccount) {
	if c.Reading {
		*a = new(idleAccount)
	}
	kept := *a
	for _, text := range [...]*string{&kept.name.Partition, &kept.name.Queue, &kept.name.User} {
		wire.String(c, text)
	}
	wire.Ints(c, &kept.at, &kept.fadedAt)
	wire.Int(c, &kept.recent)
}
