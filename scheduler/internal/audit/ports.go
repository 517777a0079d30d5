package audit

import (
	"example.com/allot/scheduler/internal/ledger"
)

// meeting checks a gang's port, and adds it to those that the ledger should hold.
func (x *audit) meeting(s subject, r *ledger.Request) {
	lease := x.l.Gang(r).Meeting.Lease
	if lease.Port == 0 {
		return
	}
	s.must(r.Running > 0, "it has a port only while it runs")
	s.must(!x.l.Ports.IsFree(lease), "its port is held")
	s.must(x.ports.IsFree(lease), "no other gang has its port")
	x.ports.Take(lease)
}
