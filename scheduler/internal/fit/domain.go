package fit

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/scheduler/internal/waitlist"
	"example.com/allot/schemas"
)

// A gang's within divides the nodes into domains: each node, each rack, or the nodes with each value of a label.

// DomainOf returns the name of a node's domain, or "" if it is in none.
func DomainOf(n *ledger.Node, within string) string {
	switch within {
	case "":
		return ""
	case schemas.WithinNode:
		return n.Name
	case schemas.WithinRack:
		return n.Rack
	}
	return n.Labels[within]
}

// Confine has the filter take only the nodes of one domain. With "", it takes those of any again.
func (f *Filter) Confine(domain string) { f.domain = domain }

func (f *Filter) outsideDomain(n *ledger.Node) bool {
	domain := DomainOf(n, f.Shape.Within)
	return domain == "" || f.domain != "" && domain != f.domain
}

// narrow has a query look only at the filter's domain, unless it has places of its own.
func (f *Filter) narrow(q *query) {
	switch within := f.Shape.Within; {
	case q.only:
	case within == schemas.WithinNode:
		q.only, q.nodes = true, []*ledger.Node{f.x.l.FindNode(f.domain)}
	case within == schemas.WithinRack:
		q.only, q.racks = true, []string{f.domain}
	default:
		q.require = append(slices.Clip(q.require), terms.Requirement{Key: within, Values: []string{f.domain}})
	}
}

// Domains returns the nodes of each domain that has slots for the whole gang, in the order of their lowest ids.
func (f *Filter) Domains(slots func(*ledger.Node) int) [][]*ledger.Node {
	nodes, sums := map[string][]*ledger.Node{}, map[string]int{}
	f.EachLargeEnough(func(n *ledger.Node) bool {
		if count := slots(n); count > 0 {
			domain := DomainOf(n, f.Shape.Within)
			nodes[domain] = append(nodes[domain], n)
			sums[domain] += count
		}
		return true
	})
	maps.DeleteFunc(nodes, func(domain string, _ []*ledger.Node) bool { return sums[domain] < f.Shape.Members })
	byID := func(a, b *ledger.Node) int { return cmp.Compare(a.ID, b.ID) }
	for _, members := range nodes {
		slices.SortFunc(members, byID)
	}
	return slices.SortedFunc(maps.Values(nodes), func(a, b []*ledger.Node) int { return byID(a[0], b[0]) })
}

// MostInDomain returns how many members the largest domain could take if its nodes were empty. It stops counting at the whole gang.
func (f *Filter) MostInDomain() (most int) {
	q, sums := f.query(f.Widest), map[string]int{}
	f.ifEmpty = true
	f.x.eachLargeEnough(f.x.settled(f.Partition), &q, func(n *node) bool {
		domain := DomainOf(n.of, f.Shape.Within)
		sums[domain] += f.slotsIfEmpty(n.of)
		most = max(most, sums[domain])
		return most < f.Shape.Members
	})
	f.ifEmpty = false
	return most
}

// NoDomainHas reports whether a shape has a within, and every domain has too little FreeRoom, or RoomToReserve, for it.
// A yes holds for all the shape's requests.
func (x *Index) NoDomainHas(of *ledger.Partition, sh *ledger.Shape, kind OfferKind) bool {
	if sh.Within == "" {
		return false
	}
	each, sums, lacks := x.eachLargeEnough, map[string]int{}, true
	if kind == FreeRoom {
		each = x.eachWithRoom
	}
	each(x.settled(of), shapeQuery(sh), func(n *node) bool {
		if domain := DomainOf(n.of, sh.Within); domain != "" {
			sums[domain] += sh.Size.Times(kind.On(n.of))
			lacks = sums[domain] < sh.Members
		}
		return lacks
	})
	return lacks
}

// domainRoom is what one domain has for a gang now.
type domainRoom struct {
	name                   string
	lowestID               ledger.NodeID
	onReserved, unreserved int
	// needed is how many more members its candidates have to take, and tier the worst that they need so far.
	needed int
	tier   tier
}

// reservedUsed returns how many members would go to reserved nodes.
func (d *domainRoom) reservedUsed(count int, reservedFirst bool) int {
	if reservedFirst {
		return min(d.onReserved, count)
	}
	return max(count-d.unreserved, 0)
}

// tightestDomain returns the domain with the fewest slots that holds the gang, or "".
// Its use of reserved room, and then its tier, count for more.
func (f *Filter) tightestDomain(yields Yields, reservedFirst bool) string {
	count, candidates := f.Shape.Members, f.candidates()
	rooms := map[string]*domainRoom{}
	roomOf := func(n *ledger.Node) *domainRoom {
		name := DomainOf(n, f.Shape.Within)
		d := rooms[name]
		if d == nil {
			d = &domainRoom{name: name, lowestID: n.ID}
			rooms[name] = d
		}
		d.lowestID = min(d.lowestID, n.ID)
		return d
	}
	for _, c := range candidates {
		roomOf(c.node.of).unreserved += c.slots
	}
	f.eachReservedSlots(yields, func(n *ledger.Node, slots int) bool {
		roomOf(n).onReserved += slots
		return true
	})

	var holding []*domainRoom
	for _, d := range rooms {
		if d.onReserved+d.unreserved >= count {
			d.needed = count - d.reservedUsed(count, reservedFirst)
			holding = append(holding, d)
		}
	}
	if len(holding) == 0 {
		return ""
	}
	for _, c := range candidates {
		if d := roomOf(c.node.of); d.needed > 0 {
			d.needed, d.tier = d.needed-c.slots, c.tier
		}
	}
	return slices.MinFunc(holding, func(a, b *domainRoom) int {
		byReserved := a.reservedUsed(count, reservedFirst) - b.reservedUsed(count, reservedFirst)
		if reservedFirst {
			byReserved = -byReserved
		}
		return cmp.Or(byReserved, cmp.Compare(a.tier, b.tier), a.onReserved+a.unreserved-b.onReserved-b.unreserved, cmp.Compare(a.lowestID, b.lowestID))
	}).name
}

// domainSpot is where the gangs wait that need one rack, or one value of a label. A node offers there the room of its own domain.
func domainSpot(p ledger.PartitionID, within string) waitlist.Spot {
	const noLabelsValue = "\x00"
	return tagSpot(p, Tag{Label: within, Value: noLabelsValue})
}

// within returns the within under which the nodes with a tag are a domain, or "" for all nodes.
func (tag Tag) within() string {
	if tag.Rack != "" {
		return schemas.WithinRack
	}
	return tag.Label
}

func (tag Tag) covers(n *ledger.Node) bool {
	return (tag.Rack == "" || tag.Rack == n.Rack) && (tag.Label == "" || n.Labels[tag.Label] == tag.Value)
}
