// Package devices keeps which of a node's devices are held, and works out what fits in the rest.
// It counts in thousandths of a device.
package devices

import (
	"errors"
	"maps"
	"slices"

	"example.com/allot/schemas"
)

// Whole is all of one device.
const Whole = 1000

// Holding is the devices of one container.
type Holding struct {
	Names schemas.Devices
	// Fraction is what it has of its one GPU, or 0 if it shares none.
	Fraction int64
}

// Part returns how much it has of each of its devices of a resource.
func (h Holding) Part(resource string) int64 {
	if resource == schemas.GPU && h.Fraction > 0 {
		return h.Fraction
	}
	return Whole
}

type device struct{ resource, name string }

// Table is the devices of one node. They are held by name, so one that vanishes and comes back is still taken.
// A nil Table can be read, and has none.
type Table[Holder comparable] struct {
	named    schemas.Devices
	holdings map[Holder]Holding
	// held sums the holdings by device, and given by resource.
	held  map[device]int64
	given map[string]int64
}

// NewTable returns a table without devices.
func NewTable[Holder comparable]() *Table[Holder] {
	return &Table[Holder]{holdings: map[Holder]Holding{}, held: map[device]int64{}, given: map[string]int64{}}
}

// Named returns the devices that the node has. Only read them.
func (t *Table[Holder]) Named() schemas.Devices {
	if t == nil {
		return nil
	}
	return t.named
}

// Name replaces the devices that the node has.
func (t *Table[Holder]) Name(named schemas.Devices) { t.named = named }

// Holding returns what a container was given, which may be nothing.
func (t *Table[Holder]) Holding(of Holder) Holding {
	if t == nil {
		return Holding{}
	}
	return t.holdings[of]
}

// Give notes what a container holds.
func (t *Table[Holder]) Give(to Holder, h Holding) {
	t.holdings[to] = h
	t.count(h, 1)
}

// TakeBack frees whatever a container holds.
func (t *Table[Holder]) TakeBack(from Holder) {
	t.count(t.holdings[from], -1)
	delete(t.holdings, from)
}

func (t *Table[Holder]) count(h Holding, times int64) {
	for resource, names := range h.Names {
		for _, name := range names {
			add(t.held, device{resource, name}, times*h.Part(resource))
			add(t.given, resource, times*h.Part(resource))
		}
	}
}

func add[K comparable](sums map[K]int64, key K, amount int64) {
	sums[key] += amount
	if sums[key] == 0 {
		delete(sums, key)
	}
}

// Spare returns what is free of each device of a resource, if some of the containers had gone. The others use so much of it between them.
//
// What they use beyond what they were given belongs to containers that started before the node named its devices.
// Those count as holding the first ones that nobody was given, since a program that is told nothing starts from the first.
func (t *Table[Holder]) Spare(resource string, used int64, gone []Holder) Spare {
	names := t.named[resource]
	spare, unnamed := make(Spare, len(names)), used-t.given[resource]
	for i, name := range names {
		spare[i] = Whole - t.held[device{resource, name}]
	}
	for _, holder := range gone {
		unnamed += int64(len(t.holdings[holder].Names[resource])) * t.holdings[holder].Part(resource)
	}
	for i := 0; i < len(spare) && unnamed > 0; i++ {
		if spare[i] == Whole {
			spare[i], unnamed = 0, unnamed-Whole
		}
	}
	for _, holder := range gone {
		h := t.holdings[holder]
		for _, name := range h.Names[resource] {
			if at := slices.Index(names, name); at >= 0 {
				spare[at] += h.Part(resource)
			}
		}
	}
	return spare
}

// Check recomputes the sums from the holdings of the containers that run on the node. It is for tests.
func (t *Table[Holder]) Check(running []Holder) error {
	if t == nil {
		return nil
	}
	fresh := NewTable[Holder]()
	for _, holder := range running {
		if h, holds := t.holdings[holder]; holds {
			fresh.Give(holder, h)
		}
	}
	switch {
	case len(fresh.holdings) != len(t.holdings):
		return errors.New("a container that does not run there holds a device")
	case !maps.Equal(fresh.held, t.held) || !maps.Equal(fresh.given, t.given):
		return errors.New("the sums of its devices differ from the holdings")
	case slices.ContainsFunc(slices.Collect(maps.Values(t.held)), func(held int64) bool { return held > Whole }):
		return errors.New("a device is given twice")
	}
	return nil
}
