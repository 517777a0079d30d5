package scheduler_test

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/usage"
	"example.com/allot/schemas"
)

// twinUsage has the accounts of all tenants, for good. It trusts package usage, which has tests of its own, with their arithmetic.
type twinUsage struct {
	accounts map[twinTenant]*usage.Account
	rivals   map[twinTenant]*usage.Rivals
	// serial numbers apps, requests and failures as they come.
	serial int
}

// twinTenant is a user in a leaf or, without a user, a queue.
type twinTenant struct {
	partition string
	queue     *twinQueue
	user      string
}

// twinArrival is a place in line.
type twinArrival struct {
	serial int
	at     schemas.Time
}

func (t *twin) arrive() twinArrival {
	t.serial++
	return twinArrival{t.serial, t.now}
}

// arrival is that of the request's latest failure, once only retries of it wait.
func (r *twinRequest) arrival() twinArrival {
	if r.retried.serial > 0 && !slices.ContainsFunc(r.waiting, func(k *twinTask) bool { return k.attempts == 0 }) {
		return r.retried
	}
	return r.arrived
}

func (who twinTenant) party() party {
	if who.user == "" {
		return queueIn(who.partition, who.queue)
	}
	return userIn(who.partition, who.queue, who.user)
}

func (t *twin) vector(a amounts) (v resource.Vector) {
	for position, i := range t.known {
		v.Set(position, a[i])
	}
	return v
}

func ensure[K comparable, V any](all *map[K]*V, key K) *V {
	if *all == nil {
		*all = map[K]*V{}
	}
	if (*all)[key] == nil {
		(*all)[key] = new(V)
	}
	return (*all)[key]
}

func weightOf(settings *schemas.Queue) schemas.Decimal {
	return *cmp.Or(settings.Weight, new(schemas.One))
}

// heaviest is the largest weight that a queue's settings give to any child or user.
func (q *twinQueue) heaviest() schemas.Decimal {
	weights := slices.Collect(maps.Values(q.settings.UserWeights))
	for _, child := range q.settings.Queues {
		weights = append(weights, weightOf(child))
	}
	if q.settings.CreateQueues {
		weights = append(weights, weightOf(cmp.Or(q.settings.Template, &schemas.Queue{})))
	}
	if !q.settings.IsParent() || slices.Max(weights) == 0 {
		weights = append(weights, schemas.One)
	}
	return slices.Max(weights)
}

func (t *twin) tenant(who twinTenant) *usage.Tenant {
	above, policy, weight := who.queue, who.queue.policy(), cmp.Or(who.queue.settings.UserWeights[who.user], schemas.One)
	if who.user == "" {
		above, policy, weight = above.parent, above.parent.childPolicy(), weightOf(above.settings)
	}
	halfLife := cmp.Or(inherited(above, func(s *schemas.Queue) *schemas.Duration { return s.UsageHalfLife }), new(schemas.Day))
	return &usage.Tenant{
		Account: ensure(&t.accounts, who), Among: ensure(&t.rivals, twinTenant{partition: who.partition, queue: above}),
		Rules:  usage.Rules{HalfLife: *halfLife, Weight: weight, Heaviest: above.heaviest()},
		Policy: policy, Held: t.vector(t.claimant(who.party()).used), Capacity: t.vector(t.total(who.partition)),
	}
}

// tenantsOf returns a request's user and its queues but for root, in some partitions.
func tenantsOf(r *twinRequest, partitions ...string) (all []twinTenant) {
	for _, p := range slices.Compact(partitions) {
		all = append(all, twinTenant{p, r.app.queue, r.app.user})
		for q := r.app.queue; q.parent != nil; q = q.parent {
			all = append(all, twinTenant{partition: p, queue: q})
		}
	}
	return all
}

func (t *twin) asNext(r *twinRequest) usage.Next {
	return usage.Next{Size: t.vector(r.total()), Gang: r.unit() > 1, Since: r.arrival().at}
}

// accountStart comes before a container is added to those that run in a partition, and accountEnd before one is taken from them.
func (t *twin) accountStart(r *twinRequest, p string) {
	for _, who := range tenantsOf(r, p, r.Partition) {
		t.tenant(who).Starts(t.now, t.asNext(r))
	}
}

func (t *twin) accountEnd(c *twinContainer) {
	for _, who := range tenantsOf(c.request, c.partition, c.request.Partition) {
		t.tenant(who).Ends(t.now, t.vector(c.request.size))
	}
}

// accountWaits follows any change to what a request waits for.
func (t *twin) accountWaits(r *twinRequest) {
	r.holdBack()
	if next := find(slices.Concat(r.waiting, r.held), (*twinTask).fresh); next != nil {
		r.arrived.at = next.since
	}
	for _, who := range tenantsOf(r, r.Partition) {
		waits := slices.ContainsFunc(t.requests, func(other *twinRequest) bool { return len(other.waiting) > 0 && who.party().asks(other) })
		if waits != ensure(&t.accounts, who).Waits() {
			t.tenant(who).SetWaits(t.now, waits, false)
		}
	}
}

// twinStanding is where a tenant stands among its rivals.
type twinStanding struct {
	usage.Standing
	rank      twinRank
	changedAt schemas.Time
	arrival   int
}

func (t *twin) standingOf(who twinTenant, rank twinRank, first *twinRequest) twinStanding {
	tenant := t.tenant(who)
	return twinStanding{tenant.Standing(t.now, t.asNext(first)), rank, tenant.ChangedAt(), first.arrival().serial}
}

func (s twinStanding) compare(other twinStanding) int {
	remembered := cmp.Or(cmp.Compare(s.Level, other.Level), s.Turn.Compare(other.Turn)) * count(s.rank.tier != tierNeedy)
	return cmp.Or(s.rank.tier-other.rank.tier, remembered, s.rank.compare(other.rank),
		s.Turn.Compare(other.Turn), cmp.Compare(s.changedAt, other.changedAt), s.arrival-other.arrival)
}
