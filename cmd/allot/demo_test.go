package main

import (
	"net"
	"os"
	"strings"
	"testing"
)

// ownTempDir gives the test a temporary folder that must be empty again at its end.
func ownTempDir(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Cleanup(func() {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("left behind: %v %v", left, err)
		}
	})
}

// watchDemo returns the demo, and its topics' prefix, once work has run to its end.
func watchDemo(t *testing.T, args ...string) (demo *background, prefix string) {
	demo = inBackground(t, nil, append([]string{"demo", "--http", "127.0.0.1:0"}, args...)...)
	prefix = demo.await(`topics (allot-demo-\w+)\.\*`)
	demo.await(`[1-9]\d* decisions/s · [1-9]\d* containers succeeded`)
	demo.await(`^prod +█+.* 40% +- `)
	demo.await(`^adhoc +█+.* 10% +15% `)
	demo.await(`^training +█+`)
	if page := fetchPage(t, demo.await(`Open (http://\S+/) `)+"metrics"); !strings.Contains(page, `queue="root.prod"`) {
		t.Errorf("/metrics has no queue:\n%s", page)
	}
	return demo, prefix
}

func TestDemoOnTheEmbeddedBroker(t *testing.T) {
	ownTempDir(t)
	demo, _ := watchDemo(t)
	demo.stop()
}

func TestDemoOfCells(t *testing.T) {
	t.Parallel()
	demo := inBackground(t, nil, "demo", "--cells", "3", "--http", "127.0.0.1:0")
	demo.await(`^training +█`)
	demo.await(`^eu +█.* ready +14 +[1-9]`)
	page := demo.await(`Open (http://\S+/) `)
	explained := toEnd(t, "", 0, "^$", "explain", "training-1", "--http", page)
	wantOutput(t, explained, `(?s)is in the cell eu .*only eu could run it.*allot explain training-1 --http http://127`)
	demo.stop()
}

func TestDemoEndsByItselfOrWithAReason(t *testing.T) {
	ownTempDir(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	toEnd(t, "", 0, "^$", "demo", "--http=", "--duration=1ms")
	toEnd(t, "", exitFailure, "address already in use", "demo", "--http", taken.Addr().String())
	toEnd(t, "", exitFailure, "not host:port", "demo", "--kafka=nonsense")
	toEnd(t, "", exitUsage, "--cells must be from 1 to 6", "demo", "--cells=7")
	toEnd(t, "", exitUsage, "--kafka is empty", "demo", "--kafka=")
	toEnd(t, "", exitUsage, "--duration must be above 0", "demo", "--duration=-1s")
}
