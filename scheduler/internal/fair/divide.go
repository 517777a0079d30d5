package fair

import (
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/share"
	"example.com/allot/schemas"
)

// FairShares returns the shares of the queues that have an app that may run, at or below them.
func (s *Shares) FairShares(p *ledger.Partition) map[*ledger.PartitionQueue]resource.Vector {
	row := s.partition(p)
	if row.fair != nil && row.appsVersion == s.l.AppsVersion {
		return row.fair
	}
	active := map[*ledger.PartitionQueue]bool{}
	markActive(p.Root, active)
	if row.fair == nil || !maps.Equal(active, row.active) {
		row.active = active
		row.fair = s.divide(p, func(q *ledger.PartitionQueue) bool { return active[q] })
	}
	row.appsVersion = s.l.AppsVersion
	return row.fair
}

// SteadyShares returns the shares that the queues would have if all were busy.
func (s *Shares) SteadyShares(p *ledger.Partition) map[*ledger.PartitionQueue]resource.Vector {
	return s.divide(p, func(*ledger.PartitionQueue) bool { return true })
}

func markActive(q *ledger.PartitionQueue, active map[*ledger.PartitionQueue]bool) bool {
	found := hasAppThatMayRun(q)
	for _, child := range q.Queue.Children {
		if in := child.Find(q.Partition); child.Apps > 0 && in != nil && markActive(in, active) {
			found = true
		}
	}
	if found {
		active[q] = true
	}
	return found
}

// hasAppThatMayRun is false if a max_running_apps holds back every app of the queue itself.
func hasAppThatMayRun(q *ledger.PartitionQueue) bool {
	if q.Apps.All > q.Apps.Unadmitted || q.Apps.All == 0 {
		return q.Apps.All > 0
	}
	for above := q.Queue; above != nil; above = above.Parent {
		if above.RunningApps.Full() {
			return false
		}
	}
	for u := range q.Users {
		if !u.User.RunningApps.Full() {
			return true
		}
	}
	return false
}

// divide shares a partition, from root down, among the queues that count.
func (s *Shares) divide(p *ledger.Partition, counts func(*ledger.PartitionQueue) bool) map[*ledger.PartitionQueue]resource.Vector {
	shares := map[*ledger.PartitionQueue]resource.Vector{p.Root: p.Capacity}
	for parents := []*ledger.PartitionQueue{p.Root}; len(parents) > 0; parents = parents[1:] {
		parent := parents[0]
		children := slices.DeleteFunc(s.ShownChildren(parent), func(q *ledger.PartitionQueue) bool { return !counts(q) })
		resources, claims := len(s.l.Names), make([]share.Claim, len(children))
		if parent.Queue.ChildPolicy() == schemas.PolicyFair {
			resources = resource.Memory + 1
		}
		for i := 0; i < resources && len(children) > 0; i++ {
			grain := s.grain(i)
			for at, child := range children {
				b := s.Bounds(child)
				claims[at] = share.Claim{Weight: int64(child.Queue.Weight), Min: b.Min.At(i) / grain, Max: b.Ceiling.At(i) / grain}
			}
			for at, amount := range share.Divide(shares[parent].At(i)/grain, claims) {
				own := shares[children[at]]
				own.Set(i, amount*grain)
				shares[children[at]] = own
			}
		}
		parents = append(parents, children...)
	}
	return shares
}

// ShownChildren returns, by name, the children that may use the partition or have used it.
func (s *Shares) ShownChildren(q *ledger.PartitionQueue) (children []*ledger.PartitionQueue) {
	for _, child := range q.Queue.SortedChildren() {
		if child.ShownIn(q.Partition) {
			children = append(children, s.l.QueueIn(child, q.Partition))
		}
	}
	return children
}
