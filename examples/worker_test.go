//go:build examples

package examples

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/service"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// workerPrefix is that of a second cell, in which the user "client" has only a worker's rights.
const workerPrefix = "own"

// pythonWorker is worker.py, whose containers share its standard output.
type pythonWorker struct {
	*exec.Cmd
	printed *bufio.Reader
}

// workerTest submits to that cell, and follows its results.
type workerTest struct {
	cell
	login    string
	producer *producers.Producer
	results  *consumers.Consumer
}

func (c cell) checkWorker(login string) {
	c, _ = c.serve(workerPrefix)
	results, err := consumers.New(c.ctx, c.link, consumers.Subscription{Topics: []schemas.Topic{schemas.TopicResults}})
	must.OK(c, err)
	x := workerTest{c, login, producers.New(c.link), results}
	config := schemas.DefaultConfig()
	config.StopGrace = schemas.Second
	must.OK(c, results.Configure(c.ctx, x.producer, config))
	first := x.startWorker()

	x.submit("fine", "sh", "-c", `echo "$ALLOT_CONTAINER"`)
	x.wantLine(first, "fine/r/0.0")
	x.wantEnd("fine", schemas.StatusSucceeded)
	x.submit("fails", "sh", "-c", "exit 3")
	if end := x.wantEnd("fails", schemas.StatusFailed); end.ExitCode == nil || *end.ExitCode != 3 {
		c.Errorf("exit 3 ends as %+v", end)
	}
	for app, command := range map[string][]string{"absent": {"/no/such/program"}, "empty": {}, "nul": {"echo", "\x00"}} {
		x.submit(app, command...)
		x.wantEnd(app, schemas.StatusFailed)
	}

	// If a repeat were run, its line would come before this one's.
	c.deliverAgain(schemas.TopicDecisions)
	x.submit("stubborn", "sh", "-c", "trap 'echo told' TERM; echo up; while :; do sleep 1 & wait; done")
	x.wantLine(first, "up")
	must.OK(c, x.producer.Send(c.ctx, &schemas.Cancel{App: "stubborn", ID: "r"}))
	x.wantLine(first, "told")
	x.wantEnd("stubborn", schemas.StopCancelled)

	x.checkLost(first)
	second := x.checkRestart(first, config)

	x.submit("cut", "sh", "-c", "echo up; sleep 600")
	x.wantLine(second, "up")
	must.OK(c, second.Process.Signal(syscall.SIGTERM))
	x.wantEnd("cut", schemas.StatusLost)
	x.wantNothingLeft(second)
	must.OK(c, second.Wait())
	x.checkReports()
}

// checkLost gives the node up in the worker's name, so that allot loses a container which still runs.
func (x workerTest) checkLost(w pythonWorker) {
	fifo := x.TempDir() + "/alive"
	must.OK(x, syscall.Mkfifo(fifo, 0o600))
	x.submit("disowned", "sh", "-c", `exec 3>"$0"; echo up; sleep 600`, fifo)
	alive, err := os.Open(fifo)
	must.OK(x, err)
	defer alive.Close()
	x.wantLine(w, "up")
	beat := x.sent(schemas.TopicHeartbeats)[0].(*schemas.Heartbeat)
	beat.State = schemas.NodeDown
	must.OK(x, x.producer.Send(x.ctx, beat))
	x.wantEnd("disowned", schemas.StatusLost)
	// This returns once the last of the container's processes is gone.
	_, err = io.ReadAll(alive)
	must.OK(x, err)
}

// checkRestart kills a worker outright, and returns the one that takes its place.
func (x workerTest) checkRestart(w pythonWorker, config *schemas.Config) pythonWorker {
	x.submit("orphan", "sh", "-c", "echo up; sleep 600")
	x.wantLine(w, "up")
	must.OK(x, w.Process.Kill())
	x.wantNothingLeft(w)
	_ = w.Wait()
	hurried := *config
	hurried.SilentAfter, hurried.MissingTimeout = schemas.Second, schemas.Second
	must.OK(x, x.results.Configure(x.ctx, x.producer, &hurried))
	next := x.startWorker()
	x.wantEnd("orphan", schemas.StatusLost)
	must.OK(x, x.results.Configure(x.ctx, x.producer, config))
	x.deliverAgain(schemas.TopicDecisions)
	return next
}

// checkReports looks for both ways of saying that a container was seen.
func (x workerTest) checkReports() {
	var started, listed bool
	for _, event := range append(x.sent(schemas.TopicOutcomes), x.sent(schemas.TopicHeartbeats)...) {
		switch e := event.(type) {
		case *schemas.Outcome:
			started = started || e.Container == "stubborn/r/0.0" && e.Status == schemas.StatusStarted
		case *schemas.Heartbeat:
			listed = listed || strings.Join(e.Running, " ") == "stubborn/r/0.0"
		}
	}
	if !started || !listed {
		x.Errorf("the worker sent started: %t, and listed its container: %t", started, listed)
	}
}

// sent returns the events that a topic of the workers holds.
func (x workerTest) sent(topic schemas.Topic) (events []schemas.Event) {
	index := broker.NewPartitioner(service.DefaultPartitions).Index([]byte("n1"))
	from := broker.Position{Partition: broker.Partition{Topic: x.link.Name(topic), Index: index}}
	batches, err := x.link.Log.Fetch(x.ctx, []broker.Position{from}, broker.FetchLimits{MaxBytes: 1 << 20})
	must.OK(x, err)
	for _, record := range batches[0].Records {
		event, err := schemas.DecodeEvent(record.Value)
		must.OK(x, err)
		events = append(events, event)
	}
	return events
}

func (x workerTest) startWorker() pythonWorker {
	command := exec.CommandContext(x.ctx, "python3", "worker.py", "--kafka", x.kafka.sasl, "--settings", x.login,
		"--topic-prefix", workerPrefix, "--node=n1", "--heartbeat-seconds=0.2")
	command.Stderr = os.Stderr
	printed, err := command.StdoutPipe()
	must.OK(x, err)
	must.OK(x, command.Start())
	return pythonWorker{command, bufio.NewReader(printed)}
}

func (x workerTest) submit(app string, command ...string) {
	payload, err := json.Marshal(map[string][]string{"command": command})
	must.OK(x, err)
	must.OK(x, x.producer.Send(x.ctx, &schemas.Request{
		App: app, ID: "r", User: "ana", Resources: schemas.Resources{schemas.VCores: 1}, MaxLosses: new(0), Payload: payload,
	}))
}

func (x workerTest) wantEnd(app string, status schemas.Status) *schemas.End {
	x.Helper()
	for record, err := range x.results.Records(x.ctx) {
		must.OK(x, err)
		if end, ok := record.Decision.(*schemas.End); ok {
			if end.App != app || end.Status != status {
				x.Fatalf("%s ends as %s (%s), want %s as %s", end.App, end.Status, end.Message, app, status)
			}
			return end
		}
	}
	x.Fatalf("%s has no end", app)
	return nil
}

func (x workerTest) wantLine(w pythonWorker, want string) {
	x.Helper()
	line, err := w.printed.ReadString('\n')
	if line != want+"\n" {
		x.Fatalf("the containers printed %q (%v), want %q", line, err, want)
	}
}

// wantNothingLeft waits until the worker and all of its containers' processes are gone.
func (x workerTest) wantNothingLeft(w pythonWorker) {
	x.Helper()
	rest, err := io.ReadAll(w.printed)
	if len(rest) > 0 || err != nil {
		x.Fatalf("the containers also printed %q (%v)", rest, err)
	}
}
