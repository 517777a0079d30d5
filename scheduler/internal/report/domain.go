package report

import (
	"fmt"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// isScattered reports whether a gang that has to stay in one domain would have room if it need not.
func (x *Reporter) isScattered(r *ledger.Request) bool {
	if x.l.Shape(r).Within == "" {
		return false
	}
	for w := range x.index.Next(r) {
		if x.index.Filter(r, x.l.Owner(r).Queue.Partition, w).HasRoomInAll() {
			return true
		}
	}
	return false
}

// domainNoun words a within to follow "one" or "no".
func domainNoun(within string) string {
	if within == schemas.WithinNode || within == schemas.WithinRack {
		return within
	}
	return fmt.Sprintf("value of the label %q", within)
}

// inOneDomain ends a clause about a gang's room, and is empty if that may be anywhere.
func inOneDomain(within string) string {
	if within == "" {
		return ""
	}
	return " within one " + domainNoun(within)
}

// spellOutNoDomain is for a gang that no domain could hold.
func (x *Reporter) spellOutNoDomain(r *ledger.Request) (because, remedy string) {
	within := x.l.Shape(r).Within
	f := x.index.Filter(r, x.l.Owner(r).Queue.Partition, fit.Waiting{})
	f.IgnoreFaults()
	most := 0
	if f.Shape.Sized() {
		most = f.MostInDomain()
	}
	if most == 0 {
		return "no ready node that suits it has a " + domainNoun(within), "such a node, or another within"
	}
	return fmt.Sprintf("no %s could hold all %d members even if it were empty; the largest could hold %d", domainNoun(within), r.Count, most),
		fmt.Sprintf("a gang of at most %d, a wider within, or more room%s", most, inOneDomain(within))
}
