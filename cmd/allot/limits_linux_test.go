//go:build !race

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/service"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
)

const (
	// capMiB is below the size of the largest inputs and outputs, so they cannot be held whole.
	capMiB  = 200
	capTime = 2 * time.Minute
)

// wantCapped runs a command as a process of its own, under the caps, and checks its exit status, its
// standard error, and its records: counted by type, and rejects by reason.
func wantCapped(t *testing.T, stdin io.Reader, status int, stderr string, records map[string]int, args ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), capTime)
	defer cancel()
	var complaints strings.Builder
	cmd := exec.CommandContext(ctx, os.Args[0], args...)
	cmd.Args[0] = "allot"
	cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), fmt.Sprintf("GOMEMLIMIT=%dMiB", capMiB/2)), stdin, &complaints
	stdout := must.Value(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	peak := make(chan int)
	go func() { peak <- watchMemory(ctx, cmd.Process) }()
	got, kind := map[string]int{}, regexp.MustCompile(`^\{"type":"(?:reject".*"reason":")?(\w+)|`)
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		got[string(kind.FindSubmatch(lines.Bytes())[1])]++
	}
	err := cmd.Wait()
	cancel()
	mib := <-peak
	t.Logf("%s peaked at %d MiB", args[0], mib)
	if mib > capMiB || cmd.ProcessState.ExitCode() != status || !regexp.MustCompile(stderr).MatchString(complaints.String()) || !maps.Equal(got, records) {
		t.Errorf("%s: got %d MiB, %v, %.2000q and %v; want at most %d MiB, status %d, %q and %v",
			args[0], mib, err, &complaints, got, capMiB, status, stderr, records)
	}
}

// watchMemory kills a process that passes the cap, and returns its peak in MiB.
// The figure that wait reports would not do: it includes the parent's memory.
func watchMemory(ctx context.Context, process *os.Process) (mib int) {
	for tick := time.Tick(5 * time.Millisecond); ctx.Err() == nil; <-tick {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		var kib int
		_, _ = fmt.Sscan(peak, &kib) // a process that has ended has none
		if mib = max(mib, kib>>10); mib > capMiB {
			_ = process.Kill()
		}
	}
	return mib
}

func requestLine(user string, id, count, payloadBytes int) string {
	return fmt.Sprintf(`{"type":"request","app":%q,"id":"r%d","user":%[1]q,"count":%[3]d,"resources":{"vcores":1},"payload":"%s"}`+"\n",
		user, id, count, strings.Repeat("x", payloadBytes-len(`""`)))
}

// repeated reads as text does, times over, without holding it all.
func repeated(text string, times int) io.Reader {
	parts := make([]io.Reader, times)
	for i := range parts {
		parts[i] = strings.NewReader(text)
	}
	return io.MultiReader(parts...)
}

func TestTheBinaryUnderCaps(t *testing.T) {
	t.Parallel()
	const payloadLimit, slots = 16 << 10, 20_000
	address := brokertest.FakeKafka(t)
	link := must.Value(connect.Dial(t.Context(), connect.Options{Kafka: []string{address}}))
	defer link.Log.Close()
	if err := service.CreateTopics(t.Context(), link, 1); err != nil {
		t.Fatal(err)
	}
	replay, send := []string{"replay", "-"}, []string{"send", "--kafka", address}
	node := fmt.Sprintf(`{"type":"heartbeat","node":"n1","capacity":{"vcores":%d}}`+"\n", slots)

	t.Run("the largest request", func(t *testing.T) {
		events := node + requestLine("ana", 0, 1_000_000, payloadLimit)
		roomy := append(replay, "--config", fileWith(t, fmt.Sprintf("budgets: {node_containers: %d}", 2*slots)))
		wantCapped(t, strings.NewReader(events), 0, "^$", map[string]int{"node": 1, "accept": 1, "allocate": slots}, roomy...)
		wantCapped(t, strings.NewReader(events), 0, "sent: 2", nil, send...)
	})
	t.Run("one past each limit", func(t *testing.T) {
		events := requestLine("ana", 0, 1_000_001, 2) + requestLine("ana", 1, 1, payloadLimit+1)
		wantCapped(t, strings.NewReader(events), exitFailure, "(?s)count.*payload", map[string]int{"invalid": 2}, replay...)
		wantCapped(t, strings.NewReader(events), exitFailure, "(?s)line 1: .*count.*line 2: .*payload", nil, send...)
	})
	t.Run("a line that is larger than the cap", func(t *testing.T) {
		events := func() io.Reader {
			return io.MultiReader(strings.NewReader(`{"type":"request","payload":"`),
				repeated(strings.Repeat("x", 1<<20), capMiB+50), strings.NewReader("\"}\n"+node))
		}
		wantCapped(t, events(), exitFailure, "invalid events: 1", map[string]int{"node": 1}, replay...)
		wantCapped(t, events(), exitFailure, "sent: 1; invalid lines skipped: 1", nil, send...)
	})
	t.Run("a flood takes half of a budget", func(t *testing.T) {
		const flood = 15_000
		events, writer := io.Pipe()
		defer events.Close()
		go func() {
			for id := range flood {
				_, _ = io.WriteString(writer, requestLine("ana", id, 1_000_000, payloadLimit))
			}
			_, _ = io.WriteString(writer, requestLine("bo", 0, 1, 2))
			writer.Close()
		}()
		wantCapped(t, events, 0, "^$", map[string]int{"accept": 100 + 1, "too_many": flood - 100},
			append(replay, "--config", fileWith(t, "root: {create_queues: true}\nbudgets: {open_requests: 200}"))...)
	})
}
