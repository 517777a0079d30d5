package scheduler_test

import (
	"fmt"
	"slices"
	"testing"

	"example.com/allot/schemas"
)

func TestGangIsNeverPartlyPlaced(t *testing.T) {
	forEachRun(t, true, func(_ int, batches run) error {
		s, gangs := newChecked(1), newWholeGangs()
		defer s.Close()
		for _, b := range batches {
			for _, input := range b.Inputs {
				if r, ok := input.Event.(*schemas.Request); ok {
					gangs.expect(r)
				}
			}
			if err := gangs.check(s.Round(b).Decisions); err != nil {
				return err
			}
		}
		return nil
	})
}

// wholeGangs judges from events and decisions alone that no round leaves a gang partly placed or partly reserved.
type wholeGangs struct{ sizes, reserved map[[2]string]int }

func newWholeGangs() wholeGangs { return wholeGangs{map[[2]string]int{}, map[[2]string]int{}} }

func (g wholeGangs) expect(r *schemas.Request) {
	if r.Gang {
		g.sizes[[2]string{r.App, r.ID}] = r.Count
	}
}

func (g wholeGangs) check(decisions []schemas.Decision) error {
	placed := map[[2]string]int{}
	for _, decision := range decisions {
		switch d := decision.(type) {
		case *schemas.Allocate:
			placed[[2]string{d.App, d.Request}]++
		case *schemas.Reserve:
			g.reserved[[2]string{d.App, d.Request}]++
		case *schemas.Unreserve:
			g.reserved[[2]string{d.App, d.Request}]--
		}
	}
	for name, size := range g.sizes {
		if whole := []int{0, size}; !slices.Contains(whole, placed[name]) || !slices.Contains(whole, g.reserved[name]) {
			return fmt.Errorf("of the gang %v of %d, %d were placed and %d are reserved", name, size, placed[name], g.reserved[name])
		}
	}
	return nil
}
