package preempt

import (
	"maps"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// Almost any change could turn a plan that failed into one that succeeds, but to try them all each time would make
// every round pay for all that waits. So the leaves are reviewed in rotation, each at the price of its last failures,
// out of a fixed allowance. Prices count in requests passed over.
const (
	// A rotation that costs no more than wholeAllowance is paid for at once, and a dearer one in parts of partAllowance.
	wholeAllowance, partAllowance = 512, 32
	// roundAllowance bounds all of a round's reviews. A round that has nothing else to do may spend it at once.
	roundAllowance = 16_384
	leafPrice      = 8
	// A plan that fails costs planPrice, and one more for each effortPerPrice nodes and containers that it looked at.
	planPrice, effortPerPrice = 2, 64
	// reviewInterval is the time between rounds that only review, while some leaves are out of date.
	reviewInterval = schemas.Second
)

// reviews is a partition's rotation.
type reviews struct {
	// rotation has the leaves, the next to be reviewed first.
	rotation []*watchedLeaf
	// prices sums the failures and passed of all the leaves.
	prices int
	// version rises with each change, and upToDate counts the leaves that have been reviewed since.
	version, upToDate int
	nextReview        schemas.Time
	// spent counts in this round, and idle is set if it has nothing else to do.
	spent int
	idle  bool
	// sparedAt is when a plan last had to spare a container because that had only just started. It counts while spared is set.
	spared   bool
	sparedAt schemas.Time

	// fairShares is nil until it is first needed. It is as of sharesOf, and sharesPaid has been paid towards the next.
	fairShares map[*ledger.PartitionQueue]resource.Vector
	sharesOf   sharesVersion
	sharesPaid int
}

// sharesVersion changes whenever a partition's fair shares may have.
type sharesVersion struct{ apps, partition int }

func (r *reviews) outdateReviews() {
	r.version++
	r.upToDate = 0
}

func (r *reviews) beginReviews(now schemas.Time, quiet bool) {
	due := r.nextReview <= now
	r.spent, r.idle = 0, due && quiet
	if due {
		r.nextReview = timer.Never
	}
	if r.spared && r.sparedAt < now {
		r.spared = false
		r.outdateReviews()
	}
}

func (p *partition) endReviews(now schemas.Time) {
	switch {
	case len(p.leaves) == 0:
		p.rotation, p.nextReview, p.spared = nil, timer.Never, false
	case p.upToDate < len(p.leaves) || p.spared || p.sharesPaid > 0:
		p.nextReview = min(p.nextReview, now.Add(reviewInterval))
	default:
		p.nextReview = timer.Never
	}
}

// allowance returns what may be paid now towards work of some price.
func (r *reviews) allowance(price int) int {
	switch {
	case r.idle:
		return roundAllowance
	case price <= wholeAllowance:
		return wholeAllowance
	}
	return partAllowance
}

// setPrices replaces the parts of a leaf's price that follow from its looks.
func (r *reviews) setPrices(leaf *watchedLeaf, failures, passed int) {
	r.prices += failures + passed - leaf.failures - leaf.passed
	leaf.failures, leaf.passed = failures, passed
}

// reviewLeaves gives the next leaves their turn. One that is too dear pays what it can and goes to the back, so it holds up no other for long.
func (x *Preemption) reviewLeaves(p *partition) {
	if p.cutShort {
		// A search that goes on over several rounds would never end if its failures were forgotten.
		return
	}
	left := min(p.allowance(p.prices+len(p.leaves)*leafPrice), roundAllowance-p.spent)
	for turns := len(p.rotation); turns > 0 && left > 0; turns-- {
		leaf := p.rotation[0]
		p.rotation = p.rotation[1:]
		if leaf.gone {
			continue
		}
		p.rotation = append(p.rotation, leaf)
		if leaf.price == 0 {
			leaf.price = leafPrice + leaf.failures + leaf.passed
		}
		paid := min(leaf.price, left)
		leaf.price -= paid
		left -= paid
		p.spent += paid
		if leaf.price == 0 {
			x.review(p, leaf)
		}
	}
}

// review forgets a leaf's failures, and watches it afresh.
func (x *Preemption) review(p *partition, leaf *watchedLeaf) {
	leaf.failed = nil
	p.setPrices(leaf, 0, 0)
	if leaf.reviewed != p.version {
		leaf.reviewed = p.version
		p.upToDate++
	}
	x.watch(p, leaf.of)
}

// fairShare returns a queue's fair share as it was last worked out.
func (x *Preemption) fairShare(p *partition, q *ledger.PartitionQueue) resource.Vector {
	if p.fairShares == nil {
		p.fairShares, p.sharesOf = x.shares.FairShares(p.of), x.sharesVersion(p)
	}
	return p.fairShares[q]
}

func (x *Preemption) sharesVersion(p *partition) sharesVersion {
	return sharesVersion{x.l.AppsVersion, p.of.Version}
}

func (x *Preemption) sharesLag(p *partition) bool {
	return p.fairShares != nil && p.sharesOf != x.sharesVersion(p)
}

// reviewShares works the fair shares out again once that is paid for. It visits every queue, and each new app may change them.
func (x *Preemption) reviewShares(p *partition) {
	if !x.sharesLag(p) {
		return
	}
	price := x.l.QueueCount * leafPrice
	p.sharesPaid += p.allowance(price)
	if p.sharesPaid >= price {
		x.refreshShares(p)
	}
}

// refreshShares brings the fair shares up to date, and reports whether they have changed.
func (x *Preemption) refreshShares(p *partition) (changed bool) {
	if !x.sharesLag(p) {
		return false
	}
	before := p.fairShares
	p.fairShares, p.sharesOf, p.sharesPaid = x.shares.FairShares(p.of), x.sharesVersion(p), 0
	if maps.EqualFunc(before, p.fairShares, resource.Vector.Equal) {
		return false
	}
	p.outdateReviews()
	p.forgetPlans()
	return true
}
