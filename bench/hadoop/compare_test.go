//go:build hadoop

package hadoop

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// pinnedCases is how many cases, from seed 1 on, pinnedCounts is about.
const pinnedCases = 60

// pinnedCounts has, for each scheduler, how many values get each verdict. A known departure
// excuses a value, so without these a change that made one far more common would pass.
func pinnedCounts() map[string]map[string]int {
	return map[string]map[string]int{
		capacityScheduler: {
			"compared":               4023,
			equal:                    3780,
			withinOne:                84,
			"dominant rounding":      4,
			"dominant share":         97,
			"each resource":          4,
			"float32":                13,
			"min within max":         6,
			"packing":                7,
			"soft percentage":        1,
			"vcores count":           24,
			"vcores count + packing": 3,
		},
		fairScheduler: {
			"compared":       1513,
			equal:            1447,
			withinOne:        56,
			"min within max": 1,
			"packing":        8,
			"reserved room":  1,
		},
	}
}

//nolint:gochecknoglobals // A test's flags must be.
var (
	cases     = flag.Uint64("cases", pinnedCases, "cases of each scheduler")
	firstSeed = flag.Uint64("seed", 1, "seed of the first case")
)

func TestAgainstHadoop(t *testing.T) {
	h := startHarness(t, "allot.hadoop.compare.Main")
	for _, scheduler := range []string{capacityScheduler, fairScheduler} {
		t.Run(scheduler, func(t *testing.T) {
			counts := tally{values: map[string]map[string]int{}, cases: map[string]int{}}
			for seed := *firstSeed; seed < *firstSeed+*cases; seed++ {
				tr := measure(t, h, generate(scheduler, seed))
				in := inquiry{trial: tr, replay: func(s scene) *trial { return measure(t, h, s) }, replays: map[string]*trial{}}
				verdicts := map[string]bool{}
				for _, v := range tr.values {
					verdict := in.verdict(v)
					if verdicts[verdict] = true; verdict == unexplained {
						t.Errorf("seed %d: %v (%v)", seed, v, tr.scene)
					}
					counts.addValue(v.kind, verdict)
				}
				counts.addCase(verdicts)
				if *cases == 1 {
					in.logDifferences(t)
				}
			}
			t.Logf("%d cases\n%v", *cases, counts)
			if *cases == pinnedCases && *firstSeed == 1 {
				counts.wantValues(t, pinnedCounts()[scheduler])
			}
		})
	}
}

func (in *inquiry) logDifferences(t *testing.T) {
	t.Logf("\n%snodes: %v\napps: %v", in.xml(), in.nodes, in.apps)
	for _, v := range in.values {
		if v.hadoop != v.allot {
			t.Logf("%v: %s", v, in.verdict(v))
		}
	}
}

// allValues is the kind under which a tally counts every value a second time.
const allValues = "all values"

type tally struct {
	// values counts by kind and verdict; cases, those with at least one value of a verdict.
	values map[string]map[string]int
	cases  map[string]int
}

func (t tally) addValue(kind, verdict string) {
	for _, kind := range []string{kind, allValues} {
		if t.values[kind] == nil {
			t.values[kind] = map[string]int{}
		}
		t.values[kind]["compared"]++
		t.values[kind][verdict]++
	}
}

func (t tally) addCase(verdicts map[string]bool) {
	delete(verdicts, equal)
	delete(verdicts, withinOne)
	if len(verdicts) == 0 {
		t.cases["no departure"]++
	}
	for verdict := range verdicts {
		t.cases[verdict]++
	}
}

func (t tally) wantValues(test *testing.T, want map[string]int) {
	test.Helper()
	if got := t.values[allValues]; !maps.Equal(got, want) {
		test.Errorf("the counts of verdicts have changed:\n got %v\nwant %v", got, want)
	}
}

func (t tally) String() string {
	var b strings.Builder
	section := func(title string, counts map[string]int) {
		fmt.Fprintln(&b, title)
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(&b, "%8d %s\n", counts[name], name)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(t.values)) {
		section(kind, t.values[kind])
	}
	section("cases", t.cases)
	return b.String()
}
