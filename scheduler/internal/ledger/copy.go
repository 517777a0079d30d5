package ledger

// BeginCopy starts a snapshot for a copy to which no event but outcomes will come. It leaves out what only answers
// a repeated event, and payloads. It returns nil while a whole snapshot is under way, since there can be only one.
func (l *Ledger) BeginCopy() *Snapshot {
	if l.snapshot != nil && !l.snapshot.c.copying {
		return nil
	}
	return l.beginSnapshot(true)
}

// Replaced reports whether a later snapshot has begun. Next must not be called then.
func (x *Snapshot) Replaced() bool { return x.number != x.c.l.snapshots }

func (s *storedRequest) dropPayload() {
	if s.Extras != nil && len(s.Extras.Payload) > 0 {
		extras := *s.Extras
		extras.Payload = nil
		s.Extras = &extras
	}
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
