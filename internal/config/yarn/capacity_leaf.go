package yarn

import (
	"cmp"
	"math"

	"example.com/allot/schemas"
)

func (f *capacityFile) readLeaf(q *capacityQueue) {
	q.Policy = schemas.PolicyFIFO
	switch s := f.of(q, "ordering-policy"); s.text() {
	case "", "fifo":
	case "fifo-with-partitions", "fifo-for-pending-apps":
		f.note(s, "became plain fifo")
	case "fair":
		q.Policy = schemas.PolicyFair
	default:
		f.refuseOrder(s, "leaf", "fifo or fair")
	}
	if s := f.getFull("yarn.cluster.max-application-priority"); s.written() && q.Policy == schemas.PolicyFIFO {
		q.MaxPriority = int(f.whole(s))
	}
	// YARN lifts these two defaults for the queues that it creates flexibly.
	masters, factor := f.ownOrGlobal(q, "maximum-am-resource-percent"), f.ownOrGlobal(q, "user-limit-factor")
	masterShare, userFactor := f.numberOr(masters, 0.1), f.numberOr(factor, 1)
	if q.flexible {
		masterShare, userFactor = f.numberOr(f.of(q, "maximum-am-resource-percent"), 1), f.numberOr(f.of(q, "user-limit-factor"), -1)
	}
	q.MaxMasterShare = f.decimal(masters, masterShare, 0, schemas.One)
	// At 1 YARN still holds each user's masters to a part of the capacity, where allot would lift the limit.
	if q.hasMin() {
		*q.MaxMasterShare = min(*q.MaxMasterShare, schemas.One-1)
	}
	switch {
	case userFactor == -1:
	case q.hasMin():
		q.UserLimitFactor = f.decimal(factor, userFactor, 1, schemas.MaxWeight)
	case factor.written():
		f.note(factor, "multiplies the queue's min, and %s has none", q.path)
	}
	f.readUserShares(q)
	f.readMaxApps(q)
}

func (f *capacityFile) readUserShares(q *capacityQueue) {
	s := f.ownOrGlobal(q, "minimum-user-limit-percent")
	least := f.numberOr(s, 100)
	q.UserWeights = map[string]schemas.Decimal{}
	for _, user := range sortedKeys(q.userWeights) {
		written := q.userWeights[user]
		w := f.number(written)
		if w < 0 || w*least > 100.00001 {
			f.refuse(written, "must be from 0 to 100 ÷ minimum-user-limit-percent, which is %v in %s", least, q.path)
		}
		if w != 1 {
			q.UserWeights[user] = *f.decimal(written, w, 0, schemas.MaxWeight)
		}
	}
	if least != 100 || len(q.UserWeights) > 0 && q.UserLimitFactor == nil {
		q.UserLimitPercent = f.decimal(s, least, 1, 100*schemas.One)
	}
}

func (f *capacityFile) readMaxApps(q *capacityQueue) {
	most := int64(-1)
	if s := f.of(q, "maximum-applications"); s.written() {
		most = f.whole(s)
	}
	if s := f.get("global-queue-max-application"); most < 0 && s.written() && f.whole(s) > 0 {
		most = f.whole(s)
	}
	if part, known := q.largestPart(); most < 0 && known && !q.flexible {
		most = int64(float64(f.systemApps)*part + 1e-6)
		if most == 0 {
			f.note(q.setting(), "takes no apps, as in YARN, since its part of maximum-applications is 0: raise its max_apps to use it")
		}
	}
	// A limit that root's hides still counts if one user's part of it is less.
	if most >= 0 && float64(most)*q.partOfOneUser() < float64(f.systemApps) {
		q.MaxApps = new(int(min(most, math.MaxInt32)))
	}
}

// partOfOneUser returns the part of a leaf's maximum-applications that YARN lets one user have.
func (q *capacityQueue) partOfOneUser() float64 {
	if q.UserLimitFactor == nil {
		return 1
	}
	percent := *cmp.Or(q.UserLimitPercent, new(100*schemas.One))
	return min(float64(percent)/float64(100*schemas.One)*float64(*q.UserLimitFactor)/float64(schemas.One), 1)
}
