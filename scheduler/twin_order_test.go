package scheduler_test

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"example.com/allot/schemas"
)

// claimant is a queue or an app, as a policy sees it.
type claimant struct {
	used, min, next amounts
	memoryDemand    int64
	weight          schemas.Decimal
	due             schemas.Time
}

// twinRank sorts claimants by tier, and then by each term in turn.
type twinRank struct {
	tier  int
	terms []*big.Rat
}

const (
	tierNeedy = iota
	tierWeighted
	tierWeightless
	tierWithoutDemand
)

func (r twinRank) compare(other twinRank) int {
	return cmp.Or(r.tier-other.tier, slices.CompareFunc(r.terms, other.terms, (*big.Rat).Cmp))
}

func belowMin(used, least, size amounts) bool {
	named := filter([]int{0, 1, 2, 3, 4}, func(i int) bool { return least[i] > 0 && size[i] > 0 })
	return len(named) > 0 && !slices.ContainsFunc(named, func(i int) bool { return used[i] >= least[i] })
}

func (t *twin) rank(p string, policy schemas.Policy, c claimant) twinRank {
	rank, perWeight := twinRank{tier: tierWeightless}, fraction(1, 1)
	if c.weight > 0 {
		rank.tier, perWeight = tierWeighted, fraction(int64(schemas.One), int64(c.weight))
	}
	switch owed := min(c.min[memoryAt], c.memoryDemand); {
	case policy == schemas.PolicyFIFO:
	case policy == schemas.PolicyShortFirst:
		rank.terms = []*big.Rat{fraction(int64(c.due), 1)}
	case policy == schemas.PolicyFair && c.used[memoryAt] < owed:
		rank = twinRank{tierNeedy, []*big.Rat{fraction(c.used[memoryAt], owed)}}
	case policy == schemas.PolicyFair:
		rank.terms = []*big.Rat{product(c.used[memoryAt], perWeight)}
		if c.memoryDemand == 0 {
			rank.tier = tierWithoutDemand
		}
	default:
		total := t.total(p)
		largestFirst := filter(t.known, func(i int) bool { return c.used[i] > 0 && total[i] > 0 })
		slices.SortStableFunc(largestFirst, func(i, j int) int { return cmp.Compare(c.used[j]*total[i], c.used[i]*total[j]) })
		if belowMin(c.used, c.min, c.next) {
			rank.tier, total, perWeight = tierNeedy, c.min, fraction(1, 1)
		}
		for _, i := range filter(largestFirst, func(i int) bool { return total[i] > 0 }) {
			rank.terms = append(rank.terms, product(c.used[i], fraction(1, total[i]), perWeight))
		}
	}
	return rank
}

func (q *twinQueue) policy() schemas.Policy {
	if q.settings.Policy != "" || q.parent == nil {
		return cmp.Or(q.settings.Policy, schemas.PolicyDRF)
	}
	return q.parent.childPolicy()
}

// childPolicy differs for a leaf with a policy for leaves that a reload has left with children.
func (q *twinQueue) childPolicy() schemas.Policy {
	if q.policy().ForLeaves() {
		return schemas.PolicyDRF
	}
	return q.policy()
}

// claimant counts what the party has borrowed as well.
func (t *twin) claimant(who party) claimant {
	return claimant{
		used:         t.running(func(c *twinContainer) bool { return who.pays(c) || who.asks(c.request) }),
		memoryDemand: t.used(who)[memoryAt] + t.pending(who)[memoryAt], weight: schemas.One,
	}
}

// twinTurn is a waiting request, and how its user stands.
type twinTurn struct {
	*twinRequest
	standing int
}

// order returns the requests of p that may start, first to last. The user limits are those in charged.
func (t *twin) order(p, charged string) []twinTurn {
	turns, _ := t.orderBelow(p, charged, t.queue("root"))
	return filter(turns, func(turn twinTurn) bool {
		return t.eligible(turn.twinRequest) && (charged != p || !t.passesCap(turn.twinRequest, t.used))
	})
}

// orderBelow also returns the next request by the policies alone, which decides whether q is needy.
func (t *twin) orderBelow(p, charged string, q *twinQueue) (turns []twinTurn, next *twinRequest) {
	type branch struct {
		standing twinStanding
		turns    []twinTurn
		next     *twinRequest
	}
	var branches []branch
	for _, child := range filter(t.queues, func(child *twinQueue) bool { return child.parent == q }) {
		if turns, next := t.orderBelow(p, charged, child); next != nil {
			c := t.claimant(queueIn(p, child))
			c.min, c.next, c.weight = t.min(p, child), next.size, weightOf(child.settings)
			c.memoryDemand = min(c.memoryDemand, t.ceiling(p, child)[memoryAt])
			branches = append(branches, branch{t.standingOf(twinTenant{partition: p, queue: child}, t.rank(p, q.childPolicy(), c), next), turns, next})
		}
	}
	slices.SortFunc(branches, func(a, b branch) int { return a.standing.compare(b.standing) })
	if own := t.orderInLeaf(p, q); len(own) > 0 {
		// Apps that a reload has left in a parent count as one more child.
		rank := t.rank(p, q.childPolicy(), claimant{used: t.used(ownAppsIn(p, q)), memoryDemand: unbounded, weight: schemas.One})
		at := 0
		for at < len(branches) && rank.compare(branches[at].standing.rank) > 0 {
			at++
		}
		branches = slices.Insert(branches, at, branch{turns: t.withinLimitFirst(charged, q, own), next: own[0]})
	}
	for _, b := range branches {
		turns, next = append(turns, b.turns...), cmp.Or(next, b.next)
	}
	return turns, next
}

func (q *twinQueue) betweenUsers() bool {
	for above := q; above != nil; above = above.parent {
		if between := above.settings.ShareBetween; between != "" {
			return between == schemas.ShareBetweenUsers && !q.policy().ForLeaves()
		}
	}
	return !q.policy().ForLeaves()
}

func (r *twinRequest) priorityInLeaf() int { return min(r.Priority, r.app.queue.settings.MaxPriority) }

func (t *twin) orderInLeaf(p string, q *twinQueue) []*twinRequest {
	waiting := filter(t.requests, func(r *twinRequest) bool { return r.app.queue == q && r.Partition == p && len(r.waiting) > 0 })
	slices.SortFunc(waiting, func(a, b *twinRequest) int {
		return cmp.Or(b.Priority-a.Priority, a.arrival().serial-b.arrival().serial)
	})
	ranks, firsts := map[*twinApp]twinRank{}, map[*twinApp]*twinRequest{}
	for _, r := range waiting {
		if firsts[r.app] == nil {
			c := t.claimant(party{p, func(a *twinApp) bool { return a == r.app }})
			c.due = slices.MinFunc(r.waiting, func(a, b *twinTask) int { return cmp.Compare(a.since, b.since) }).since.Add(r.handicap)
			ranks[r.app], firsts[r.app] = t.rank(p, q.policy(), c), r
		}
	}
	arrival := func(r *twinRequest) twinArrival {
		switch first := firsts[r.app]; {
		case !q.betweenUsers() && first.arrival() == first.arrived:
			return r.app.arrived
		case !q.betweenUsers() || first.Priority > first.priorityInLeaf() && r.priorityInLeaf() == first.priorityInLeaf():
			return first.arrival()
		}
		return r.arrival()
	}
	// An array under max_running stays young, and the later requests of its app stay behind it all the same.
	youth, lastOf := map[*twinRequest]int{}, map[*twinApp]*twinRequest{}
	for _, r := range waiting {
		youth[r] = count(!q.betweenUsers() || t.now < arrival(r).at.Add(5*schemas.Minute))
		if last := lastOf[r.app]; last != nil && last.Priority == r.Priority {
			youth[r] = max(youth[r], youth[last])
		}
		lastOf[r.app] = r
	}
	young := func(r *twinRequest) int { return youth[r] }
	byApp := func(a, b *twinRequest) int {
		return cmp.Or(young(a)-young(b), young(a)*ranks[a.app].compare(ranks[b.app]), arrival(a).serial-arrival(b).serial)
	}
	slices.SortStableFunc(waiting, func(a, b *twinRequest) int { return cmp.Or(b.priorityInLeaf()-a.priorityInLeaf(), byApp(a, b)) })
	if len(waiting) == 0 || !q.betweenUsers() {
		return waiting
	}
	users := map[string]twinStanding{}
	for _, r := range waiting {
		if _, known := users[r.User]; !known {
			who := twinTenant{p, q, r.User}
			c := t.claimant(who.party())
			c.weight = t.tenant(who).Weight
			users[r.User] = t.standingOf(who, t.rank(p, q.policy(), c), r)
		}
	}
	slices.SortStableFunc(waiting, func(a, b *twinRequest) int {
		return cmp.Or(b.priorityInLeaf()-a.priorityInLeaf(), users[a.User].compare(users[b.User]))
	})
	return waiting
}

func (t *twin) withinLimitFirst(charged string, q *twinQueue, requests []*twinRequest) (turns []twinTurn) {
	standings := map[string]int{}
	for _, user := range t.usersOf(q) {
		standings[user] = t.standing(charged, q, user, t.held(userIn(charged, q, user)), charged != requests[0].Partition)
	}
	for _, r := range requests {
		turns = append(turns, twinTurn{r, standings[r.User]})
	}
	slices.SortStableFunc(turns, func(a, b twinTurn) int { return a.standing - b.standing })
	if charged != requests[0].Partition {
		return turns
	}
	for i, turn := range turns {
		if t.passesCap(turn.twinRequest, t.held) || t.behindAtUserMax(turn.twinRequest) {
			turns[i].standing = pastFactor
		}
	}
	return turns
}

// guarantor returns the nearest queue with a min, at or above q, or nil.
func (t *twin) guarantor(p string, q *twinQueue) *twinQueue {
	return find(q.lineage(), func(q *twinQueue) bool { return q.parent != nil && t.min(p, q) != amounts{} })
}

func (t *twin) needy(r *twinRequest) bool {
	g := t.guarantor(r.Partition, r.app.queue)
	return g != nil && belowMin(t.used(queueIn(r.Partition, g)), t.min(r.Partition, g), r.size)
}

// handicap is 10 hours times the root of the likely run time in hours.
func (q *twinQueue) handicap(user string, expected schemas.Duration) schemas.Duration {
	likely := schemas.Day
	if expected > 0 {
		likely = min(expected-expected*q.unused[user]/math.MaxUint16, schemas.Day)
	}
	return schemas.Duration(new(big.Int).Sqrt(big.NewInt(int64(100 * likely * schemas.Hour))).Int64())
}

// learn counts only containers that ran their course, and one for a gang.
func (q *twinQueue) learn(c *twinContainer, d *schemas.End) {
	r := c.request
	if q.policy() != schemas.PolicyShortFirst || c.expected == 0 || c.stopping || d.Status == schemas.StatusLost || r.Gang && c.task.index > 0 {
		return
	}
	if q.unused == nil {
		q.unused = map[string]schemas.Duration{}
	}
	q.unused[r.User] = (q.unused[r.User] + max(c.expected-schemas.Duration(d.RunMS), 0)*math.MaxUint16/c.expected) / 2
}
