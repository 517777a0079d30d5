package ports

import (
	"testing"

	"example.com/allot/schemas"
)

func TestAPortIsGivenOnceOnAMachine(t *testing.T) {
	var table Table
	first := table.Next("n1", "host", 7)
	table.Take(first)
	for _, test := range []struct {
		node, address string
		same          bool
	}{{"n1", "moved", false}, {"n2", "host", false}, {"host", "host", false}, {"n2", "other", true}} {
		if got := table.Next(test.node, test.address, 7); (got.Port == first.Port) != test.same {
			t.Errorf("beside %v came %v", first, got)
		}
	}
	table.Release(first)
	if got := table.Next("n1", "host", 7); got != first || table.Len() != 0 {
		t.Errorf("after its release came %v and not %v, with %d held", got, first, table.Len())
	}
}

func TestAMachineRunsOutOfPortsOnlyWhenAllAreHeld(t *testing.T) {
	var table Table
	for i := range uint64(span) {
		lease := table.Next("n1", "host", span/2+i-i%2)
		if lease.Port < schemas.FirstGangPort || lease.Port > schemas.LastGangPort {
			t.Fatalf("gang %d got port %d", i, lease.Port)
		}
		table.Take(lease)
	}
	none := table.Next("n1", "host", 0)
	table.Take(none)
	if none.Port != 0 || table.Len() != span {
		t.Errorf("one more got port %d, and %d are held", none.Port, table.Len())
	}
}
