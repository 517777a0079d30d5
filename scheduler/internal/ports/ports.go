// Package ports keeps the ports at which running gangs meet, so that no two are given the same one on a machine.
package ports

import "example.com/allot/schemas"

// Lease is one gang's port. It holds under both names of the machine, since several nodes
// may have one address, and a node's address may change while the gang runs.
type Lease struct {
	Node, Address string
	Port          int
}

// Table has the leases that are held. The zero Table is empty.
type Table struct {
	held   map[endpoint]struct{}
	leases int
}

type endpoint struct {
	host string
	port int
}

const span = schemas.LastGangPort - schemas.FirstGangPort + 1

// Next returns a lease that is free, which has port 0 if none is. The search starts at a port that depends on a turn.
// So a port is seldom used again soon, when a lost member may still call it.
func (t *Table) Next(node, address string, turn uint64) Lease {
	// The prime scatters the ports of a burst of gangs, so that no search meets a long run of taken ones.
	const prime = 6_173
	first := turn % span * prime
	for i := range uint64(span) {
		lease := Lease{node, address, schemas.FirstGangPort + int((first+i)%span)}
		if t.IsFree(lease) {
			return lease
		}
	}
	return Lease{node, address, 0}
}

// IsFree reports whether no gang has a lease's port on its node or at its address.
func (t *Table) IsFree(lease Lease) bool {
	_, onNode := t.held[endpoint{lease.Node, lease.Port}]
	_, atAddress := t.held[endpoint{lease.Address, lease.Port}]
	return !onNode && !atAddress
}

// Take holds a lease that is free, unless it has no port.
func (t *Table) Take(lease Lease) {
	if lease.Port == 0 {
		return
	}
	if t.held == nil {
		t.held = map[endpoint]struct{}{}
	}
	t.held[endpoint{lease.Node, lease.Port}] = struct{}{}
	t.held[endpoint{lease.Address, lease.Port}] = struct{}{}
	t.leases++
}

// Release undoes Take.
func (t *Table) Release(lease Lease) {
	if lease.Port == 0 {
		return
	}
	delete(t.held, endpoint{lease.Node, lease.Port})
	delete(t.held, endpoint{lease.Address, lease.Port})
	t.leases--
}

// Len counts the leases that are held.
func (t *Table) Len() int { return t.leases }
