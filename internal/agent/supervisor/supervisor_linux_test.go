package supervisor

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/allot/internal/agent/process"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// TestMain lets the test binary be a supervisor, or a process that holds some megabytes until SIGUSR1.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 2 && os.Args[1] == "supervise":
		must.Do(Run(os.Args[2], os.Args[3:]))
	case len(os.Args) > 2 && os.Args[1] == "hold":
		release := make(chan os.Signal, 1)
		signal.Notify(release, syscall.SIGUSR1)
		must.Value(syscall.Mmap(-1, 0, must.Value(strconv.Atoi(os.Args[2]))<<20, syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE|syscall.MAP_POPULATE))
		fmt.Println(os.Getpid())
		select {
		case <-release:
		case <-time.After(2 * time.Minute): // Its test has failed.
		}
	default:
		m.Run()
	}
}

// rig plays the agent.
type rig struct {
	*testing.T
	client *Client
	slots  *Slots
	state  string
	said   *bufio.Reader
	closed map[uint64]bool
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	// The path is longer than the address of a socket can be.
	state := filepath.Join(t.TempDir(), strings.Repeat("s", 120))
	must.Do(os.Mkdir(state, 0o700))
	must.Do(syscall.Mkfifo(state+"/said", 0o600))
	said := must.Value(os.OpenFile(state+"/said", os.O_RDWR, 0))
	r := &rig{t, must.Value(Start(state, []string{os.Args[0], "supervise"}, nil)), must.Value(OpenSlots(state, nil)), state, bufio.NewReader(said), map[uint64]bool{}}
	deadline := time.Now().Add(time.Minute)
	must.Do(errors.Join(said.SetDeadline(deadline), r.client.conn.SetDeadline(deadline)))
	t.Cleanup(func() { must.Do(errors.Join(said.Close(), r.slots.Close())); r.client.Discard() })
	return r
}

// launch runs a script, in which $0 is the test binary. What it prints comes back through number.
func (r *rig) launch(script string, limitMB int64) Ticket {
	return r.launchCommand(limitMB, "sh", "-c", `exec >"$1"; `+script, os.Args[0], r.state+"/said")
}

func (r *rig) launchCommand(limitMB int64, command ...string) Ticket {
	ticket := must.Value(r.slots.Take())
	d := &schemas.Allocate{Header: schemas.Header{Seq: uint64(ticket.Slot + 1)}, Container: "c", Payload: must.Value(json.Marshal(schemas.Command{Command: command}))}
	r.client.Launch(ticket, string(schemas.AppendDecision(nil, d)), limitMB)
	return ticket
}

func (r *rig) number() int {
	return must.Value(strconv.Atoi(strings.TrimSpace(must.Value(r.said.ReadString('\n')))))
}

func (r *rig) outcome(ticket Ticket) *schemas.Outcome {
	for !r.closed[ticket.ID] {
		news := must.Value(r.client.Next())
		r.closed[news.ID] = news.Closed
	}
	return must.Value(r.slots.Read(ticket)).Outcome
}

func (r *rig) expect(ticket Ticket, status schemas.Status, message string) *schemas.Outcome {
	r.Helper()
	got := r.outcome(ticket)
	if got.Status != status || !strings.Contains(got.Message, message) {
		r.Errorf("got %s %q, want %s %q", got.Status, got.Message, status, message)
	}
	return got
}

func exists(pid int) bool { return syscall.Kill(pid, 0) == nil }

// untilReleased says its id, and exits with 0 at SIGUSR1.
const untilReleased = `trap 'exit 0' USR1; sleep 100 & echo $$; wait`

func TestAnOutcomeSaysHowTheCommandEnded(t *testing.T) {
	r := newRig(t)
	before := time.Now()
	exited := r.expect(r.launch("sleep 0.3; exit 3", 0), schemas.StatusFailed, "exit status 3")
	if *exited.ExitCode != 3 || exited.Signal != "" || *exited.RunMS < 300 || *exited.RunMS > time.Since(before).Milliseconds() {
		t.Errorf("got %s", must.Value(json.Marshal(exited)))
	}
	// The command has a shell's signals, with none ignored.
	signalled := r.expect(r.launch("kill -PIPE $$", 0), schemas.StatusFailed, "signal: broken pipe")
	if signalled.ExitCode != nil || signalled.Signal != "SIGPIPE" || signalled.PeakMemoryMB > 5 {
		t.Errorf("got %s", must.Value(json.Marshal(signalled)))
	}
	for content, want := range map[string]string{"#!/nowhere\n": "lacks the interpreter", "echo": "a script with a #! line"} {
		script := filepath.Join(t.TempDir(), "script")
		// A shell writes it, since a file that this process had open could be busy in a parallel test's fork.
		r.expect(r.launchCommand(0, "sh", "-c", `printf %s "$1" >"$0"; chmod +x "$0"`, script, content), schemas.StatusSucceeded, "")
		r.expect(r.launchCommand(0, script), schemas.StatusFailed, want)
	}
	r.expect(r.launchCommand(0, strings.Repeat("<\x01", 4000)), schemas.StatusFailed, "cannot start")
}

func TestNoProcessOutlivesItsContainerAndNoneOfAnothersIsKilled(t *testing.T) {
	r := newRig(t)
	start := func(escape string) (_ Ticket, pids [2]int) {
		ticket := r.launch(`trap 'exit 0' USR1; child=$( `+escape+` | head -1); sleep 100 & echo $$; echo $child; wait`, 0)
		return ticket, [2]int{r.number(), r.number()}
	}
	// A pipe would wait for a daemon, so this one closes its end.
	const detached = `sh -c 'echo $$; exec sleep 100 >&-'`
	bystander, others := start(`(env -i setsid ` + detached + ` &)`)
	for name, escape := range map[string]string{
		"a daemon":                        `(env -i setsid ` + detached + ` &)`,
		"another group, without its mark": `(prlimit --locks=unlimited: bash -mc "` + strings.ReplaceAll(detached, "$", `\$`) + ` &" &)`,
	} {
		ticket, pids := start(escape)
		must.Do(syscall.Kill(pids[0], syscall.SIGUSR1))
		r.expect(ticket, schemas.StatusSucceeded, "")
		if exists(pids[1]) || !exists(others[1]) {
			t.Errorf("%s: it exists: %v; another container's exists: %v", name, exists(pids[1]), exists(others[1]))
		}
	}

	// This one cannot be told from the bystander's, so it goes when that does.
	ticket, stray := start(`(prlimit --locks=unlimited: setsid ` + detached + ` &)`)
	must.Do(syscall.Kill(stray[0], syscall.SIGUSR1))
	r.expect(ticket, schemas.StatusSucceeded, "")
	must.Do(syscall.Kill(others[0], syscall.SIGUSR1))
	r.expect(bystander, schemas.StatusSucceeded, "")
	if exists(stray[1]) || exists(others[1]) {
		t.Errorf("the stray exists: %v; the bystander's daemon exists: %v", exists(stray[1]), exists(others[1]))
	}
}

func TestAStopReachesANewSessionAndALaterOneShortensTheGrace(t *testing.T) {
	r := newRig(t)
	ticket := r.launch(`trap 'exit 0' TERM; setsid sh -c 'trap "echo 15" TERM; sleep 100 & echo $$; wait; exec sleep 100' & wait`, 0)
	child := r.number()
	r.client.Stop(ticket, time.Hour)
	if heard := r.number(); heard != 15 || !exists(child) {
		t.Errorf("the child said %d, and exists: %v", heard, exists(child))
	}
	r.client.Stop(ticket, 0)
	r.expect(ticket, schemas.StatusKilled, "")
	if exists(child) {
		t.Error("the child outlived its container")
	}
}

func TestACommandThatExitedBeforeItsStopKeepsItsOutcome(t *testing.T) {
	r := newRig(t)
	ticket := r.launch(`echo $PPID; `+untilReleased, 0)
	supervisor, leader := r.number(), r.number()
	must.Do(syscall.Kill(supervisor, syscall.SIGSTOP))
	must.Do(syscall.Kill(leader, syscall.SIGUSR1))
	for status, err := process.Inspect(leader); err == nil && !status.Zombie; {
		status, err = process.Inspect(leader)
	}
	r.client.Stop(ticket, time.Hour)
	must.Do(syscall.Kill(supervisor, syscall.SIGCONT))
	r.expect(ticket, schemas.StatusSucceeded, "")
}

func TestTheLimitIsOnTheSumOfAllProcesses(t *testing.T) {
	r := newRig(t)
	within := r.launch(`exec "$0" hold 80`, 150)
	holder := r.number()
	over := r.launch(`(env -i setsid "$0" hold 80 >/dev/null &); "$0" hold 80 >/dev/null`, 150)
	if got := r.expect(over, schemas.StatusFailed, "more than its memory_mb of 150"); got.PeakMemoryMB <= 150 || got.Signal != "SIGKILL" {
		t.Errorf("got %s", must.Value(json.Marshal(got)))
	}
	must.Do(syscall.Kill(holder, syscall.SIGUSR1))
	if got := r.expect(within, schemas.StatusSucceeded, ""); got.PeakMemoryMB < 80 || got.PeakMemoryMB > 150 {
		t.Errorf("got a peak of %d MB", got.PeakMemoryMB)
	}
}

func TestAnExitWith0AtAShutdownIsNoSuccess(t *testing.T) {
	for name, test := range map[string]struct {
		signals    []syscall.Signal
		hasOutcome bool
	}{
		"a shutdown":              {[]syscall.Signal{syscall.SIGTERM, syscall.SIGCONT}, false},
		"a signal to every allot": {[]syscall.Signal{syscall.SIGTERM}, true},
		"the end of a pause":      {[]syscall.Signal{syscall.SIGCONT}, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			ticket := r.launch(`echo $PPID; `+untilReleased, 0)
			supervisor, leader := r.number(), r.number()
			for _, s := range test.signals {
				must.Do(syscall.Kill(supervisor, s))
			}
			must.Do(syscall.Kill(leader, syscall.SIGUSR1))
			if got := r.outcome(ticket); (got != nil) != test.hasOutcome {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestALaterAgentCanStopContainersButNotStartThem(t *testing.T) {
	r := newRig(t)
	first := r.client
	defer first.Discard()
	ticket := r.launch(untilReleased, 0)
	r.number()
	must.Do(first.Close())
	r.client = must.Value(Survivors(r.state))[0]
	if news := must.Value(r.client.Next()); len(news.Running) != 1 || news.Running[0] != ticket.ID {
		t.Errorf("the greeting is %+v", news)
	}
	refused := r.launch("true", 0)
	r.client.Stop(ticket, 0)
	for _, err := r.client.Next(); err == nil; {
		_, err = r.client.Next()
	}
	if stopped, started := must.Value(r.slots.Read(ticket)), must.Value(r.slots.Read(refused)); stopped.Outcome.Status != schemas.StatusKilled || started != nil {
		t.Errorf("got %+v and %+v", stopped.Outcome, started)
	}
}

func TestASlotThatIsTornCountsAsStarted(t *testing.T) {
	slots := must.Value(OpenSlots(t.TempDir(), nil))
	defer slots.Close()
	earlier := must.Value(slots.Take())
	must.Do(slots.Write(earlier.Slot, Progress{ID: earlier.ID, Outcome: &schemas.Outcome{Status: schemas.StatusSucceeded}}))
	slots.Release(earlier)
	ticket := must.Value(slots.Take())
	if got := must.Value(slots.Read(ticket)); ticket.Slot != earlier.Slot || got != nil {
		t.Errorf("the slot %d gave %+v", ticket.Slot, got)
	}
	must.Value(slots.file.WriteAt(fmt.Appendf(nil, `00000000 {"id":%d`, ticket.ID), 0))
	if got := must.Value(slots.Read(ticket)); got == nil || got.Outcome != nil {
		t.Errorf("got %+v", got)
	}
}
