package intake

import (
	"cmp"
	"fmt"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/names"
	"example.com/allot/schemas"
)

// payer is a user of the main topic, or a source, which counts as one whatever users it claims.
type payer struct {
	name     string
	isSource bool
	// holds is nil if they hold nothing.
	holds *ledger.User
}

func (x *Intake) findPayer(source, userName string) payer {
	p := payer{name: userName, isSource: source != ""}
	if p.isSource {
		p.name = ledger.PayerName(source)
	}
	p.holds = x.l.FindUser(p.name)
	return p
}

// payerOfRequest follows the ledger's rule, by which the source that gets a request's records pays for it.
func (x *Intake) payerOfRequest(scope names.Scope, userName string) payer {
	switch a := scope.App; {
	case a == nil:
		return x.findPayer(scope.Source, userName)
	case a.Inheritance != nil:
		return x.findPayer(cmp.Or(scope.Source, a.Inheritance.Heir), userName)
	default:
		return payerOf(a)
	}
}

func payerOf(a *ledger.App) payer { return payer{a.Payer.Name, a.Source != "", a.Payer} }

func (p payer) noun() string {
	if p.isSource {
		return "source"
	}
	return "user"
}

// affordRequest returns an error if a request would pass a budget, or the limit on partitions.
func (x *Intake) affordRequest(p payer, e *schemas.Request, cost schemas.Budgets) error {
	if err := x.affordPartition(p, e.Partition); err != nil {
		return err
	}
	return x.afford(p, cost)
}

// afford returns an error if a cost would pass a budget, or a user's or a source's half of one.
func (x *Intake) afford(p payer, cost schemas.Budgets) error {
	own, all, most := new(schemas.Budgets), &x.l.Spent, &x.l.Config.Budgets
	if p.holds != nil {
		own = &p.holds.Spent
	}
	return cmp.Or(
		p.checkBudget("open_requests", cost.OpenRequests, own.OpenRequests, all.OpenRequests, most.OpenRequests),
		p.checkBudget("request_bytes", cost.RequestBytes, own.RequestBytes, all.RequestBytes, most.RequestBytes),
		p.checkBudget("created_queues", cost.CreatedQueues, own.CreatedQueues, all.CreatedQueues, most.CreatedQueues),
		p.checkBudget("early_cancels", cost.EarlyCancels, own.EarlyCancels, all.EarlyCancels, most.EarlyCancels),
	)
}

func (p payer) checkBudget(name string, cost, own, all, most int64) error {
	switch {
	case cost == 0:
	case all+cost > most:
		return fmt.Errorf("budgets.%s (%d) is used up", name, most)
	case own+cost > max(most/2, 1):
		return fmt.Errorf("one %s may have only half of budgets.%s (%d)", p.noun(), name, most)
	}
	return nil
}

// affordPartition returns an error if a request would add a partition to too many. Every round
// and rollup visits them all. One user or source may have half, of those that no node or configuration names.
func (x *Intake) affordPartition(p payer, partitionName string) error {
	switch {
	case partitionName == "" || x.l.FindPartition(partitionName) != nil:
		return nil
	case len(x.l.Partitions) >= schemas.MaxPartitions:
		return fmt.Errorf("a cluster may have at most %d partitions", schemas.MaxPartitions)
	case p.holds == nil:
		return nil
	}
	own := 0
	for named := range p.holds.Partitions {
		if !named.Declared {
			own++
		}
	}
	if own >= schemas.MaxPartitions/2 {
		return fmt.Errorf("one %s may name at most %d partitions that have no node", p.noun(), schemas.MaxPartitions/2)
	}
	return nil
}
