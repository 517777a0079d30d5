package core

import (
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// The names of the figures that most loads have.
const (
	Rate    = "allocations/s"
	CPUEach = "CPU per allocation, µs"
)

// Report is the result of a trial.
type Report struct {
	Figures map[string]float64 `json:"figures"`
	Digests Digests            `json:"digests"`
}

// Reported runs a load, and adds the digests of its decisions to its figures.
func Reported(o Options, load func(Options) (map[string]float64, error)) (Report, error) {
	digester := newDigester()
	digesting := o
	digesting.Watch = func(inputs []scheduler.Input, result scheduler.Result) {
		digester.add(result.Decisions)
		if o.Watch != nil {
			o.Watch(inputs, result)
		}
	}
	figures, err := load(digesting)
	return Report{figures, digester.digests()}, err
}

// Named returns the figure's parts by their names.
func (f Figure) Named() map[string]float64 {
	return map[string]float64{Rate: f.PerSecond(), CPUEach: f.CPUEach().Seconds() * 1e6}
}

// Digests stand for all that a run decided.
type Digests struct {
	// Bytes covers the decisions as JSON Lines, which is what allot replay prints.
	Bytes string `json:"bytes"`
	// Placements covers only which container started where and when. It can agree between versions whose decisions have different fields.
	Placements string `json:"placements,omitzero"`
}

// FormatDigest writes a sum as Digests has it.
func FormatDigest(sum *xxhash.Digest) string { return fmt.Sprintf("%016x", sum.Sum64()) }

type digester struct {
	bytes, placements *xxhash.Digest
	line              []byte
}

func newDigester() *digester { return &digester{bytes: xxhash.New(), placements: xxhash.New()} }

// add ignores the results of writing to a hash, which cannot fail.
func (d *digester) add(decisions []schemas.Decision) {
	for _, decision := range decisions {
		d.line = append(schemas.AppendDecision(d.line[:0], decision), '\n')
		_, _ = d.bytes.Write(d.line)
		if a, allocates := decision.(*schemas.Allocate); allocates {
			d.line = binary.AppendVarint(d.line[:0], int64(a.Time))
			d.line = append(append(d.line, a.Container...), ' ')
			d.line = append(append(d.line, a.Node...), '\n')
			_, _ = d.placements.Write(d.line)
		}
	}
}

func (d *digester) digests() Digests {
	return Digests{FormatDigest(d.bytes), FormatDigest(d.placements)}
}
