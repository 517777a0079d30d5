package scheduler

import (
	"fmt"

	"example.com/allot/schemas"
)

// user is what is counted for a user across all queues.
type user struct {
	name  string
	apps  int
	spent schemas.Budgets
	gate  gate
	// partitions counts the user's accounts in each named partition.
	partitions map[*partition]int
}

func (s *Scheduler) user(name string) *user {
	u := s.users[name]
	if u == nil {
		u = &user{name: name, gate: gate{limit: s.userAppLimit(name)}}
		s.users[name] = u
	}
	return u
}

// spend charges cost to the budgets, and forgets a user who is left with nothing.
func (s *Scheduler) spend(u *user, cost schemas.Budgets) {
	for _, spent := range [...]*schemas.Budgets{&s.spent, &u.spent} {
		spent.OpenRequests += cost.OpenRequests
		spent.RequestBytes += cost.RequestBytes
		spent.CreatedQueues += cost.CreatedQueues
		spent.EarlyCancels += cost.EarlyCancels
	}
	if u.apps == 0 && u.spent == (schemas.Budgets{}) {
		delete(s.users, u.name)
	}
}

// afford returns an error if cost would pass a budget, or the user's half of one.
func (s *Scheduler) afford(userName string, cost schemas.Budgets) error {
	if s.overBudget(userName, cost) == nil {
		return nil
	}
	// Earlier events of this round may free enough.
	s.flush()
	return s.overBudget(userName, cost)
}

func (s *Scheduler) overBudget(userName string, cost schemas.Budgets) error {
	var own schemas.Budgets
	if u := s.users[userName]; u != nil {
		own = u.spent
	}
	limit := &s.config.Budgets
	for _, b := range [...]struct {
		name                    string
		cost, own, spent, limit int64
	}{
		{"open_requests", cost.OpenRequests, own.OpenRequests, s.spent.OpenRequests, limit.OpenRequests},
		{"request_bytes", cost.RequestBytes, own.RequestBytes, s.spent.RequestBytes, limit.RequestBytes},
		{"created_queues", cost.CreatedQueues, own.CreatedQueues, s.spent.CreatedQueues, limit.CreatedQueues},
		{"early_cancels", cost.EarlyCancels, own.EarlyCancels, s.spent.EarlyCancels, limit.EarlyCancels},
	} {
		switch {
		case b.cost == 0:
		case b.spent+b.cost > b.limit:
			return fmt.Errorf("budgets.%s (%d) is used up", b.name, b.limit)
		case b.own+b.cost > max(b.limit/2, 1):
			return fmt.Errorf("one user may have only half of budgets.%s (%d)", b.name, b.limit)
		}
	}
	return nil
}

// affordPartition returns an error if a request would add a partition to too many. Every round
// and rollup visits them all. One user may have half, of those that no node or configuration names.
func (s *Scheduler) affordPartition(userName, partitionName string) error {
	if _, found := s.findPartition(partitionName); found {
		return nil
	}
	if len(s.partitions) >= schemas.MaxPartitions {
		return fmt.Errorf("a cluster may have at most %d partitions", schemas.MaxPartitions)
	}
	own := 0
	if u := s.users[userName]; u != nil {
		for p := range u.partitions {
			own += oneIf(!p.declared)
		}
	}
	if own >= schemas.MaxPartitions/2 {
		return fmt.Errorf("one user may name at most %d partitions that have no node", schemas.MaxPartitions/2)
	}
	return nil
}

// checkDeclarable is affordPartition for a node. It leaves out the partitions that only
// requests name, or tenants could keep a new partition's nodes out of the cluster.
func (s *Scheduler) checkDeclarable(partitionName string) error {
	if _, found := s.findPartition(partitionName); found {
		return nil
	}
	declared := 0
	for _, p := range s.partitions {
		declared += oneIf(p.declared)
	}
	if declared >= schemas.MaxPartitions {
		return fmt.Errorf("a cluster may have at most %d partitions", schemas.MaxPartitions)
	}
	return nil
}

func (u *user) countAccount(p *partition, times int) {
	if p.name == "" {
		return
	}
	if u.partitions == nil {
		u.partitions = map[*partition]int{}
	}
	u.partitions[p] += times
	if u.partitions[p] == 0 {
		delete(u.partitions, p)
	}
}

// affordOn returns how many of some further containers of a user budgets.node_containers allows on a node.
func (s *Scheduler) affordOn(n *node, u *user, wanted int) int {
	most := int(s.config.Budgets.NodeContainers)
	if len(n.tasks)+n.tried+wanted <= most/2 {
		return wanted
	}
	if n.byUser == nil {
		n.byUser = map[*user]int{}
		for _, t := range n.tasks {
			n.byUser[t.request.app.user]++
		}
	}
	return max(min(wanted, most-len(n.tasks)-n.tried, most/2-n.byUser[u]-n.tried), 0)
}

// countFor follows a container of a user that starts or ends on the node.
func (n *node) countFor(u *user, times int) {
	if n.byUser == nil {
		return
	}
	n.byUser[u] += times
	if n.byUser[u] == 0 {
		delete(n.byUser, u)
	}
}
