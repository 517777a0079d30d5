package shard

import (
	"slices"
	"sync"
	"testing"
)

const keyCount = 16

// hashOf spreads the items evenly over keyCount keys.
func hashOf(item int) uint64 { return uint64(item%keyCount) << 60 }

func TestEachKeysItemsGoToOneShardInOrder(t *testing.T) {
	for _, shards := range []int{0, 1, 3, 8} {
		g := Start(shards)
		for _, count := range []int{1000, 0, ParallelFrom - 1, ParallelFrom} {
			wantBusy, wantRuns := 1, g.ParallelRuns
			if shards > 1 && count >= ParallelFrom {
				wantBusy, wantRuns = shards, wantRuns+1
			}
			given := make([][]int32, g.Len())
			g.Run(count, hashOf, func(shard int, items []int32) { given[shard] = slices.Clone(items) })
			given = slices.DeleteFunc(given, func(items []int32) bool { return len(items) == 0 })
			if len(given) != min(wantBusy, count) || g.ParallelRuns != wantRuns {
				t.Errorf("%d items kept %d of %d shards busy, in parallel run %d", count, len(given), shards, g.ParallelRuns)
			}
			wantDivided(t, given, count)
		}
		g.Stop()
	}
}

func wantDivided(t *testing.T, given [][]int32, count int) {
	t.Helper()
	shardOf := map[uint64]int{}
	for shard, items := range given {
		if !slices.IsSorted(items) {
			t.Fatalf("shard %d has its items out of order", shard)
		}
		for _, item := range items {
			if other, seen := shardOf[hashOf(int(item))]; seen && other != shard {
				t.Fatalf("the key of item %d went to shards %d and %d", item, other, shard)
			}
			shardOf[hashOf(int(item))] = shard
		}
	}
	all := slices.Concat(given...)
	slices.Sort(all)
	if len(all) != count || len(slices.Compact(all)) != count {
		t.Fatalf("the %d items were not given once each", count)
	}
}

func TestAPanicReachesTheCallerOnceAllShardsAreDone(t *testing.T) {
	g := Start(4)
	defer g.Stop()
	for failing := range g.Len() {
		// No shard goes on until all have begun, which also shows that they run at the same time.
		var begun sync.WaitGroup
		begun.Add(g.Len())
		done := make([]bool, g.Len())
		failure := recovering(func() {
			g.Run(ParallelFrom, hashOf, func(shard int, _ []int32) {
				begun.Done()
				begun.Wait()
				done[shard] = true
				if shard == failing {
					panic(shard)
				}
			})
		})
		if failure != failing || slices.Contains(done, false) {
			t.Errorf("shard %d panicked; the caller saw %v, with these done: %v", failing, failure, done)
		}
	}
}

func TestAStoppedGroupWorksOnTheCallersGoroutine(t *testing.T) {
	g := Start(4)
	g.Stop()
	g.Stop()
	given := 0
	g.Run(1000, hashOf, func(_ int, items []int32) { given += len(items) })
	if given != 1000 || g.ParallelRuns != 0 {
		t.Errorf("%d items were given, in %d parallel runs", given, g.ParallelRuns)
	}
}
