package scheduler_test

import (
	"slices"
	"strings"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/scheduler/internal/faults"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// someRows is a running container of a request that also waits and reserves, with all that it is counted in.
type someRows struct {
	l         *ledger.Ledger
	request   *ledger.Request
	container *ledger.Container
	node      *ledger.Node
	in        *ledger.PartitionApp
}

func busyScheduler(t *testing.T) (checked, someRows) {
	s := newChecked(1)
	t.Cleanup(s.Close)
	s.Round(scheduler.Batch{Now: 1, Inputs: []scheduler.Input{
		{Event: &schemas.Heartbeat{Node: "n", Capacity: schemas.Resources{"vcores": 4}}},
		{Event: &schemas.Request{App: "a", ID: "r", User: "ana", Count: 2, Resources: schemas.Resources{"vcores": 3}}},
	}})
	s.Round(scheduler.Batch{Now: 2, Inputs: []scheduler.Input{
		{Event: &schemas.Request{App: "a", ID: "small", User: "ana", Count: 1, Resources: schemas.Resources{"vcores": 1}}},
	}})
	l := s.Ledger()
	n := l.FindNode("n")
	if len(n.Containers) != 1 || len(n.Reservations) != 1 {
		t.Fatalf("%d containers and %d reservations, want one of each", len(n.Containers), len(n.Reservations))
	}
	c := l.Container(n.Containers[0])
	return s, someRows{l, l.RequestOf(c), c, n, l.PartitionApp(c.Charged)}
}

// Each case damages one thing, and is named by what the audit must then say.
func TestAuditFindsEachWrongSum(t *testing.T) {
	t.Parallel()
	one := resource.Of(0, 1)
	const leaf, root, user = `"root.default@": `, `"root@": `, `"ana in root.default": `
	for complaint, damage := range map[string]func(someRows){
		`"n": Used`:                      func(x someRows) { x.node.Used.Add(one, 1) },
		`"n": Reserved`:                  func(x someRows) { x.node.Reserved.Add(one, 1) },
		`"n": Masters`:                   func(x someRows) { x.node.Masters.Add(one, 1) },
		`"n": Stopping`:                  func(x someRows) { x.node.Stopping.Add(one, 1) },
		user + "Waiting":                 func(x someRows) { x.in.User.Waiting++ },
		user + "Borrowed":                func(x someRows) { x.in.User.Borrowed.Add(one, 1) },
		"Streaks has those of the nodes": func(x someRows) { x.l.Streaks.Fail(new(faults.Record), "ana", 1, slices.Values([]schemas.Time{}), 2) },
		"the count of ports":             func(x someRows) { x.l.Ports.Take(x.l.Ports.Next("n", "n", 0)) },
		`"n": Borrowers`:                 func(x someRows) { x.node.Borrowers++ },
		"a container's node lists it":    func(x someRows) { x.node.Containers = nil },
		"a reservation's node lists it":  func(x someRows) { x.node.Reservations = nil },
		"its containers point back":      func(x someRows) { x.container.Request++ },
		`"a": Gates`:                     func(x someRows) { x.in.App.Gates = &ledger.AppGates{Kept: 1} },
		`"a/r": Waiting`:                 func(x someRows) { x.request.Waiting++ },
		`"a/r": Running`:                 func(x someRows) { x.request.Running++ },
		`"a/r": WaitingSince`:            func(x someRows) { x.request.WaitingSince++ },
		`"a/r": Claims`:                  func(x someRows) { x.node.Reservations[0].Claimed = true },
		`"a": Open`:                      func(x someRows) { x.in.App.Open++ },
		`"a": Waiting`:                   func(x someRows) { x.in.App.Waiting++ },
		`"a": Running`:                   func(x someRows) { x.in.App.Running++ },
		`"a": MastersWaiting`:            func(x someRows) { x.in.App.MastersWaiting++ },
		`"a": Blocks`:                    func(x someRows) { x.in.App.Blocks |= ledger.AwaitsMaster },
		`"a": Used`:                      func(x someRows) { x.in.Used.Add(one, 1) },
		`"a": Pending`:                   func(x someRows) { x.in.Pending.Add(one, 1) },
		`"a": Borrowed`:                  func(x someRows) { x.in.Borrowed.Add(one, 1) },
		user + "Used":                    func(x someRows) { x.in.User.Used.Add(one, 1) },
		user + "Pending":                 func(x someRows) { x.in.User.Pending.Add(one, 1) },
		user + "Reserved":                func(x someRows) { x.in.User.Reserved.Add(one, 1) },
		user + "MasterUse":               func(x someRows) { x.in.User.MasterUse.Add(one, 1) },
		user + "Apps":                    func(x someRows) { x.in.User.Apps.Asking++ },
		user + "Weight":                  func(x someRows) { x.in.User.User.Weight++ },
		root + "Used":                    func(x someRows) { x.in.Queue.Parent.Used.Add(one, 1) },
		root + "Pending":                 func(x someRows) { x.in.Queue.Parent.Pending.Add(one, 1) },
		root + "Containers":              func(x someRows) { x.in.Queue.Parent.Containers.Reserved++ },
		leaf + "Reserved":                func(x someRows) { x.in.Queue.Reserved.Add(one, 1) },
		leaf + "Held":                    func(x someRows) { x.in.Queue.Held.Add(one, 1) },
		leaf + "Borrowed":                func(x someRows) { x.in.Queue.Borrowed.Add(one, 1) },
		leaf + "Masters":                 func(x someRows) { x.in.Queue.Masters.Add(one, 1) },
		leaf + "Stopping":                func(x someRows) { x.in.Queue.Stopping.Add(one, 1) },
		leaf + "Claimed":                 func(x someRows) { x.in.Queue.Claimed.Add(one, 1) },
		leaf + "MasterUse":               func(x someRows) { x.in.Queue.MasterUse.Add(one, 1) },
		leaf + "Holds":                   func(x someRows) { x.in.Queue.Holds++ },
		leaf + "Apps":                    func(x someRows) { x.in.Queue.Apps.Started++ },
		leaf + "ActiveUsers":             func(x someRows) { x.in.Queue.ActiveUsers++ },
		leaf + "WaitingSince":            func(x someRows) { x.in.Queue.WaitingSince.Add(9) },
		leaf + "StartedApps":             func(x someRows) { x.in.Queue.StartedApps[0]++ },
		"Holder is the request":          func(x someRows) { x.in.Queue.Holder = x.request },
		"Unsized has":                    func(x someRows) { x.in.Queue.Unsized = map[ledger.RequestID]struct{}{0: {}} },
		`"root": Apps`:                   func(x someRows) { x.l.Root.Apps++ },
		`"root": RunningApps.Admitted`:   func(x someRows) { x.l.Root.RunningApps.Admitted++ },
		`"root.default": AskingUsers`:    func(x someRows) { x.in.App.Queue.AskingUsers++ },
		`"root.default": ActiveWeight`:   func(x someRows) { x.in.App.Queue.ActiveWeight++ },
		"every Queue in use is listed":   func(x someRows) { clear(x.l.Root.Children) },
		`"ana": Spent`:                   func(x someRows) { x.in.App.User.Spent.RequestBytes++ },
		`"ana": RunningApps.Admitted`:    func(x someRows) { x.in.App.User.RunningApps.Admitted++ },
		`"": Capacity`:                   func(x someRows) { x.node.Partition.Capacity.Add(one, 1) },
		`"": Nodes`:                      func(x someRows) { x.node.Partition.Nodes++ },
		`"": Alive`:                      func(x someRows) { x.node.Partition.Alive++ },
		`"": LentNodes`:                  func(x someRows) { x.node.Partition.LentNodes++ },
		`"": States`:                     func(x someRows) { x.node.Partition.States[schemas.NodeLost]++ },
		"Faulty has":                     func(x someRows) { x.node.Partition.Faulty[x.node] = struct{}{} },
		"Holders has":                    func(x someRows) { x.node.Partition.Holders = nil },
		`"cell": Spent`:                  func(x someRows) { x.l.Spent.EarlyCancels++ },
		`"cell": InheritedApps`:          func(x someRows) { x.l.InheritedApps++ },
		`"cell": StartedApps`:            func(x someRows) { x.l.StartedApps++ },
		`"cell": QueueCount`:             func(x someRows) { x.l.QueueCount++ },
		`"a": Delayed`:                   func(x someRows) { x.in.App.Delayed++ },
		`"cell": AliveNodes`:             func(x someRows) { x.l.AliveNodes++ },
		`"cell": SilentNodes`:            func(x someRows) { x.l.SilentNodes++ },
		"the order of partition":         func(x someRows) { x.request.Priority-- },
		`in the index, partition "" has`: func(x someRows) { x.node.Rack = "east" },
	} {
		s, rows := busyScheduler(t)
		damage(rows)
		if err := s.Audit(); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("want a complaint with %s, got %v", complaint, err)
		}
	}
}
