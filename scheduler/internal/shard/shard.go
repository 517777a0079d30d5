// Package shard divides work among goroutines by the hash of a key, such as a queue's name.
//
// Shards get only the work on an event's or a decision's own bytes, which reads no shared state. So they need
// no locks, and no result depends on how many there are.
package shard

import "math/bits"

// ParallelFrom is the number of items below which waking goroutines costs more than it saves.
const ParallelFrom = 128

// Group is some shards. One goroutine at a time may use it.
type Group struct {
	shards []*shard
	// ParallelRuns counts the times that work ran on more than one goroutine.
	ParallelRuns int
}

type shard struct {
	// items has the positions of this shard's part of the work.
	items []int32
	work  chan func()
	// done carries the value of a panic, or nil.
	done chan any
}

// Start returns a group of at least one shard. The first runs on the caller's goroutine, and each other on its own.
func Start(count int) *Group {
	g := &Group{shards: []*shard{{}}}
	for range count - 1 {
		s := &shard{work: make(chan func(), 1), done: make(chan any, 1)}
		g.shards = append(g.shards, s)
		go func() {
			for work := range s.work {
				s.done <- recovering(work)
			}
		}()
	}
	return g
}

// recovering lets the caller of Run see a panic, which would otherwise end the process.
func recovering(work func()) (failure any) {
	defer func() { failure = recover() }()
	work()
	return nil
}

// Len counts the shards.
func (g *Group) Len() int { return len(g.shards) }

// Stop ends the goroutines.
func (g *Group) Stop() {
	for _, s := range g.shards[1:] {
		close(s.work)
	}
	g.shards = g.shards[:1]
}

// Run divides so many items by their hashes, and gives each shard its own in order. It returns once all are done.
func (g *Group) Run(count int, hash func(item int) uint64, work func(shard int, items []int32)) {
	shards := g.shards
	if count < ParallelFrom {
		shards = shards[:1]
	}
	divide(shards, count, hash)
	if len(shards) == 1 {
		work(0, shards[0].items)
		return
	}

	g.ParallelRuns++
	for i, s := range shards[1:] {
		s.work <- func() { work(i+1, s.items) }
	}
	failure := recovering(func() { work(0, shards[0].items) })
	for _, s := range shards[1:] {
		if value := <-s.done; failure == nil {
			failure = value
		}
	}
	if failure != nil {
		panic(failure)
	}
}

func divide(shards []*shard, count int, hash func(item int) uint64) {
	for _, s := range shards {
		s.items = s.items[:0]
	}
	for item := range count {
		s := shards[0]
		if len(shards) > 1 {
			// The high bits of this product are the hash's place among the shards, found without a division.
			place, _ := bits.Mul64(hash(item), uint64(len(shards)))
			s = shards[place]
		}
		s.items = append(s.items, int32(item))
	}
}
