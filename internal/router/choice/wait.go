package choice

import (
	"example.com/allot/schemas"
)

const (
	// usualRunTime is assumed of a container until something says otherwise.
	usualRunTime = schemas.Minute
	// longestWait stands for any longer one.
	longestWait = 1000 * schemas.Day
	million     = 1_000_000
)

// prospect is a cell as one request would find it. It counts in containers of that request's size.
type prospect struct {
	*need
	partition *partition
	queue     *queueLoad
	// slots is how many the request could hold if nothing else ran, and free how many it could start now.
	// free is below 0 if more has been asked for than there is room for.
	slots, free int64
	// idle is the room that nothing holds, whoever waits for it.
	idle int64
	// own is the backlog of its queue, and others that of the other queues.
	own, others int64
}

func newProspect(n *need, leaf string, nodes *pool) prospect {
	p := nodes.partition
	q := p.loadOf(leaf)
	x := prospect{need: n, partition: p, queue: q, slots: plenty, free: plenty, idle: plenty}
	for _, size := range nodes.size {
		whole, sent := p.capacity.of(size.name), p.sent.all.of(size.name)
		idle := whole - p.taken.of(size.name)
		if nodes.kinds != nil {
			whole, idle = nodes.room(size.name, idle)
		}
		pending, sentToQueue := q.pending.of(size.name), q.sent.all.of(size.name)
		// What other queues have pending is not taken off, since the cell would have started it if it could use this room.
		free := idle - pending - sent
		if ceiling := q.ceiling.of(size.name); ceiling > 0 {
			whole, free = min(whole, ceiling), min(free, ceiling-q.used.of(size.name)-pending-sentToQueue)
		}
		x.slots = min(x.slots, whole/size.value)
		x.idle = min(x.idle, idle/size.value)
		x.free = min(x.free, free/size.value)
		x.own = max(x.own, (pending+sentToQueue)/size.value)
		x.others = max(x.others, (p.pending.of(size.name)-pending+sent-sentToQueue)/size.value)
	}
	// What fits into the free room will not wait.
	x.own = min(x.own, max(-x.free, 0))
	return x
}

// room returns how much of a resource the pool's kinds have, and how much of that is idle.
// Nodes' rollups come less often than their partition's, so that bounds it.
func (p *pool) room(resource string, idleInPartition int64) (whole, idle int64) {
	var taken int64
	for _, k := range p.kinds {
		whole = sum(whole, scale(k.room.of(resource), k.nodes, 1))
		taken = sum(taken, k.taken.of(resource))
	}
	return whole, min(whole-taken, idleInPartition)
}

// fullness is the part of its slots that would be taken or asked for, in millionths.
func (x *prospect) fullness() int64 { return scale(sum(x.slots-x.free, x.count), million, x.slots) }

// wait returns how long the request's last container would wait, going by the cell's load.
func (x *prospect) wait() schemas.Duration {
	if x.count <= x.free {
		return 0
	}
	var slotMS int64
	if x.queue.fifo || x.Gang {
		slotMS = x.slotTimeInTurn()
	} else {
		slotMS = x.slotTimeSharing()
	}
	return min(max(schemas.Duration(scale(slotMS, 1, x.slots)), 1), longestWait)
}

// left is how many of its containers could not start at once.
func (x *prospect) left() int64 { return x.count - max(x.free, 0) }

// slotTimeInTurn is for a request that starts after all the backlog of its queue.
// A gang does so under any policy, since room is held for those before it.
func (x *prospect) slotTimeInTurn() int64 {
	starts := sum(x.left(), x.own)
	return scale(sum(starts, x.othersDuring(x.own)), x.partition.turnover.runTime(), 1)
}

// slotTimeSharing is for a request that shares its queue with the other apps there, and so does not wait behind all their backlog.
// Up to its share, only apps that have yet to start go before it. Beyond that, each rival starts as much as it does.
func (x *prospect) slotTimeSharing() int64 {
	weight, otherWeights := x.weights()
	rivals := x.queue.waitingApps + x.queue.sent.requests
	share := max(scale(x.slots, weight, weight+otherWeights)/(1+rivals), 1)
	beyond := min(x.left(), max(x.count-share, 0))
	within := x.left() - beyond

	aheadWithin := min(x.own, scale(within, x.queue.unstartedApps+x.queue.sent.requests, 1))
	aheadBeyond := min(x.own-aheadWithin, scale(beyond, rivals, 1))
	startsBeyond := sum(beyond, aheadBeyond)

	// Beyond its share it waits for its own containers to end, which takes as long in any cell.
	ownRunTime := int64(usualRunTime)
	if x.ExpectedSeconds > 0 {
		ownRunTime = scale(x.ExpectedSeconds, int64(schemas.Second), 1)
	}
	return sum(
		scale(sum(within, aheadWithin), x.partition.turnover.runTime(), 1),
		scale(sum(startsBeyond, x.othersDuring(startsBeyond)), ownRunTime, 1))
}

// weights returns that of its queue, and the sum of those of the other leaves that wait. The tree above them is left aside.
func (x *prospect) weights() (own, others int64) {
	others = int64(x.partition.waitingWeight)
	if x.queue.waiting {
		others -= int64(x.queue.weight)
	}
	return max(int64(x.queue.weight), 1), others
}

// othersDuring returns how many containers the other queues start while its own starts so many.
func (x *prospect) othersDuring(starts int64) int64 {
	weight, otherWeights := x.weights()
	return min(x.others, scale(starts, otherWeights, weight))
}

// waitByHistory is for a queue whose work waits although there is room, as it does behind max_running_apps,
// a user's limit, or room that is scattered over the nodes. The load does not show that, but its latest allocations do.
func (x *prospect) waitByHistory() schemas.Duration {
	if !x.queue.waiting || x.idle < x.together {
		return 0
	}
	// The history may be old, so it counts only as far as what waits now bears it out.
	return min(schemas.Duration(x.queue.history.P50), x.queue.oldestWait)
}
