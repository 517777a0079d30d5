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

// CopyEffort returns about how many plain requests take as long to copy as this one, without its running containers.
func (l *Ledger) CopyEffort(r *Request) int {
	const bytesInOne, indexesInOne, parentsInOne = 256, 64, 16
	bytes := int(r.bytes)
	if r.hasExtras {
		bytes -= len(l.Extras(r).Payload)
	}
	effort := 1 + bytes/bytesInOne + int(r.Placed)/indexesInOne
	if g := l.Gate(r); g != nil {
		effort += len(g.Parents) / parentsInOne
	}
	return effort
}
