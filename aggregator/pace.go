package aggregator

import "example.com/allot/schemas"

// MaxDelay is the longest that a live Aggregator lets a decision go without rollups of the partitions and queues.
const MaxDelay = 5 * schemas.Second

const (
	// minGap lets one set of rollups cover a flurry of decisions.
	minGap = schemas.Second / 4
	// maxSaved is how many sets a quiet cluster may save up, enough for a run of commands.
	maxSaved = 30
)

// pace rations the sets of partition and queue rollups that come between intervals.
//
// Every set costs a stretch of time, chosen so that a cluster that never rests writes
// about as many early rollups as periodic ones. Time in which none is written is saved up.
type pace struct {
	// members is the number of users, apps and nodes in the latest periodic report.
	members int
	// paidAt is when the sets so far are paid for. Savings put it in the past.
	paidAt schemas.Time
	// allowedAt is the earliest time for the next early set.
	allowedAt schemas.Time
}

// charge notes a set of size rollups, whether early or periodic.
func (p *pace) charge(now schemas.Time, size int, interval schemas.Duration) {
	share := float64(size) / float64(max(2*size+p.members, 1))
	cost := min(schemas.Duration(share*float64(interval)), MaxDelay)
	// A periodic set comes whether or not it can be paid for, so it leaves no debt but its own.
	p.paidAt = min(max(p.paidAt, now.Add(-maxSaved*cost)), now).Add(cost)
	p.allowedAt = max(p.paidAt, now.Add(minGap))
}
