package waitlist

import (
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/allot/scheduler/internal/resource"
)

type thing int32

// model is the lists as a plain table.
type model struct {
	needs    map[thing]Need
	spots    map[thing][]Spot
	declines func(thing, Maker) bool
}

func (m *model) takers(at Spot, o *Offer) (takers []thing) {
	for id, need := range m.needs {
		enough := need.Size.Fits(o.Room) && need.Seconds <= o.Seconds && (!o.Closes || need.Runs <= o.ClosesIn) && (need.Members <= 1 || o.Holds(need.Size, need.Members))
		if enough && slices.Contains(m.spots[id], at) && !m.declines(id, o.Maker) {
			takers = append(takers, id)
		}
	}
	slices.Sort(takers)
	return takers
}

func TestTakersAreThoseOfAPlainTable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	size := func() resource.Vector {
		return resource.Of(1+random.Int64N(50), random.Int64N(8), random.Int64N(2), random.Int64N(2))
	}
	m := model{map[thing]Need{}, map[thing][]Spot{}, func(id thing, maker Maker) bool { return (int(id)+int(maker))%3 == 0 }}
	var lists Lists[thing]
	taken := 0
	for range 4000 {
		id := thing(random.IntN(300))
		lists.Remove(id)
		m.needs[id], m.spots[id] = Need{size(), random.IntN(4), random.Int64N(9), random.Int64N(9)}, nil
		for _, at := range random.Perm(3)[:random.IntN(3)] {
			lists.Add(id, Spot(at), m.needs[id])
			m.spots[id] = append(m.spots[id], Spot(at))
		}

		// There are more makers than a list remembers.
		at, offer := Spot(random.IntN(3)), &Offer{Room: size(), Seconds: random.Int64N(12), Maker: Maker(random.IntN(2 * mostMakers))}
		offer.Closes, offer.ClosesIn = random.IntN(2) == 0, random.Int64N(9)
		offer.Holds = func(size resource.Vector, members int) bool { return size.Times(offer.Room) >= members }
		got := lists.Takers(at, offer, func(id thing) bool { return m.declines(id, offer.Maker) })
		slices.Sort(got)
		if want := m.takers(at, offer); !slices.Equal(got, want) {
			t.Fatalf("%+v is taken by %v, want %v", offer, got, want)
		}
		taken += len(got)
	}
	for id := range m.needs {
		lists.Remove(id)
	}
	if taken == 0 || !lists.Empty() {
		t.Errorf("%d offers were taken, and at the end Empty is %v", taken, lists.Empty())
	}
}

func TestWhatHasDeclinedIsAskedOnlyByAnotherMaker(t *testing.T) {
	var lists Lists[thing]
	lists.Add(7, 0, Need{Size: resource.Of(1)})
	asked := 0
	for _, maker := range []Maker{1, 1, 2, 1, 2} {
		lists.Takers(0, &Offer{Room: resource.Of(1), Maker: maker}, func(thing) bool { asked++; return true })
	}
	if asked != 2 {
		t.Errorf("it was asked %d times by two makers", asked)
	}
}
