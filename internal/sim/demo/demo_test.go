package demo

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

func TestTheTableShowsOneMomentWithin80By24(t *testing.T) {
	table := newTable(connect.Options{TopicPrefix: "allot-demo-12345678"}, "127.0.0.1:54321")
	take := func(record consumers.Record) {
		if _, whole := table.whole(); whole {
			t.Fatalf("whole before %+v", record.Rollup)
		}
		if err := table.take(&record); err != nil {
			t.Fatal(err)
		}
	}
	const now = schemas.Time(100 * schemas.Hour)
	for _, head := range []schemas.Header{{Seq: 1}, {Seq: 1000, Time: now - 2000}, {Seq: 1500, Time: now}, {Seq: 1400, Time: now - 100}} {
		take(consumers.Record{Decision: &schemas.Done{Header: head}})
	}
	for _, p := range pools() {
		amount := func(n int64) schemas.Resources { return schemas.Resources{p.scarce: n} }
		take(consumers.Record{Rollup: &schemas.ClusterRollup{RollupHeader: schemas.RollupHeader{Time: now}, Partition: p.partition, Capacity: amount(120)}})
		for _, tenant := range p.tenants {
			for _, at := range []schemas.Time{now - 500, now} {
				take(consumers.Record{Rollup: &schemas.QueueRollup{
					RollupHeader: schemas.RollupHeader{Time: at, Name: "root." + tenant.queue}, Partition: p.partition,
					Used: amount(30), FairShare: amount(60), MinShare: amount(12), MaxShare: amount(90),
					Containers: schemas.ContainerCounts{Running: 30, Pending: 1200}, WaitMS: schemas.WaitSummary{Count: 9, P50: 999, P99: 12_340},
				}})
			}
		}
	}
	if at, whole := table.whole(); !whole || at != now {
		t.Fatalf("whole: %v at %v", whole, at)
	}
	lines := table.lines()
	text := strings.Join(lines, "\n")
	for _, want := range []string{"250 decisions/s", "100h0m0s", "prod       ██████░░░░░░┃············  25%  50%  10%  75%   30  1200 999ms 12.3s"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
	for i, line := range lines {
		if i >= 23 || utf8.RuneCountInString(line) >= 80 { // one line is kept for a warning
			t.Errorf("line %d does not fit: %s", i+1, line)
		}
	}
}

func frame(lines ...string) func() []string { return func() []string { return lines } }

func TestATerminalIsRedrawnInPlaceAndKeptFreeOfTheLog(t *testing.T) {
	var out, log strings.Builder
	s := newScreen(&out, &log)
	s.size = func() (int, int, error) { return 8, 2, nil }
	err := errors.Join(s.show(500, frame("█ too wide", "b", "too low")), s.show(500, frame("the same moment")))
	const warning = "time=T level=WARN msg=slow\n"
	fmt.Fprint(s, warning)
	if err := errors.Join(err, s.show(500, frame("c"))); err != nil || log.Len() > 0 {
		t.Fatalf("%v, and the log has %q", err, &log)
	}
	s.close()
	want := enterOwnScreen + home + "█ too w" + eraseRight + "\nb" + eraseRight + eraseBelow +
		home + "c" + eraseRight + "\nWARN ms" + eraseRight + eraseBelow + leaveOwnScreen + "c\n"
	if out.String() != want || log.String() != warning {
		t.Errorf("got %q and %q, want %q and %q", &out, &log, want, warning)
	}
}

func TestAFileGetsPlainTablesEveryTwoSeconds(t *testing.T) {
	var out strings.Builder
	s := newScreen(&out, nil)
	for at := schemas.Time(10_000); at <= 14_000; at += 500 {
		if err := s.show(at, frame(fmt.Sprint(int64(at)))); err != nil {
			t.Fatal(err)
		}
	}
	s.close()
	if want := "10000\n\n12000\n\n14000\n\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestOnlyAClosedPipeIsAQuietEnd(t *testing.T) {
	for cause, want := range map[error]error{syscall.EPIPE: nil, syscall.ENOSPC: syscall.ENOSPC} {
		if err := Run(t.Context(), Options{Out: failingWriter{cause}, Log: t.Output()}); !errors.Is(err, want) {
			t.Errorf("%v gave %v, want %v", cause, err, want)
		}
	}
}

func TestATakenPortIsExchangedForAFreeOne(t *testing.T) {
	taken, err := net.Listen("tcp", anyPort)
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	out := &firstTable{}
	err = Run(t.Context(), Options{HTTP: taken.Addr().String(), MoveHTTP: true, Out: out, Log: t.Output()})
	if err != nil || !strings.Contains(out.text, "http://127.0.0.1:") || strings.Contains(out.text, taken.Addr().String()+"/") {
		t.Errorf("%v:\n%s", err, out.text)
	}
}

// firstTable is a reader that goes away after one write.
type firstTable struct{ text string }

func (f *firstTable) Write(table []byte) (int, error) {
	f.text = string(table)
	return 0, syscall.EPIPE
}
