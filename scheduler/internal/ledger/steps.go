package ledger

import "iter"

// These are for whoever reads the requests a step at a time, while rounds go on.

// Bookmark finds a request again after other rounds, even if its id has passed to another.
type Bookmark struct {
	id     RequestID
	serial uint64
}

// Bookmark returns that of an open request.
func (r *Request) Bookmark() Bookmark { return Bookmark{r.ID, r.Serial} }

// Bookmarked returns the request, or nil if it has ended.
func (l *Ledger) Bookmarked(b Bookmark) *Request {
	if r := l.OpenRequest(b.id); r != nil && r.Serial == b.serial {
		return r
	}
	return nil
}

// OpenRequest returns the open request with an id, or nil.
func (l *Ledger) OpenRequest(id RequestID) *Request {
	if !l.requestIDs.InUse(id) {
		return nil
	}
	return l.Request(id)
}

// RequestIDs is one more than the highest id that a request has had.
func (l *Ledger) RequestIDs() RequestID { return RequestID(l.requestIDs.Len()) }

// RequestsFrom yields an open request, and then the later ones of its app.
func (l *Ledger) RequestsFrom(first *Request) iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		for id := first.ID; id != none; id = l.Request(id).next {
			if !yield(l.Request(id)) {
				return
			}
		}
	}
}
