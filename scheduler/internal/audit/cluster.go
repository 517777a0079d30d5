package audit

import (
	"cmp"
	"slices"

	"example.com/allot/scheduler/internal/faults"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// The functions here check nodes, partitions and the whole cell, once the work has been summed.

func olderReservation(a, b *ledger.Reservation) int { return cmp.Compare(a.ForAudit(), b.ForAudit()) }

func (x *audit) node(n *ledger.Node) {
	s, sums := x.about("node", n.Name), x.nodes.take(n)
	s.must(x.l.FindNode(n.Name) == n && x.l.Node(n.ID) == n && !n.Forgotten, "its name and id find it")
	s.amounts("Used", n.Used, sums.used)
	s.amounts("Reserved", n.Reserved, sums.reserved)
	s.amounts("Masters", n.Masters, sums.masters)
	s.amounts("Stopping", n.Stopping, sums.stopping)
	same(s, "Borrowers", n.Borrowers, sums.borrowers)
	same(s, "the count of Containers", len(n.Containers), sums.containers)
	same(s, "the count of Reservations", len(n.Reservations), sums.reservations)
	s.must(slices.IsSortedFunc(n.Reservations, olderReservation), "its reservations are oldest first")
	same(s, "Ready", n.Ready, n.State == schemas.NodeReady && !n.SaidDown)
	same(s, "RunsDisowned", n.RunsDisowned, len(n.Disowned) > 0)
	same(s, "the fault in its Devices", n.Devices.Check(n.Containers), nil)

	p := x.partitions.of(n.Partition)
	x.all.nodes++
	p.nodes++
	p.states.add(n.State)
	p.lent += oneIf(sums.borrowers > 0 && n.Partition.Name != "")
	if n.State == schemas.NodeFaulty {
		p.faulty.add(n)
	}
	if !n.Lost {
		x.all.aliveNodes++
		x.all.silentNodes += oneIf(n.Silent)
		p.alive++
		p.capacity.Add(n.Capacity, 1)
	}
}

func (x *audit) partition(p *ledger.Partition) {
	s, sums := x.about("partition", p.Name), x.partitions.take(p)
	apps, shapes := p.ForAudit()
	_, configured := x.l.Config.Partitions[p.Name]
	s.must(x.l.FindPartition(p.Name) == p, "its name finds it")
	s.must(p.Name == "" || configured || sums.nodes+sums.apps > 0, "something keeps it")
	same(s, "apps", apps, sums.apps)
	same(s, "Nodes", p.Nodes, sums.nodes)
	same(s, "Alive", p.Alive, sums.alive)
	same(s, "LentNodes", p.LentNodes, sums.lent)
	s.amounts("Capacity", p.Capacity, sums.capacity)
	sameMap(s, "States", p.States, sums.states)
	s.must(sums.faulty.isSet(p.Faulty), "Faulty has its faulty nodes")
	slices.SortFunc(sums.holders, func(a, b *ledger.Request) int { return cmp.Compare(a.Serial, b.Serial) })
	s.must(slices.Equal(p.Holders, sums.holders), "Holders has the requests that hold room, oldest first")

	numbered := 0
	for _, sh := range shapes {
		numbered += oneIf(x.shape(s, p, sh))
	}
	for _, sh := range p.ShapesByBit {
		numbered -= oneIf(sh != nil)
	}
	s.must(numbered == 0, "ShapesByBit has only its shapes")
}

// shape reports whether a shape has a bit of its own.
func (x *audit) shape(s subject, p *ledger.Partition, sh *ledger.Shape) (numbered bool) {
	x.all.shapes++
	requests := *x.shapes.take(sh)
	s.must(sh.Partition == p && x.l.ShapeByID(sh.ID) == sh, "its shapes point back at it")
	same(s, "a shape's count of requests", sh.ForAudit(), requests)
	same(s, "a shape's Sized", sh.Sized(), len(x.l.Names.Lacking(sh.Resources)) == 0)
	var total resource.Vector
	total.Add(sh.Size, sh.Together())
	s.amounts("a shape's Size", sh.Size, x.l.Names.Size(sh.Resources))
	s.amounts("a shape's Total", sh.Total, total)

	numbered = sh.Sized() && sh.Bit != ledger.SharedBit
	s.must(numbered && p.ShapesByBit[sh.Bit] == sh || !numbered && requests > 0, "a bit or a request keeps each shape")
	s.must(sh.Bit != ledger.SharedBit || sh.Total.Fits(p.LargestShared), "LargestShared covers the shapes that share a bit")
	return numbered
}

func (x *audit) totals() {
	s, l, books, all := x.about("the", "cell"), x.l, &x.books, &x.all
	same(s, "Spent", l.Spent, all.spent)
	same(s, "the count of ports", l.Ports.Len(), x.ports.Len())
	same(s, "AppCount", l.AppCount(), all.apps)
	same(s, "InheritedApps", l.InheritedApps, all.inheritedApps)
	same(s, "StartedApps", l.StartedApps, all.startedApps)
	same(s, "QueueCount", l.QueueCount, all.queues-1)
	same(s, "NodeCount", l.NodeCount(), all.nodes)
	same(s, "AliveNodes", l.AliveNodes, all.aliveNodes)
	same(s, "SilentNodes", l.SilentNodes, all.silentNodes)

	var records []*faults.Record
	for n := range l.Nodes().All {
		records = append(records, &n.Record)
	}
	s.must(l.Streaks.Agree(records), "Streaks has those of the nodes")

	same(s, "the count of node serials", books.NodeSerials, all.nodes)
	same(s, "the count of request keys", books.RequestKeys, all.requests)
	same(s, "the count of request ids", books.Requests, all.requests)
	same(s, "the count of container ids", books.Containers, all.containers)
	same(s, "the count of shape ids", books.Shapes, all.shapes)
	same(s, "the count of queue ids", books.Queues, all.queues)
	same(s, "the count of PartitionQueue ids", books.PartitionQueues, all.partitionQueues)
	same(s, "the count of PartitionUser ids", len(slices.Collect(l.PartitionUsers().All)), all.partitionUsers)
	same(s, "the count of PartitionApp ids", len(slices.Collect(l.PartitionApps().All)), all.partitionApps)

	s.must(len(x.nodes.left) == 0, "every Node in use is listed")
	s.must(len(x.partitions.left) == 0, "every Partition in use is listed")
	s.must(len(x.queues.left) == 0, "every Queue in use is listed")
	s.must(len(x.userSums.left) == 0, "every User in use is listed")
	s.must(len(x.shapes.left) == 0, "every Shape in use is listed")
	s.must(len(x.queueUsers.left) == 0, "every QueueUser in use is listed")
	s.must(len(x.partitionQueues.left) == 0, "every PartitionQueue in use is listed")
	s.must(len(x.partitionUsers.left) == 0, "every PartitionUser in use is listed")
	s.must(len(x.partitionApps.left) == 0, "every PartitionApp in use is listed")
}
