package ledger

import (
	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// SkipTo raises Seq, past decisions that were published and that the journal lost.
func (l *Ledger) SkipTo(seq uint64) { l.do(opSkipped, &skipped{seq}) }

type skipped struct{ seq uint64 }

func (e *skipped) code(c *codec) { wire.Int(&c.Codec, &e.seq) }

func (e *skipped) apply(l *Ledger) { l.Seq = e.seq }

// The attempts of a request that was open go on from firstSkipped plus its age in seconds, which is above
// any that the lost decisions used, and higher at each later restore. A name has room for nine digits.
const firstSkipped, lastSkipped = 1000, 900_000_000

// SkipAttempts keeps the requests that are open from using an attempt again that a forgotten decision may have used.
func (l *Ledger) SkipAttempts() { l.do(opAttemptsSkipped, &attemptsSkipped{l.Now, l.serial}) }

// attemptsSkipped is about the requests up to a serial.
type attemptsSkipped struct {
	at     schemas.Time
	serial uint64
}

func (e *attemptsSkipped) code(c *codec) {
	wire.Int(&c.Codec, &e.at)
	wire.Int(&c.Codec, &e.serial)
}

func (e *attemptsSkipped) apply(l *Ledger) { l.attemptsSkipped = *e }

// leastAttempt returns the lowest that a request may use.
func (l *Ledger) leastAttempt(r *Request) (least int32) {
	if r.hasDetails {
		least = l.detailsOf(r).firstAttempt
	}
	e := &l.attemptsSkipped
	if e.at == 0 || r.Serial > e.serial {
		return least
	}
	return int32(min(int64(least)+firstSkipped+int64(e.at-r.Accepted)/int64(schemas.Second), lastSkipped))
}
