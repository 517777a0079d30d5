package admit

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/release"
)

// line has the apps that wait for one limit, oldest first.
type line struct {
	limit *ledger.AppLimit
	apps  btree.Tree[btree.Plain]
}

// place is where an app stands. Its serial changes if it arrives anew with a request that was deferred.
type place struct {
	line   *line
	serial uint64
}

func keyOf(serial uint64) btree.Key { return btree.Key{Major: int64(serial)} }

func isLimited(a *ledger.App) bool { return a.Queue.LimitsApps || a.User.RunningApps.Most != nil }

// ReviewApps admits the apps that may run, oldest first, and takes back the places that apps have no use for.
func (x *Admission) ReviewApps() {
	x.CatchUp()
	if x.reviewAll {
		for a := range x.l.Apps().All {
			x.leaveLine(a)
			x.toReview[a] = struct{}{}
		}
	}
	if x.nodesChanged {
		x.reviewDormant()
	}
	x.reviewAll, x.nodesChanged = false, false
	if len(x.toReview)+len(x.opened) == 0 {
		return
	}

	// Apps that have just begun to wait are in the line of a limit that is never full.
	arrivals := new(ledger.AppLimit)
	for _, a := range slices.SortedFunc(maps.Keys(x.toReview), func(a, b *ledger.App) int { return cmp.Compare(a.Serial, b.Serial) }) {
		x.review(a, arrivals)
	}
	x.CatchUp()
	x.open(arrivals)
	x.admitFromLines()
}

func (x *Admission) review(a *ledger.App, arrivals *ledger.AppLimit) {
	limited := isLimited(a)
	switch {
	case !limited && !a.Admitted:
		x.leaveLine(a)
		x.l.Admit(a, true)
	case !limited:
	case !a.Admitted && a.Waiting == 0:
		x.leaveLine(a)
	case !a.Admitted && (x.inLine[a].line == nil || x.inLine[a].serial != a.Serial):
		x.leaveLine(a)
		x.joinLine(a, arrivals)
	case a.Admitted && !x.hasWork(a):
		x.l.Admit(a, false)
	}
	if limited {
		x.watchDormant(a)
	}
	if a.Blocks != 0 {
		x.releaseRoomOf(a)
	}
}

// hasWork reports whether an app has work that runs or could. Only then does it count towards a limit.
func (x *Admission) hasWork(a *ledger.App) bool {
	if a.Running > 0 || a.Waiting == 0 || a.Queue.Paused || a.Blocks&ledger.Suspended != 0 {
		return a.Running > 0
	}
	masterFirst := a.MastersWaiting > 0 && a.Queue.LimitsMasters
	for r := range x.l.Arrived(a) {
		if r.Waiting > 0 && (r.IsMaster() || !masterFirst) && x.CouldStart(r) {
			return true
		}
	}
	return false
}

func (x *Admission) releaseRoomOf(a *ledger.App) {
	hasHolders := func(in *ledger.PartitionApp) bool { return len(in.Queue.Partition.Holders) > 0 }
	if !slices.ContainsFunc(a.Partitions, hasHolders) {
		return
	}
	for r := range x.l.Arrived(a) {
		release.All(x.l, r)
	}
}

// admitFromLines takes the oldest app of any line whose limit has room, until there is none.
func (x *Admission) admitFromLines() {
	// firsts has the first app of each such line, oldest first.
	var firsts btree.Tree[btree.Plain]
	for open := range x.opened {
		firsts.Put(*open.apps.First())
	}
	x.opened = map[*line]struct{}{}

	for !firsts.Empty() {
		first := *firsts.First()
		firsts.Remove(first.Key)
		a := x.l.App(ledger.AppID(first.ID))
		from := x.inLine[a].line
		if from.limit.Full() {
			continue
		}
		x.leaveLine(a)
		if !from.apps.Empty() {
			firsts.Put(*from.apps.First())
		}
		if full := a.FullLimit(); full != nil {
			x.joinLine(a, full)
		} else if x.hasWork(a) {
			x.l.Admit(a, true)
		}
		x.watchDormant(a)
	}
}

func (x *Admission) openLinesOf(a *ledger.App) {
	for limit := range a.Limits {
		x.open(limit)
	}
}

func (x *Admission) open(limit *ledger.AppLimit) {
	if waiting := x.lines[limit]; waiting != nil && !limit.Full() {
		x.opened[waiting] = struct{}{}
	}
}

func (x *Admission) joinLine(a *ledger.App, limit *ledger.AppLimit) {
	joined := x.lines[limit]
	if joined == nil {
		joined = &line{limit: limit}
		x.lines[limit] = joined
	}
	joined.apps.Put(btree.Entry[btree.Plain]{Key: keyOf(a.Serial), ID: int32(a.ID)})
	x.inLine[a] = place{joined, a.Serial}
}

func (x *Admission) leaveLine(a *ledger.App) {
	x.forgetDormant(a)
	left, serial := x.inLine[a].line, x.inLine[a].serial
	if left == nil {
		return
	}
	delete(x.inLine, a)
	left.apps.Remove(keyOf(serial))
	if left.apps.Empty() {
		delete(x.lines, left.limit)
		delete(x.opened, left)
	}
}
