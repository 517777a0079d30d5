package intake

import (
	"cmp"
	"fmt"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// affordRequest returns an error if a request would pass a budget, or the limit on partitions.
func (x *Intake) affordRequest(a *ledger.App, e *schemas.Request, cost schemas.Budgets) error {
	var u *ledger.User
	if a != nil {
		u = a.User
	} else {
		u = x.l.FindUser(e.User)
	}
	if err := x.affordPartition(u, e.Partition); err != nil {
		return err
	}
	return x.afford(u, cost)
}

// afford returns an error if a cost would pass a budget, or a user's half of one. The user is nil if they hold nothing.
func (x *Intake) afford(u *ledger.User, cost schemas.Budgets) error {
	own, all, most := new(schemas.Budgets), &x.l.Spent, &x.l.Config.Budgets
	if u != nil {
		own = &u.Spent
	}
	return cmp.Or(
		checkBudget("open_requests", cost.OpenRequests, own.OpenRequests, all.OpenRequests, most.OpenRequests),
		checkBudget("request_bytes", cost.RequestBytes, own.RequestBytes, all.RequestBytes, most.RequestBytes),
		checkBudget("created_queues", cost.CreatedQueues, own.CreatedQueues, all.CreatedQueues, most.CreatedQueues),
		checkBudget("early_cancels", cost.EarlyCancels, own.EarlyCancels, all.EarlyCancels, most.EarlyCancels),
	)
}

func checkBudget(name string, cost, own, all, most int64) error {
	switch {
	case cost == 0:
	case all+cost > most:
		return fmt.Errorf("budgets.%s (%d) is used up", name, most)
	case own+cost > max(most/2, 1):
		return fmt.Errorf("one user may have only half of budgets.%s (%d)", name, most)
	}
	return nil
}

// affordPartition returns an error if a request would add a partition to too many. Every round
// and rollup visits them all. One user may have half, of those that no node or configuration names.
func (x *Intake) affordPartition(u *ledger.User, partitionName string) error {
	switch {
	case partitionName == "" || x.l.FindPartition(partitionName) != nil:
		return nil
	case len(x.l.Partitions) >= schemas.MaxPartitions:
		return fmt.Errorf("a cluster may have at most %d partitions", schemas.MaxPartitions)
	case u == nil:
		return nil
	}
	own := 0
	for p := range u.Partitions {
		if !p.Declared {
			own++
		}
	}
	if own >= schemas.MaxPartitions/2 {
		return fmt.Errorf("one user may name at most %d partitions that have no node", schemas.MaxPartitions/2)
	}
	return nil
}
