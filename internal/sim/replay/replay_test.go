package replay_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/jsonl"
	"example.com/allot/internal/sim/replay"
	"example.com/allot/schemas"
)

// timed adds a time to an event, unless ms is negative.
func timed(ms int64, event string) string {
	if ms < 0 {
		return event + "\n"
	}
	return fmt.Sprintf(`{"time":%d,%s`, ms, event[1:]) + "\n"
}

const untimed = -1

func node(ms int64, vcores int) string {
	return timed(ms, fmt.Sprintf(`{"type":"heartbeat","node":"n","capacity":{"vcores":%d}}`, vcores))
}

func request(ms int64, id string, priority int) string {
	return timed(ms, fmt.Sprintf(`{"type":"request","app":"a","id":%q,"user":"u","priority":%d,"resources":{"vcores":1}}`, id, priority))
}

func tick(ms int64) string { return timed(ms, `{"type":"tick"}`) }

func decodeLines[R any](t *testing.T, text string, decode func([]byte) (R, error)) (records []R) {
	t.Helper()
	for line := range strings.Lines(text) {
		record, err := decode([]byte(line))
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		records = append(records, record)
	}
	return records
}

type output struct {
	decisions []schemas.Decision
	invalid   []schemas.Invalid
	rollups   []schemas.Rollup
}

// run also holds every input to this: asking for rollups changes no decision.
func run(t *testing.T, config *schemas.Config, events string) output {
	t.Helper()
	var decisions, invalid, rollups, withoutRollups bytes.Buffer
	count, err := replay.Run(t.Context(), replay.Options{
		Events: strings.NewReader(events), Name: "in", Config: config, Decisions: &decisions, Invalid: &invalid, Rollups: &rollups,
	})
	_, again := replay.Run(t.Context(), replay.Options{Events: strings.NewReader(events), Config: config, Decisions: &withoutRollups})
	if err != nil || again != nil || decisions.String() != withoutRollups.String() {
		t.Fatalf("%v, %v; with rollups:\n%swithout:\n%s", err, again, &decisions, &withoutRollups)
	}
	out := output{
		decodeLines(t, decisions.String(), schemas.DecodeDecision),
		decodeLines(t, invalid.String(), schemas.DecodeInvalid),
		decodeLines(t, rollups.String(), schemas.DecodeRollup),
	}
	if count != len(out.invalid) {
		t.Errorf("counted %d invalid events, and wrote %d", count, len(out.invalid))
	}
	return out
}

// story tells what was allocated, rejected and done to the node, and when.
func (o output) story() string {
	var parts []string
	for _, decision := range o.decisions {
		switch d := decision.(type) {
		case *schemas.Allocate:
			parts = append(parts, fmt.Sprintf("%s@%d", d.Request, d.Time))
		case *schemas.Reject:
			parts = append(parts, fmt.Sprintf("reject@%d", d.Time))
		case *schemas.NodeChange:
			parts = append(parts, fmt.Sprintf("%s@%d", d.State, d.Time))
		}
	}
	return strings.Join(parts, " ")
}

func TestRoundsAndTheClock(t *testing.T) {
	// The node has room for one, so "high" gets it only if it shares a round with "low".
	low := func(ms int64) string { return node(0, 1) + request(ms, "low", 0) }
	const badRequest = `{"type":"request","app":"a","id":"bad"}`
	for name, c := range map[string]struct{ events, want string }{
		"one time is one round":            {low(5) + request(5, "high", 1), "ready@0 high@5"},
		"two times are two":                {low(5) + request(6, "high", 1), "ready@0 low@5"},
		"no time is a round of its own":    {low(untimed) + request(untimed, "high", 1), "ready@0 low@0"},
		"and parts a group":                {low(5) + node(untimed, 1) + request(5, "high", 1), "ready@0 low@5"},
		"an invalid line does not":         {low(5) + "oops\n\n" + request(5, "high", 1), "ready@0 high@5"},
		"one inside a group is in it":      {low(5) + timed(untimed, badRequest) + tick(5), "ready@0 reject@5 low@5"},
		"one after a group comes after it": {low(5) + timed(untimed, badRequest) + tick(6), "ready@0 low@5 reject@5"},
		"an invalid event keeps its time":  {low(5) + timed(7, badRequest), "ready@0 low@5 reject@7"},
		"the clock never goes back":        {node(9, 2) + request(3, "early", 0) + request(untimed, "now", 0), "ready@9 early@9 now@9"},
		"timers get their own rounds":      {node(0, 1) + tick(700_000), "ready@0 silent@30000 lost@600000"},
		"but do not run on past the end":   {node(0, 1) + tick(29_999), "ready@0"},
		"events precede a timer that ties": {node(0, 1) + node(30_000, 1), "ready@0"},
		"a file from Windows":              {"\ufeff" + strings.ReplaceAll(low(5), "\n", "\r\n\r\n"), "ready@0 low@5"},
	} {
		if got := run(t, nil, c.events).story(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestInvalidLinesAreNamedAndPassed(t *testing.T) {
	overlong := strings.Repeat("x", jsonl.MaxLineBytes+1)
	got := run(t, nil, "\n{\"type\":\"nonsense\"}\n"+overlong+"\n"+strings.Replace(node(0, 1), `"n"`, "\"\xff\"", 1)+node(0, 1))
	var sources []string
	for _, invalid := range got.invalid {
		sources = append(sources, invalid.Source)
	}
	if !slices.Equal(sources, []string{"in:2", "in:3", "in:4"}) || got.story() != "ready@0" {
		t.Fatalf("got %v and %q", sources, got.story())
	}
	if long := got.invalid[1]; long.Raw != overlong[:1024] || !strings.Contains(long.Error, "longer than") {
		t.Errorf("got %+v", long)
	}
}

func TestAConfigurationFromTheStartUsesNoSeq(t *testing.T) {
	config := schemas.DefaultConfig()
	config.SilentAfter = 2 * schemas.Second
	const start = 1_700_000_000_000
	got := run(t, config, node(start, 1)+tick(start+5000))
	if got.story() != "ready@1700000000000 silent@1700000002000" || len(got.decisions) != 2 || got.decisions[0].Head().Seq != 1 {
		t.Errorf("got %q in %d decisions", got.story(), len(got.decisions))
	}
}

func (o output) rollupTimes(scope, name string) (times []schemas.Time) {
	for _, rollup := range o.rollups {
		if rollup.Scope() == scope && rollup.Head().Name == name {
			times = append(times, rollup.Head().Time)
		}
	}
	return times
}

func TestRollupsComeAtIntervalsAndAtTheEnd(t *testing.T) {
	got := run(t, nil, node(1000, 1)+request(2000, "r", 0)+
		timed(12_000, `{"type":"outcome","container":"a/r/0.0","status":"succeeded"}`)+
		timed(13_000, `{"type":"finish","app":"a"}`)+tick(30_500))
	for _, c := range []struct {
		scope, name string
		want        []schemas.Time
	}{
		{"queue", "root", []schemas.Time{1000, 10_000, 20_000, 30_000, 30_500}},
		{"node", "n", []schemas.Time{1000, 10_000, 20_000, 30_500}},
		{"app", "a", []schemas.Time{10_000, 13_000}},
	} {
		if times := got.rollupTimes(c.scope, c.name); !slices.Equal(times, c.want) {
			t.Errorf("%s %s: got rollups at %v, want %v", c.scope, c.name, times, c.want)
		}
	}
}

func TestAJumpOfDecadesStaysSmall(t *testing.T) {
	const today = 1_800_000_000_000
	times := run(t, nil, node(untimed, 1)+request(untimed, "r", 0)+node(today, 1)+tick(today+15_000)).rollupTimes("queue", "root")
	if len(times) > 200 || !slices.Equal(times[len(times)-3:], []schemas.Time{today, today + 10_000, today + 15_000}) {
		t.Errorf("got %d rollups: %v", len(times), times)
	}
}

func TestOutputFlowsWhileInputBlocks(t *testing.T) {
	events, feed := io.Pipe()
	defer feed.Close()
	decisions, out := io.Pipe()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	ended := make(chan error)
	go func() {
		_, err := replay.Run(ctx, replay.Options{Events: events, Decisions: out})
		ended <- err
	}()
	if _, err := io.WriteString(feed, node(untimed, 1)+`{"type":`); err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(decisions).ReadString('\n'); err != nil || !strings.Contains(line, `"ready"`) {
		t.Errorf("got %q, %v", line, err)
	}
	interrupt()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	reader, closed := io.Pipe()
	_ = reader.Close()
	for name, options := range map[string]replay.Options{"decisions": {Decisions: closed}, "rollups": {Rollups: closed}} {
		options.Events = strings.NewReader(node(0, 1))
		if _, err := replay.Run(t.Context(), options); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
