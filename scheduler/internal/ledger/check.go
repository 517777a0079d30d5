package ledger

// The reads here are for package audit alone. They show the bookkeeping that no room has any other use for.

// ForAudit is the ledger's own bookkeeping. Only read it.
type ForAudit struct {
	Users map[string]*User
	// EarlyCancels has the user who pays for each.
	EarlyCancels []*User
	// These count the ids that are in use, and the entries of the tables that find a thing by a key.
	Requests, Containers, Queues, PartitionQueues, Shapes int
	RequestKeys, NodeSerials                              int
}

// ForAudit costs time in proportion to all that the ledger holds.
func (l *Ledger) ForAudit() ForAudit {
	b := ForAudit{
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

// ForAudit returns the queue's users, its rows in the partitions, and the user who pays for it, if any.
func (q *Queue) ForAudit() (map[*User]*QueueUser, map[*Partition]*PartitionQueue, *User) {
	return q.users, q.partitions, q.creator
}

// ForAudit returns the count of the partition's apps, and its shapes.
func (p *Partition) ForAudit() (apps int, shapes map[string]*Shape) { return p.apps, p.shapesByKey }

// ForAudit returns the count of the shape's requests.
func (sh *Shape) ForAudit() (requests int) { return sh.requests }

// ForAudit returns the count of the user's apps.
func (u *User) ForAudit() (apps int) { return u.apps }

// ForAudit returns the counts of the user's apps in the leaf, and the user's rows in the partitions.
func (u *QueueUser) ForAudit() (apps, asking, unblocked int, in []*PartitionUser) {
	return u.apps, u.asking, u.unblocked, u.partitions
}

// ForAudit returns the app's newest request or -1, and what its Blocks follow from.
func (a *App) ForAudit() (last RequestID, mastersHeld int, setAside bool) {
	return a.last, a.mastersHeld, a.setAside
}

// ForAudit returns the request before it in its app or -1, its cost in bytes, and how many of its indexes are over.
func (r *Request) ForAudit() (previous RequestID, bytes int64, over int32) {
	return r.previous, int64(r.bytes), r.succeeded + r.failed + r.cancelled
}

// ForAudit returns the place of a running container in its node's list.
func (c *Container) ForAudit() (placeOnNode int) { return int(c.placeOnNode) }

// ForAudit returns a number that is higher for a later reservation.
func (res *Reservation) ForAudit() (serial uint64) { return res.serial }
