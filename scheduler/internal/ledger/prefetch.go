package ledger

import "example.com/allot/scheduler/internal/recent"

// The reads here let cache misses overlap, as package prefetch explains. What they return means nothing.
// A guess may name a row that was never used, so these reads do not go through Request and Container.

// GuessRequest returns what is likely the open request with a key, and reads where an ended one would be.
func (l *Ledger) GuessRequest(key recent.Key) (likely *Request, sum int64) {
	return l.requestRows.At(l.requestsByKey.Guess(key.Hash())), int64(l.ended.Touch(key))
}

// GuessContainer returns what is likely the only container of a request, and reads the request's neighbours in its app.
func (l *Ledger) GuessContainer(r *Request) (likely *Container, sum int64) {
	sum = int64(l.requestRows.At(max(r.previous, 0)).next) + int64(l.requestRows.At(max(r.next, 0)).previous)
	return l.containerRows.At(max(r.only, 0)), sum
}

// TouchNewest reads an app's newest request.
func (l *Ledger) TouchNewest(a *App) int64 { return int64(l.requestRows.At(max(a.last, 0)).next) }

// TouchSuccesses reads an app's count of successes on a node.
func (a *App) TouchSuccesses(n *Node) int64 { return int64(a.Tallies.Touch(n.serial)) }

// prefetchStored reads the rows that some requests of a snapshot will need, and returns a sum that means nothing.
func (l *Ledger) prefetchStored(some []storedRequest) (sum int64) {
	nodes := make([]*Node, 0, readAtOnce)
	for i := range some {
		s := &some[i]
		sum += int64(l.requestsByKey.Guess(s.Key.Hash())) + int64(oneIf(l.requestIDs.InUse(s.row.ID)))
		if s.row.ID >= 0 && int(s.row.ID) < l.requestIDs.Len() {
			r := l.requestRows.At(s.row.ID)
			sum += int64(r.ID) + int64(r.nameLength) + int64(r.cancelled)
		}
		if len(s.containers) > 0 && s.containers[0].Running {
			nodes = append(nodes, l.Node(s.containers[0].Node))
		}
	}
	for _, n := range nodes {
		sum += n.Used.At(0) + int64(len(n.Containers))
	}
	for _, n := range nodes {
		if last := len(n.Containers) - 1; last >= 0 {
			sum += int64(n.Containers[last])
		}
	}
	return sum
}
