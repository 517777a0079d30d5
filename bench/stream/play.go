package stream

import (
	"runtime"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/bench/core"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// Stages says how decoding, deciding and encoding are run.
type Stages struct {
	// Shards is how many each stage has.
	Shards int
	// Overlap gives each stage a goroutine, so that they work on different rounds at once. Otherwise they take turns.
	Overlap bool
}

// roundsAhead is how far one stage may get ahead of the next.
const roundsAhead = 4

// player has the three stages. Each uses only its own fields, so they can run at once.
type player struct {
	recording *Recording
	decoders  *scheduler.Shards

	scheduler   *scheduler.Scheduler
	allocations int

	encoders *scheduler.Shards
	output   *xxhash.Digest
}

// Play times the whole recording, from its first byte to the last byte of its decisions. Hashing those stands for writing them.
func (r *Recording) Play(stages Stages) core.Report {
	p := &player{
		recording: r, decoders: scheduler.NewShards(stages.Shards), scheduler: scheduler.New(stages.Shards),
		encoders: scheduler.NewShards(stages.Shards), output: xxhash.New(),
	}
	defer p.decoders.Close()
	defer p.scheduler.Close()
	defer p.encoders.Close()
	runtime.GC()
	began := time.Now()
	if stages.Overlap {
		p.overlap()
	} else {
		p.takeTurns()
	}
	rate := float64(p.allocations) / time.Since(began).Seconds()
	return core.Report{Figures: map[string]float64{core.Rate: rate}, Digests: core.Digests{Bytes: core.FormatDigest(p.output)}}
}

func (p *player) takeTurns() {
	for _, round := range p.recording.rounds {
		p.decide(p.decode(round), p.encode)
	}
}

func (p *player) overlap() {
	batches, decided := make(chan scheduler.Batch, roundsAhead), make(chan []schemas.Decision, roundsAhead)
	go func() {
		defer close(batches)
		for _, round := range p.recording.rounds {
			batches <- p.decode(round)
		}
	}()
	go func() {
		defer close(decided)
		for batch := range batches {
			p.decide(batch, func(decisions []schemas.Decision) { decided <- decisions })
		}
	}()
	for decisions := range decided {
		p.encode(decisions)
	}
}

func (p *player) decode(r round) scheduler.Batch {
	text := p.recording.text
	events := p.decoders.Decode(len(r.records), func(i int) (key, value []byte) {
		at := r.records[i]
		return text[at.key:at.value], text[at.value:at.end]
	})
	batch := scheduler.Batch{Now: r.at, HeardUntil: r.at, Inputs: make([]scheduler.Input, len(events))}
	for i, event := range events {
		batch.Inputs[i].Event = event
	}
	return batch
}

func (p *player) decide(batch scheduler.Batch, pass func([]schemas.Decision)) {
	for more := true; more; batch.Inputs = nil {
		result := p.scheduler.Round(batch)
		for _, d := range result.Decisions {
			if _, allocates := d.(*schemas.Allocate); allocates {
				p.allocations++
			}
		}
		pass(result.Decisions)
		more = result.More
	}
}

func (p *player) encode(decisions []schemas.Decision) {
	for _, record := range p.encoders.Encode(decisions) {
		// Writing to a hash cannot fail.
		_, _ = p.output.Write(record)
		_, _ = p.output.WriteString("\n")
	}
}
