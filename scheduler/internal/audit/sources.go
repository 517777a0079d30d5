package audit

import "example.com/allot/scheduler/internal/ledger"

// source checks who pays for an app, and who inherits it.
func (x *audit) source(s subject, a *ledger.App) {
	if a.Inheritance != nil {
		x.all.inheritedApps++
		s.must(a.Source == "" && x.l.Separated, "an inherited app has no source")
		for id := range a.Inheritance.ByRequest {
			s.must(x.l.FindRequest(a.Key(id), a.FullName(), id) != nil, "only open requests have heirs")
		}
	}
	if a.Source == "" {
		s.must(a.Payer == a.User, "its user pays for it")
		return
	}
	s.must(a.Payer == x.l.FindUser(ledger.PayerName(a.Source)), "its source pays for it")
	payer := x.userSums.of(a.Payer)
	payer.apps++
	for _, in := range a.Partitions {
		if p := in.Queue.Partition; p.Name != "" {
			payer.partitions.add(p)
		}
	}
}

// payerOf returns who should be charged for one of an app's requests.
func (x *audit) payerOf(a *ledger.App, id string) *ledger.User {
	if source, _ := a.Reader(id); source != "" {
		return x.l.FindUser(ledger.PayerName(source))
	}
	return a.User
}
