package scheduler_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"

	"example.com/allot/internal/config"
	"example.com/allot/internal/sim/replay"
	"example.com/allot/internal/testkit/check"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

var update = flag.Bool("update", false, "rewrite the scenarios' expected output") //nolint:gochecknoglobals // flags are global

// TestScenarios runs the files in testdata/scenarios. See the README there for their format.
func TestScenarios(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/scenarios/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			want := strings.ReplaceAll(string(text), "\r\n", "\n")
			got := play(t, want, false)
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if got != want {
				t.Fatalf("%s\nrun with -update to accept", firstDifference(want, got))
			}
			if !strings.Contains(want, listensWithoutBreak) {
				if again := play(t, want, true); again != got {
					t.Fatalf("with a restart before every block: %s", firstDifference(got, again))
				}
			}
		})
	}
}

// listensWithoutBreak marks the scenarios that measure silence, which a restart measures anew.
const listensWithoutBreak = "# (no restarts)"

func firstDifference(want, got string) string {
	wantLines, gotLines := strings.Split(want+"\n(end)", "\n"), strings.Split(got+"\n(end)", "\n")
	at := 0
	for wantLines[at] == gotLines[at] {
		at++
	}
	return fmt.Sprintf("line %d:\nwant %s\n got %s", at+1, wantLines[at], gotLines[at])
}

// play returns the scenario with the output that its input gives.
func play(t *testing.T, text string, restarts bool) string {
	t.Helper()
	p := newPlayer(t)
	var out strings.Builder
	for block := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		input, _, _ := strings.Cut(block, "\n----")
		if restarts {
			p.restart()
		}
		out.WriteString(input + "\n")
		if printed := p.run(input); len(printed) > 0 {
			out.WriteString("----\n" + strings.Join(printed, "\n") + "\n")
		}
		out.WriteString("\n")
	}
	if err := p.checker.Check(check.Options{DedupeWindow: p.s.Config().DedupeWindow}).Err(); err != nil {
		t.Error(err)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// player runs a scheduler in virtual time, and keeps what it would have journalled.
type player struct {
	t        *testing.T
	s        *scheduler.Scheduler
	driver   *replay.Driver
	checker  *check.Checker
	rounds   []scheduler.Result
	printed  []string
	decided  []schemas.Decision // in the block
	shownAt  schemas.Time
	restarts int
	// applied counts the rounds that an earlier restart has applied.
	applied int
	// sources has the source of each event of the block, if any has one.
	sources map[int]string
}

func newPlayer(t *testing.T) *player {
	p := &player{t: t, checker: check.New()}
	p.restart()
	return p
}

// restart recovers from the whole journal, or every other time from a snapshot.
func (p *player) restart() {
	before := p.s
	p.s = scheduler.New(2)
	p.t.Cleanup(p.s.Close)
	p.restarts++
	var err error
	if p.restarts%2 == 0 {
		err = p.restore(before)
	} else {
		err = checked{p.s}.applyAll(p.rounds, p.applied)
		p.applied = len(p.rounds)
	}
	if err != nil {
		p.t.Fatal(err)
	}
	p.driver = replay.NewDriver(p.s, replay.Sink{Round: p.record})
	if len(p.rounds) > 0 {
		// As serve does, and so that timers which only placement sets are set again.
		_ = p.record(p.s.Round(scheduler.Batch{Now: p.s.Now(), Relisten: true, Inputs: p.leasesAgain()}))
	}
}

func (p *player) restore(from *scheduler.Scheduler) error {
	whole, _ := from.BeginSnapshot().Next(math.MaxInt)
	last, err := checked{p.s}.Restore(whole)
	if err == nil && !last {
		return errors.New("a whole snapshot has left the scheduler waiting for more")
	}
	return err
}

// leasesAgain returns what the routers send a new leader, so that a restart changes nothing.
func (p *player) leasesAgain() (leases []scheduler.Input) {
	for router, until := range p.s.Clusters()[0].Leases {
		leases = append(leases, scheduler.Input{Event: &schemas.Lease{Router: router, From: p.s.Now(), Until: until}})
	}
	return leases
}

func (p *player) record(result scheduler.Result) error {
	if err := (checked{p.s}).audit("Round"); err != nil {
		p.t.Fatal(err)
	}
	p.rounds = append(p.rounds, result)
	if len(result.Decisions)+len(result.Finals) > 0 && result.Time != p.shownAt {
		p.shownAt = result.Time
		p.printed = append(p.printed, fmt.Sprintf("at %v", time.Duration(result.Time)*time.Millisecond))
	}
	for _, refusal := range result.Refusals {
		p.printed = append(p.printed, "invalid: "+refusal.Message)
	}
	for _, d := range result.Decisions {
		p.checker.Decision(d)
		p.printed, p.decided = append(p.printed, markSource(d)+describe(d)+markRoute(d)), append(p.decided, d)
	}
	for _, last := range result.Finals {
		if app, ok := last.(*schemas.AppRollup); ok {
			p.printed = append(p.printed, markSource(app)+fmt.Sprintf("app %s %s", app.Name, app.State))
		} else if last.Scope() != "user" {
			p.printed = append(p.printed, fmt.Sprintf("%s %s is gone", last.Scope(), last.Head().Name))
		}
	}
	return nil
}

// run carries out one block: its events as one round, and then its shows.
func (p *player) run(input string) []string {
	var events []schemas.Event
	var shows []string
	at := p.s.Now()
	p.sources = map[int]string{}
	for line := range strings.SplitSeq(strings.ReplaceAll(input, "\n ", "\x00"), "\n") {
		verb, rest, _ := strings.Cut(strings.Replace(line, "\x00", " \x00", 1), " ")
		switch rest = strings.ReplaceAll(rest, "\x00", "\n "); {
		case strings.HasPrefix(verb, "#"):
		case verb == "at":
			offset, err := time.ParseDuration(rest)
			if err != nil {
				p.t.Fatal(err)
			}
			at = schemas.Time(offset.Milliseconds())
			p.shownAt = -1
		case verb == "lease":
			events = append(events, p.lease(at, strings.Fields(rest)))
		case verb == "show":
			shows = append(shows, rest)
		default:
			event, source := p.event(verb, rest)
			if source != "" {
				p.sources[len(events)] = source
			}
			events = append(events, event)
		}
	}
	p.printed, p.decided = nil, nil
	p.round(at, events...)
	for _, show := range shows {
		p.show(strings.Fields(show))
	}
	return p.printed
}

// lease reads a router and a length.
func (p *player) lease(from schemas.Time, words []string) *schemas.Lease {
	length, err := time.ParseDuration(words[1])
	if err != nil {
		p.t.Fatal(err)
	}
	return &schemas.Lease{Router: words[0], From: from, Until: from + schemas.Time(length.Milliseconds())}
}

func (p *player) round(at schemas.Time, events ...schemas.Event) {
	var inputs []scheduler.Input
	for i, e := range events {
		p.checker.EventFrom(p.sources[i], e)
		inputs = append(inputs, scheduler.Input{Event: e, Source: p.sources[i]})
	}
	if _, err := p.driver.RoundOf(p.t.Context(), at, inputs); err != nil {
		p.t.Fatal(err)
	}
}

// event reads a verb's shorthand: "request a/r 2x4 ...", "heartbeat n1 8 ...", "outcome a/r/0.0 failed".
func (p *player) event(verb, rest string) (e schemas.Event, source string) {
	if verb == "config" {
		c, err := config.Parse("config", []byte(rest))
		if err != nil {
			p.t.Fatal(err)
		}
		return &schemas.Configure{Config: c}, ""
	}
	head, extra, _ := strings.Cut(rest, " {")
	words, fields := append(strings.Fields(head), ""), map[string]any{"type": verb}
	switch verb {
	case "request", "cancel":
		cut := strings.LastIndex(words[0], "/")
		fields["app"], fields["id"] = words[0][:cut], words[0][cut+1:]
		if verb == "request" {
			count, vcores, _ := strings.Cut(words[1], "x")
			fields["user"], fields["count"], fields["resources"] = "ana", json.Number(count), map[string]any{"vcores": json.Number(vcores)}
		}
	case "heartbeat":
		fields["node"], fields["capacity"] = words[0], map[string]any{"vcores": json.Number(words[1])}
	case "outcome":
		fields["container"], fields["status"] = words[0], words[1]
	case "update":
		app, id, named := strings.Cut(words[0], "/")
		fields["app"] = app
		if named {
			fields["id"] = id
		}
	case "finish":
		fields["app"] = words[0]
	case "evacuate":
		fields["cell"] = words[0]
	default:
		fields["node"] = words[0]
	}
	var more map[string]any
	if err := yaml.Unmarshal([]byte("{"+extra), &more); extra != "" && err != nil {
		p.t.Fatalf("%s %s: %v", verb, rest, err)
	}
	source, _ = more["source"].(string)
	delete(more, "source")
	if named, names := more["names"]; names {
		fields["source"] = named
		delete(more, "names")
	}
	for key, value := range more {
		fields[key] = value
	}
	line, err := json.Marshal(fields)
	if err != nil {
		p.t.Fatal(err)
	}
	e, err = schemas.DecodeEvent(line)
	if err != nil {
		return err.(*schemas.EventError), source //nolint:errorlint // DecodeEvent returns no other
	}
	return e, source
}

// markSource says on which source's topics a record is.
func markSource(record any) string {
	switch source, app := schemas.SourceOf(record), schemas.AppOf(record); {
	case source == "":
		return ""
	case app.Name != "" && app.Source == "":
		return "[" + source + ", inherited] "
	default:
		return "[" + source + "] "
	}
}

func markRoute(d schemas.Decision) string {
	switch via := schemas.ViaOf(d); {
	case via == nil || via.Route == nil:
		return ""
	case via.Route.Seq == 0:
		return " <" + via.Route.Router + ">"
	default:
		return fmt.Sprintf(" <%s %d>", via.Route.Router, via.Route.Seq)
	}
}

func describe(decision schemas.Decision) string {
	when := func(condition bool, text string) string {
		if condition {
			return " " + text
		}
		return ""
	}
	switch d := decision.(type) {
	case *schemas.Allocate:
		return fmt.Sprintf("allocate %s on %s%s", d.Container, d.Node, when(d.Locality != schemas.LocalityAny, "("+string(d.Locality)+")")) +
			when(d.GangLeader != "", "led by "+d.GangLeader) + when(d.Worker != "", "for "+d.Worker) + describeDevices(d.Devices)
	case *schemas.Stop:
		return fmt.Sprintf("stop %s %s", d.Container, d.Reason)
	case *schemas.Lost:
		return fmt.Sprintf("lost %s %s", d.Container, d.Reason)
	case *schemas.Reserve:
		return fmt.Sprintf("reserve %s/%s on %s", d.App, d.Request, d.Node)
	case *schemas.Unreserve:
		return fmt.Sprintf("unreserve %s/%s on %s", d.App, d.Request, d.Node)
	case *schemas.NodeChange:
		return fmt.Sprintf("node %s %s (%s)", d.Node, d.State, d.Reason) + when(d.Worker != "", "held by "+d.Worker) + when(d.RefusedWorker != "", "and not "+d.RefusedWorker)
	case *schemas.Answer:
		return fmt.Sprintf("%s %s: %s", strings.TrimSpace(d.Event+" "+path.Join(d.App, d.Request, d.Node)), d.Result, d.Message)
	case *schemas.Progress:
		return fmt.Sprintf("progress %s/%s %s%s%s", d.App, d.Request, d.Stage, when(d.Node != "", d.Container+" on "+d.Node), when(d.Message != "", d.Message)) + when(d.Count > 0, fmt.Sprint(d.Count))
	case *schemas.Accept:
		return fmt.Sprintf("accept %s/%s in %s%s", d.App, d.Request, d.Queue, when(d.Duplicate, "(duplicate)"))
	case *schemas.Reject:
		return fmt.Sprintf("reject %s/%s %s: %s", d.App, d.Request, d.Reason, d.Message)
	case *schemas.End:
		return fmt.Sprintf("end %s %s%s", d.Container, d.Status, when(d.WillRetry, "(will retry)"))
	case *schemas.Done:
		return fmt.Sprintf("done %s/%s: %d succeeded, %d failed, %d cancelled", d.App, d.Request, d.Succeeded, d.Failed, d.Cancelled) +
			when(d.Expired > 0, fmt.Sprintf("(%d expired)", d.Expired)) + when(d.Cause != "", "("+d.Cause+")")
	}
	return decision.Type()
}

func (p *player) rollups() []schemas.Rollup {
	rollups := p.s.Members()
	for _, r := range p.s.Clusters() {
		rollups = append(rollups, r)
	}
	for _, r := range p.s.Queues() {
		rollups = append(rollups, r)
	}
	return rollups
}

// show prints the named fields of a scope's rollups: "queue root.a used", or "app * waiting".
// For a type of decision it prints those of the block's decisions: "end * run_ms".
func (p *player) show(words []string) {
	for _, d := range p.decided {
		if d.Type() == words[0] && words[0] != "node" {
			p.printFields([]string{d.Type()}, p.fieldsOf(schemas.AppendDecision(nil, d)), words[2:])
		}
	}
	for _, rollup := range p.rollups() {
		if name := rollup.Head().Name; rollup.Scope() != words[0] || words[1] != "*" && words[1] != name {
			continue
		}
		fields := p.fieldsOf(schemas.AppendRollup(nil, rollup))
		line := []string{rollup.Scope(), rollup.Head().Name}
		if partition := string(fields["partition"]); len(partition) > 2 && rollup.Scope() != "cluster" {
			line = append(line, "in", partition)
		}
		line[0] = markSource(rollup) + line[0]
		p.printFields(line, fields, words[2:])
	}
}

func (p *player) fieldsOf(record []byte) (fields map[string]json.RawMessage) {
	if err := json.Unmarshal(record, &fields); err != nil {
		p.t.Fatal(err)
	}
	return fields
}

func (p *player) printFields(line []string, fields map[string]json.RawMessage, names []string) {
	for _, name := range names {
		line = append(line, name+"="+string(fields[name]))
	}
	p.printed = append(p.printed, strings.ReplaceAll(strings.Join(slices.DeleteFunc(line, func(word string) bool { return word == "" }), " "), `"`, ""))
}
