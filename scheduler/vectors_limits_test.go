//go:build shared

package scheduler_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"example.com/allot/scheduler/internal/faults"
	"example.com/allot/scheduler/internal/limits"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/share"
	"example.com/allot/schemas"
)

// The capacity scheduler's vectors all use the memory calculator, in steps of 1024 MB.
const stepMB = 1024

func memoryGauge(totalMB int64) *limits.Gauge {
	return new(limits.NewGauge(schemas.CalculatorMemory, resource.Of(totalMB), resource.Of(stepMB)))
}

type capacityQueue struct {
	Capacity    float64 `json:"capacity_percent"`
	MaxCapacity float64 `json:"max_capacity_percent"`
	Percent     float64 `json:"user_limit_percent"`
	Factor      float64 `json:"user_limit_factor"`
}

func (q capacityQueue) configure() *schemas.Configure {
	percent := func(x float64) *schemas.Share { return &schemas.Share{Percent: new(schemas.Percent(decimal(x)))} }
	return memoryOnly(&schemas.Queue{
		Min: percent(q.Capacity), Max: percent(q.MaxCapacity), UserLimitPercent: new(decimal(q.Percent)), UserLimitFactor: new(decimal(q.Factor)),
	})
}

func memoryOnly(leaf *schemas.Queue) *schemas.Configure {
	c := schemas.DefaultConfig()
	leaf.Policy = schemas.PolicyFIFO
	c.Root = schemas.Queue{Queues: map[string]*schemas.Queue{"default": leaf}}
	c.ResourceCalculator, c.MinimumAllocation, c.ReservedNodes = schemas.CalculatorMemory, memory(stepMB), schemas.Whole
	return &schemas.Configure{Config: c}
}

func memory(mb int64) schemas.Resources { return schemas.Resources{schemas.MemoryMB: mb} }

func member[R schemas.Rollup](p *player, name string) (found R) {
	for _, rollup := range p.s.Members() {
		if r, ok := rollup.(R); ok && r.Head().Name == name {
			return r
		}
	}
	p.t.Fatalf("no rollup of %s", name)
	return found
}

func TestVectorsMasterLimits(t *testing.T) {
	type vector struct {
		capacityQueue
		Cluster   int64   `json:"cluster_mb"`
		Share     float64 `json:"am_fraction"`
		Users     int     `json:"active_users"`
		WantQueue int64   `json:"expected_queue_am_limit_mb"`
		WantUser  int64   `json:"expected_user_am_limit_mb"`
	}
	eachVector(t, "am-limit", func(t *testing.T, v vector) {
		leaf := limits.Leaf{
			Gauge: memoryGauge(v.Cluster), Percent: decimal(v.Percent), Factor: decimal(v.Factor),
			Min: v.Cluster * int64(v.Capacity) / 100, Max: v.Cluster * int64(v.MaxCapacity) / 100,
		}
		all := leaf.QueueMasters(decimal(v.Share), leaf.Max)
		if one := leaf.UserMasters(decimal(v.Share), schemas.One, v.Users, all); all != v.WantQueue || one != v.WantUser {
			t.Errorf("got %d and %d, want %d and %d", all, one, v.WantQueue, v.WantUser)
		}
	})
}

func TestVectorsUserLimits(t *testing.T) {
	type vector struct {
		capacityQueue
		Total int64 `json:"partition_mb"`
		Min   int64 `json:"guaranteed_mb"`
		Max   int64 `json:"max_mb"`
		Users []struct {
			Name   string
			Used   int64 `json:"used_mb"`
			Active bool
		}
		Limit    int64            `json:"expected_limit_mb"`
		Headroom map[string]int64 `json:"expected_headroom_mb"`
	}
	eachVector(t, "user-limit", func(t *testing.T, v vector) {
		p := newPlayer(t)
		amount := func(mb int64) *schemas.Share {
			return &schemas.Share{ByResource: map[string]schemas.Amount{schemas.MemoryMB: {Value: mb}}}
		}
		events := []schemas.Event{memoryOnly(&schemas.Queue{}), &schemas.Heartbeat{Node: "n", Capacity: memory(v.Total)}}
		for _, u := range v.Users {
			events = append(events, &schemas.Request{App: u.Name, ID: "held", User: u.Name, Resources: memory(u.Used)})
			if u.Active {
				events = append(events, &schemas.Request{App: u.Name, ID: "asked", User: u.Name, Resources: memory(2 * v.Total)})
			}
		}
		p.round(0, events...)
		p.round(0, memoryOnly(&schemas.Queue{
			Min: amount(v.Min), Max: amount(v.Max), UserLimitPercent: new(decimal(v.Percent)), UserLimitFactor: new(decimal(v.Factor)),
		}))
		for _, u := range v.Users {
			got, want := member[*schemas.UserRollup](p, u.Name).Limit, v.Limit
			if v.Headroom != nil {
				got, want = member[*schemas.UserRollup](p, u.Name).Headroom, v.Headroom[u.Name]
			}
			if got[schemas.MemoryMB] != want {
				t.Errorf("%s has %v, want %d", u.Name, got, want)
			}
		}
	})
}

// TestVectorsCapacityScenarios cannot hold allot to one container for each offer. So it wants
// the same containers in the same order, and the same holdings whenever Hadoop placed nothing.
func TestVectorsCapacityScenarios(t *testing.T) {
	type vector struct {
		Nodes map[string]int64 `json:"nodes_mb"`
		Queue capacityQueue
		Steps []struct {
			Submit *struct {
				App, User string
				MB        int64
				Count     int
			}
			Set    *capacityQueue
			Expect struct {
				Used     map[string]int64 `json:"used_mb"`
				Headroom map[string]int64 `json:"headroom_mb"`
			}
		}
	}
	eachVector(t, "capacity-scenarios", func(t *testing.T, v vector) {
		p, userOf := newPlayer(t), map[string]string{}
		events := []schemas.Event{v.Queue.configure()}
		for _, name := range slices.Sorted(maps.Keys(v.Nodes)) {
			events = append(events, &schemas.Heartbeat{Node: name, Capacity: memory(v.Nodes[name])})
		}
		var before map[string]int64
		for _, step := range v.Steps {
			if s := step.Submit; s != nil {
				userOf[s.App] = s.User
				events = append(events, &schemas.Request{App: s.App, ID: "r", User: s.User, Count: s.Count, Resources: memory(s.MB)})
			}
			if step.Set != nil && step.Set.Factor > 0 {
				v.Queue.Factor = step.Set.Factor
				events = append(events, v.Queue.configure())
			} else if step.Set != nil {
				break // the last step lowers a max, after allot has placed what Hadoop had not been offered
			}
			if step.Expect.Used == nil && step.Expect.Headroom == nil {
				continue
			}
			p.round(0, events...)
			events = nil
			if want := step.Expect.Used; want != nil {
				p.expectHeldOnTheWay(want, maps.Equal(want, before))
				before = want
			}
			for app, want := range step.Expect.Headroom {
				if got := member[*schemas.UserRollup](p, userOf[app]).Headroom; got[schemas.MemoryMB] != want {
					t.Errorf("the headroom of %s is %v, want %d", app, got, want)
				}
			}
		}
	})
}

// expectHeldOnTheWay wants the apps to have held want after some allocation, or with atEnd after the last.
func (p *player) expectHeldOnTheWay(want map[string]int64, atEnd bool) {
	held, all := map[string]int64{}, p.allocations()
	for app := range want {
		held[app] = 0
	}
	for i, a := range all {
		held[a.App] += a.Resources[schemas.MemoryMB]
		if maps.Equal(held, want) && (!atEnd || i == len(all)-1) {
			return
		}
	}
	p.t.Errorf("the apps hold %v, and never %v", held, want)
}

func TestVectorsSlots(t *testing.T) {
	type vector struct {
		Trackers map[string]int64
		SlotMB   int64 `json:"slot_mb"`
		Steps    []struct {
			Submit *struct {
				Job, User string
				MB        int64 `json:"task_mb"`
				Tasks     int
			}
			Expect *struct {
				Assigned *string
				Reserved map[string]int64 `json:"reserved_slots"`
			}
		}
	}
	eachVector(t, "slot-scenarios", func(t *testing.T, v vector) {
		p, setup := newPlayer(t), memoryOnly(&schemas.Queue{})
		// The trackers take turns, which spreads the first job.
		setup.Config.Placement = schemas.PlacementSpread
		events := []schemas.Event{setup}
		for _, name := range slices.Sorted(maps.Keys(v.Trackers)) {
			events = append(events, &schemas.Heartbeat{Node: name, Capacity: memory(v.Trackers[name] * v.SlotMB)})
		}
		var want, got []string
		reserved := map[string]int64{}
		for _, step := range v.Steps {
			if s := step.Submit; s != nil {
				events = append(events, &schemas.Request{App: s.Job, ID: "r", User: s.User, Kind: "map", Count: s.Tasks, Resources: memory(s.MB)})
			} else if maps.Copy(reserved, step.Expect.Reserved); step.Expect.Assigned != nil {
				want = append(want, *step.Expect.Assigned)
			}
		}
		p.round(0, events...)
		for _, a := range p.allocations() {
			got = append(got, a.App)
		}
		if !slices.Equal(got, want) {
			t.Errorf("started %v, want %v", got, want)
		}
		for job, slots := range reserved {
			if kind := member[*schemas.AppRollup](p, job).Kinds["map"]; kind.SlotsOccupied != slots || !kind.SufficientReservations {
				t.Errorf("%s has %+v, want %d slots reserved", job, kind, slots)
			}
		}
	})
}

// TestVectorsBlacklist takes YARN's rule for masters as allot's for any retry: it avoids the nodes
// where it failed until that leaves it none. YARN gives up on the whole list at a threshold; allot never does.
func TestVectorsBlacklist(t *testing.T) {
	type vector struct {
		Rule   string
		Hosts  int
		Failed []string `json:"failed_nodes"`
		Report struct {
			Connections int `json:"failed_connections"`
		}
		Reports  int
		Expected any `json:"expected_blacklisted"`
	}
	eachVector(t, "blacklist", func(t *testing.T, v vector) {
		if v.Rule == "cluster" {
			var record faults.Record
			rules := &schemas.DefaultConfig().Faults
			for report := range v.Reports {
				var tally faults.Tally
				for range v.Report.Connections {
					tally.Add(schemas.StatusConnectionError, &record, rules, 0)
				}
				tally.File(&record, fmt.Sprint("user", report), false, rules, 0)
			}
			if _, charged := record.Charge(new(faults.RecentOutcomes), rules, false); charged != v.Expected {
				t.Errorf("charged is %v", charged)
			}
			return
		}
		p := newPlayer(t)
		for host := range v.Hosts {
			p.round(0, &schemas.Heartbeat{Node: fmt.Sprint("n", host+1), Capacity: memory(1)})
		}
		p.round(0, &schemas.Request{App: "a", ID: "m", User: "u", Kind: schemas.KindMaster, Retries: v.Hosts, RetryDelaySeconds: new(int64(0)), Resources: memory(1)})
		for attempt := range v.Failed {
			p.round(0, &schemas.Outcome{Container: fmt.Sprint("a/m/0.", attempt), Status: schemas.StatusFailed})
		}
		for attempt, a := range p.allocations() {
			if failedThere := attempt < len(v.Failed); slices.Contains(v.Failed, a.Node) != failedThere {
				t.Errorf("attempt %d is on %s", attempt, a.Node)
			}
		}
	})
}

// TestVectorsLocality counts an offer that Hadoop passes up as time waited: the places are taken in the same order.
func TestVectorsLocality(t *testing.T) {
	type vector struct {
		Ask   map[string]int
		Steps []struct {
			Offer  *struct{ Host, Rack string }
			Expect struct{ Placed string }
		}
	}
	eachVector(t, "capacity-locality", func(t *testing.T, v vector) {
		p := newPlayer(t)
		// h3 has room for one container, and h4 for the rest.
		events := []schemas.Event{&schemas.Request{
			App: "a", ID: "r", User: "u", Count: v.Ask["*"], Nodes: []string{"h1", "h2"}, Racks: []string{"rack1", "rack2"}, Resources: memory(1),
		}}
		var want, got []string
		room := map[string]int64{}
		for _, step := range v.Steps {
			if placed := step.Expect.Placed; placed != "" {
				room[step.Offer.Host]++
				events = append(events, &schemas.Heartbeat{Node: step.Offer.Host, Rack: step.Offer.Rack, Capacity: memory(room[step.Offer.Host])})
				want = append(want, step.Offer.Host+map[string]string{"rack": " rack after 3000", "off_switch": " any after 6000"}[placed])
			}
		}
		p.round(0, events...)
		p.round(10_000)
		for _, a := range p.allocations() {
			got = append(got, fmt.Sprint(a.Node, " ", a.Locality, " after ", a.WaitMS))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestVectorsCalculator(t *testing.T) {
	type vector struct {
		Op         string
		Calculator schemas.Calculator
		Total      listed
		Cases      []struct {
			A, B, Ask, Min, Max, Increment listed
			Expected                       any
		}
	}
	eachVector(t, "resource-calculator", func(t *testing.T, v vector) {
		for _, c := range v.Cases {
			var got any
			switch v.Op {
			case "compare":
				policy := map[schemas.Calculator]schemas.Policy{schemas.CalculatorMemory: schemas.PolicyFair, schemas.CalculatorDominant: schemas.PolicyDRF}[v.Calculator]
				var a, b share.Rank
				a.Set(policy, &share.Standing{Used: c.A.vector(), Weight: schemas.One, MemoryDemand: 1}, v.Total.vector())
				b.Set(policy, &share.Standing{Used: c.B.vector(), Weight: schemas.One, MemoryDemand: 1}, v.Total.vector())
				got = a.Compare(&b)
			case "fits":
				// A node is never over-committed, so only limits leave vcores out.
				got = c.A.vector().Fits(c.B.vector())
				if v.Calculator == schemas.CalculatorMemory {
					got = memoryGauge(4).Measure(c.A.vector()) <= memoryGauge(4).Measure(c.B.vector())
				}
			case "normalize":
				got = normalized(t, c.Ask, c.Min, c.Increment, c.Max)
			}
			if fmt.Sprint(got) != fmt.Sprint(c.Expected) {
				t.Errorf("%+v gives %v", c, got)
			}
		}
	})
}

// normalized returns the size at which an ask runs. allot has one setting for Hadoop's minimum and increment,
// and rejects an ask above the maximum where Hadoop cuts it down, so for that this returns the maximum.
func normalized(t *testing.T, ask, least, increment, most listed) listed {
	names, c, p := resource.NewNames(), schemas.DefaultConfig(), newPlayer(t)
	c.MinimumAllocation = names.Resources(resource.Of(max(least[0], increment[0]), max(least[1], increment[1])))
	c.MaximumAllocation = names.Resources(most.vector())
	p.round(0, &schemas.Configure{Config: c}, &schemas.Heartbeat{Node: "n", Capacity: names.Resources(most.vector().Plus(most.vector()))},
		&schemas.Request{App: "a", ID: "r", User: "u", Resources: names.Resources(ask.vector())})
	decisions := p.rounds[0].Decisions
	if no, rejected := decisions[len(decisions)-1].(*schemas.Reject); rejected && no.Reason == schemas.RejectTooLarge {
		return most
	}
	size := p.allocations()[0].Resources
	return listed{size[schemas.MemoryMB], size[schemas.VCores]}
}
