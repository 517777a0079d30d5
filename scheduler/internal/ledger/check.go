package ledger

// The reads here are for package audit alone. They show the bookkeeping that no room has any other use for.

// Books is the ledger's own bookkeeping. Only read it.
type Books struct {
	Users map[string]*User
	// EarlyCancels has the user who pays for each.
	EarlyCancels []*User
	// These count the ids that are in use, and the entries of the tables that find a thing by a key.
	Requests, Containers, Queues, PartitionQueues, Shapes int
	RequestKeys, NodeSerials                              int
}

// Books costs time in proportion to all that the ledger holds.
func (l *Ledger) Books() Books {
	b := Books{
		Users: l.usersByName, RequestKeys: l.requestsByKey.Len(), NodeSerials: len(l.nodesBySerial),
		Requests: countIDs(l.requestIDs.All), Containers: countIDs(l.containerIDs.All), Shapes: countIDs(l.shapes.IDs.All),
		Queues: countIDs(l.queues.IDs.All), PartitionQueues: countIDs(l.partitionQueues.All),
	}
	for _, block := range l.earlyCancels.Blocks() {
		for _, e := range block.Entries {
			b.EarlyCancels = append(b.EarlyCancels, e.Value)
		}
	}
	return b
}

func countIDs[I any](ids func(yield func(I) bool)) (count int) {
	for range ids {
		count++
	}
	return count
}

// Books returns the queue's users, its rows in the partitions, and the user who pays for it, if any.
func (q *Queue) Books() (map[*User]*QueueUser, map[*Partition]*PartitionQueue, *User) {
	return q.users, q.partitions, q.creator
}

// Books returns the count of the partition's apps, and its shapes.
func (p *Partition) Books() (apps int, shapes map[string]*Shape) { return p.apps, p.shapesByKey }

// Books returns the count of the shape's requests.
func (sh *Shape) Books() (requests int) { return sh.requests }

// Books returns the count of the user's apps.
func (u *User) Books() (apps int) { return u.apps }

// Books returns the counts of the user's apps in the leaf, and the user's rows in the partitions.
func (u *QueueUser) Books() (apps, asking, unblocked int, in []*PartitionUser) {
	return u.apps, u.asking, u.unblocked, u.partitions
}

// Books returns the app's newest request or -1, and what its Blocks follow from.
func (a *App) Books() (last RequestID, mastersHeld int, setAside bool) {
	return a.last, a.mastersHeld, a.setAside
}

// Books returns the request before it in its app or -1, its cost in bytes, and how many of its indexes are over.
func (r *Request) Books() (previous RequestID, bytes int64, over int32) {
	return r.previous, int64(r.bytes), r.succeeded + r.failed + r.cancelled
}

// Books returns the place of a running container in its node's list.
func (c *Container) Books() (placeOnNode int) { return int(c.placeOnNode) }

// Books returns a number that is higher for a later reservation.
func (res *Reservation) Books() (serial uint64) { return res.serial }
