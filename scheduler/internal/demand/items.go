package demand

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// listedAtMost bounds the items, since each request may be of a kind of its own.
const listedAtMost = 1000

// kind is the containers that need the same room.
type kind struct {
	shape *ledger.Shape
	racks string
}

// rackSeparator can be in no name.
const rackSeparator = "\x00"

func joinRacks(racks []string) string { return strings.Join(racks, rackSeparator) }

// Demand returns a count that is done. It reads only what never changes, so it need not wait for the rounds.
func (x *Count) Demand() *schemas.Demand {
	// Shapes also tell masters from workers, and one may have been made anew between two steps.
	byText := map[string]*schemas.DemandItem{}
	for k, containers := range x.containers {
		item := k.item()
		text := fmt.Sprintf("%#v", item)
		if byText[text] == nil {
			byText[text] = &item
		}
		byText[text].Containers += containers
	}
	texts := slices.SortedFunc(maps.Keys(byText), func(a, b string) int {
		return cmp.Or(cmp.Compare(byText[b].Containers, byText[a].Containers), cmp.Compare(a, b))
	})
	// The partitions take turns, so that many kinds in one cannot push another's off the list.
	turns, listed := map[string]int{}, map[string]int{}
	for _, text := range texts {
		turns[text] = listed[byText[text].Partition]
		listed[byText[text].Partition]++
	}
	slices.SortStableFunc(texts, func(a, b string) int { return turns[a] - turns[b] })

	demand := &schemas.Demand{Time: x.time, Items: []schemas.DemandItem{}}
	for _, text := range texts {
		if len(demand.Items) < listedAtMost {
			demand.Items = append(demand.Items, *byText[text])
		} else {
			demand.More += byText[text].Containers
		}
	}
	return demand
}

func (k kind) item() schemas.DemandItem {
	sh := k.shape
	item := schemas.DemandItem{Partition: sh.Partition.Name, Resources: maps.Clone(sh.Resources), Within: sh.Within}
	if sh.Members > 1 {
		item.Gang = sh.Members
	}
	if k.racks != "" {
		item.Racks = strings.Split(k.racks, rackSeparator)
	}
	if len(sh.Require) > 0 {
		item.Require = map[string][]string{}
	}
	for _, wanted := range sh.Require {
		item.Require[wanted.Key] = slices.Clone(wanted.Values)
	}
	return item
}
