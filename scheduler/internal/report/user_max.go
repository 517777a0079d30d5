package report

import (
	"fmt"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
)

// heldBeside returns what counts against the cap of a request's user. Room that is held for the request is its own.
func (x *Reporter) heldBeside(r *ledger.Request) resource.Vector {
	u := x.l.Owner(r).User
	if r.HoldsRoom {
		return u.Used.Vector
	}
	return u.Held()
}

func (x *Reporter) passesUserMax(r *ledger.Request) bool {
	return !x.shares.WithinUserMax(x.l.Owner(r).Queue, x.heldBeside(r), x.l.Shape(r).Total)
}

func (x *Reporter) spellOutUserMax(r *ledger.Request) (because, remedy string) {
	owner, size, held := x.l.Owner(r), x.l.Shape(r).Total, x.heldBeside(r)
	most, user := x.shares.UserMax(owner.Queue), owner.App.User.Name
	at := size.Lacking(most.Minus(held))
	because = fmt.Sprintf("%s holds %s of a user_max of %s %s in %s, and it needs %s",
		user, x.amount(held, at), x.amount(most, at), x.l.Names[at], owner.Queue.Queue.Path, x.amount(size, at))
	if !size.Fits(most) {
		return because, "a higher user_max"
	}
	return because, user + "'s containers ending, or a higher user_max"
}

func (x *Reporter) spellOutKeptUserMax(r, first *ledger.Request) (because, remedy string) {
	owner := x.l.Owner(first)
	name := owner.App.Name + "/" + x.l.RequestName(first)
	if readerOf(owner.App) != readerOf(x.l.Owner(r).App) {
		// These words may go to a source's topic.
		name = "a request from another topic"
	}
	return fmt.Sprintf("what is left of %s's user_max in %s is kept for %s, which is ahead of it", owner.App.User.Name, owner.Queue.Queue.Path, name),
		"the start of " + name + ", cancelling it, or a higher user_max"
}

func spellOutMastersAtUserMax(u *ledger.PartitionUser) (because, remedy string) {
	leaf := u.Queue.Queue
	return fmt.Sprintf("%s's masters may hold only %v of the user_max in %s, and the rest is kept for their work", u.User.User.Name, leaf.MasterShare, leaf.Path),
		"a master that ends, or a higher user_max or max_master_share in " + leaf.Path
}
