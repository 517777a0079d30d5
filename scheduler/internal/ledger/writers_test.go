package ledger_test

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"
	"testing"
)

// journalWriter is what every effect calls.
const journalWriter = "ledger.Ledger.write"

// allowedWrites lists, by package, what may change the ledger without an effect.
func allowedWrites() map[string][]string {
	return map[string][]string{
		// These begin and end a round, and repeat or take what is stored. A stored round without effects only raises the time.
		"scheduler": {
			"ledger.Ledger.Begin", "ledger.Ledger.Recycle", "ledger.Ledger.TakeDecisions",
			"ledger.Ledger.Apply", "ledger.Ledger.Restore", "ledger.Ledger.BeginSnapshot", "ledger.Snapshot.Next", "ledger.New",
			"l.Now in scheduler.Scheduler.apply", "ledger.Ledger.BeginCopy",
			// A copy is never journalled.
			"config.SilentAfter in scheduler.Scheduler.restoreCopy", "config.NodeTimeout in scheduler.Scheduler.restoreCopy",
			"config.MissingTimeout in scheduler.Scheduler.restoreCopy", "config.StartTimeout in scheduler.Scheduler.restoreCopy",
		},
		// An app that makes the scheduler panic is set aside only until the next restart.
		"lifecycle": {"ledger.Ledger.SetAside"},
		// The queue that this writes to is not part of the tree.
		"intake": {"ledger.Queue.WouldCreate"},
		// These counts are the audit's own, though they have one of the ledger's types.
		"audit": {
			"counts.All in audit.audit.partitionApp", "counts.Started in audit.audit.partitionApp",
			"counts.Asking in audit.audit.partitionApp", "counts.Unadmitted in audit.audit.partitionApp",
		},
		// This adds an empty row, which means the same as none.
		"admit": {"ledger.Ledger.QueueIn"},
		"fair":  {"ledger.Ledger.QueueIn"},
		"order": {"ledger.Ledger.QueueIn"},
		"place": {"ledger.Ledger.QueueIn"},
	}
}

// readers are the rooms that only answer questions.
func readers() []string {
	return []string{"report", "fit", "order", "fair", "forecast", "outlook", "demand"}
}

// finding is a place in the source that breaks a rule.
type finding struct {
	in         *types.Func
	what, text string
}

// writesWithoutAnEffect finds where other packages change the ledger, other than by the method of an effect.
func writesWithoutAnEffect(t *testing.T, s *source) (found []finding) {
	makesEffect := s.leadingTo(t, journalWriter)
	for at, in := range newFlow(s).ledgerWrites {
		what := types.ExprString(at) + " in " + nameOf(in)
		var callee *types.Func
		if call, ok := at.(*ast.CallExpr); ok {
			callee = s.function(call.Fun)
		}
		if callee != nil && inLedger(callee) {
			what = nameOf(callee)
		}
		if makesEffect[callee] == nil || !inLedger(callee) {
			found = append(found, finding{in, what, fmt.Sprintf("%v: %s changes the ledger without an effect", s.files.Position(at.Pos()), what)})
		}
	}
	return found
}

// effectsFrom finds the functions of some packages that make an effect, themselves or through any other.
func effectsFrom(t *testing.T, s *source, packages []string) (found []finding) {
	next := s.leadingTo(t, journalWriter)
	for f := range next {
		if !slices.Contains(packages, f.Pkg().Name()) {
			continue
		}
		var calls []string
		for step := f; step != nil; step = next[step] {
			calls = append(calls, nameOf(step))
		}
		found = append(found, finding{in: f, text: "a reader makes an effect: " + strings.Join(calls, " calls ")})
	}
	return found
}

// The rooms read the ledger's exported fields, so the compiler would let them write those too.
// Such a write is in no journal, and a recovered scheduler would silently differ from the leader.
func TestOnlyEffectsChangeTheLedger(t *testing.T) {
	unused := allowedWrites()
	for _, f := range writesWithoutAnEffect(t, loadSource(t)) {
		room := f.in.Pkg().Name()
		if !slices.Contains(allowedWrites()[room], f.what) {
			t.Error(f.text)
		}
		unused[room] = slices.DeleteFunc(unused[room], func(what string) bool { return what == f.what })
	}
	for room, writes := range unused {
		if len(writes) > 0 {
			t.Errorf("%s no longer needs to be allowed %q", room, writes)
		}
	}
}

func TestReadersMakeNoEffect(t *testing.T) {
	s := loadSource(t)
	for _, room := range readers() {
		if s.packages[roomsPath+room] == nil {
			t.Errorf("there is no room %s", room)
		}
	}
	for _, f := range effectsFrom(t, s, readers()) {
		t.Error(f.text)
	}
}

// sampleRoom has a function for each way to break the rules, and to seem to. Its name says which.
const sampleRoom = `package sample

import (
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
)

type keeper struct {
	*ledger.Node
	labels map[string]string
	used   resource.Vector
}

func writesField(n *ledger.Node)          { n.Ready = true }
func writesCount(n *ledger.Node)          { n.Partition.Nodes++ }
func writesRow(r *ledger.Request)         { *r = ledger.Request{} }
func writesMap(n *ledger.Node)            { delete(n.Labels, "os") }
func writesConfig(l *ledger.Ledger)       { l.Config.Budgets.NodeContainers = 0 }
func writesByMethod(n *ledger.Node)       { n.Used.Add(n.Capacity, 1) }
func writesRegistry(l *ledger.Ledger)     { l.Nodes().Retire(0) }
func writesByLedger(l *ledger.Ledger)     { l.Recycle() }
func writesByAlias(n *ledger.Node)        { ids := n.Containers; slices.Sort(ids[1:]) }
func writesByPointer(n *ledger.Node)      { used := &n.Used; used.Set(0, 0) }
func writesByHelper(n *ledger.Node)       { zero(&n.Borrowers) }
func writesResult(l *ledger.Ledger)       { l.Reservations(nil)[0] = nil }
func writesEmbedded(k keeper)             { k.Lost = true }
func writesKept(k *keeper)                { k.labels["os"] = "" }
func writesInClosure(n *ledger.Node)      { func() { n.Rack = "" }() }
func effectDirect(l *ledger.Ledger)       { l.Resume("n") }
func effectIndirect(l *ledger.Ledger)     { effectDirect(l) }
func effectAsValue(l *ledger.Ledger) any  { return l.Resume }
func zero(count *int)                     { *count = 0 }
func keeps(n *ledger.Node) keeper         { return keeper{labels: n.Labels, used: n.Used} }
func changesCopy(k *keeper)               { used := k.Used; used.Add(used, 1); k.used.Add(used, 1) }
func changesOwnRow(n *ledger.Node)        { row := *n; row.Ready = true }
func sortsClone(n *ledger.Node)           { slices.Sort(slices.Clone(n.Containers)) }
func movesCursor(l *ledger.Ledger)        { var c ledger.Cursor; l.Since(&c) }
`

func TestTheRulesFindEachBreachInASampleRoom(t *testing.T) {
	s := loadSource(t)
	s.add(t, roomsPath+"sample", map[string][]byte{"sample.go": []byte(sampleRoom)})
	for prefix, found := range map[string][]finding{"writes": writesWithoutAnEffect(t, s), "effect": effectsFrom(t, s, []string{"sample"})} {
		for f := range s.functions {
			got := slices.ContainsFunc(found, func(one finding) bool { return one.in == f })
			if f.Pkg().Name() == "sample" && got != strings.HasPrefix(f.Name(), prefix) {
				t.Errorf("%s: found by the rule on %q is %v", f.Name(), prefix, got)
			}
		}
	}
}
