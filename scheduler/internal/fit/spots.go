package fit

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/waitlist"
	"example.com/allot/schemas"
)

// Those who wait for a node are listed at spots, each of which is one node, the nodes with a tag, or all that have a domain.

// NodeSpot returns the spot of the node with a name, which need not exist.
func NodeSpot(p ledger.PartitionID, name string) waitlist.Spot {
	return waitlist.Spot(xxhash.Sum64String(name)) + waitlist.Spot(p)
}

func tagSpot(p ledger.PartitionID, tag Tag) waitlist.Spot {
	return ^(NodeSpot(p, tag.Rack) + 3*NodeSpot(0, tag.Label) + 5*NodeSpot(0, tag.Value))
}

// Seen is what a node was when it last changed. The zero Seen is of a node that is new.
type Seen struct {
	Partition ledger.PartitionID
	Capacity  resource.Vector
	// Spots starts with the node's own.
	Spots []waitlist.Spot
	// Maker is another after each change, since what declined the node before may not now.
	Maker waitlist.Maker
}

// Update follows a change to the node.
func (s *Seen) Update(n *ledger.Node) {
	p := n.Partition.ID
	s.Partition, s.Capacity = p, n.Capacity
	s.Maker = (s.Maker>>32+1)<<32 | waitlist.Maker(n.ID)
	s.Spots = append(slices.Grow(s.Spots[:0], 4+2*len(n.Labels)), NodeSpot(p, n.Name))
	for tag := range Tags(n.Rack, n.Labels) {
		s.Spots = append(s.Spots, tagSpot(p, tag))
		if within := tag.within(); within != "" {
			s.Spots = append(s.Spots, domainSpot(p, within))
		}
	}
}

// Enlist lists the filter's request at spots that cover every node that it is Allowed, for an offer of some kind.
func (f *Filter) Enlist(lists *waitlist.Lists[ledger.RequestID], kind OfferKind, seconds int64) {
	id, p := f.Request.ID, f.Partition.ID
	need := waitlist.Need{Size: f.Shape.Size, Members: f.Shape.Members, Seconds: seconds, Runs: int64(f.x.l.MaxRun(f.Request) / schemas.Second)}
	switch within := f.Shape.Within; within {
	case "":
	case schemas.WithinNode:
		need.Size, need.Members = f.Shape.Total, 1
	default:
		lists.Add(id, domainSpot(p, within), need)
		return
	}
	var first [4]Tag
	names, tags := f.cover(first[:0])
	// A gang's slots are counted at one spot. If it has several, it waits until the partition has enough, and then for any slot.
	if need.Members > 1 && (len(names) > 0 || len(tags) > 1) {
		if !f.x.mayHold(f.Partition, Tag{}, kind, need.Size, need.Members) {
			lists.Add(id, tagSpot(p, Tag{}), need)
			return
		}
		need.Members = 1
	}
	for _, name := range names {
		lists.Add(id, NodeSpot(p, name), need)
	}
	for _, tag := range tags {
		lists.Add(id, tagSpot(p, tag), need)
	}
}

// EnlistForAnyNode lists a request for every node of a partition that could take it, if that were empty and it had waited long enough.
func (x *Index) EnlistForAnyNode(lists *waitlist.Lists[ledger.RequestID], r *ledger.Request, p *ledger.Partition) {
	f := x.Filter(r, p, Waiting{})
	f.Allowed = f.Widest
	f.Enlist(lists, RoomIfEmpty, 0)
}

// cover returns the names of nodes, and appends tags, that between them have every node that is Allowed.
func (f *Filter) cover(tags []Tag) (names []string, _ []Tag) {
	switch {
	case f.Allowed == InRack:
		for _, rack := range f.Racks() {
			tags = append(tags, Tag{Rack: rack})
		}
		fallthrough
	case f.Allowed == OnNode:
		return f.x.l.Extras(f.Request).Nodes, tags
	case len(f.Shape.Require) == 0:
		return nil, append(tags, Tag{})
	}
	narrowest := f.x.settled(f.Partition).narrowest(f.Shape.Require)
	for _, value := range narrowest.Values {
		tags = append(tags, Tag{Label: narrowest.Key, Value: value})
	}
	return nil, tags
}
