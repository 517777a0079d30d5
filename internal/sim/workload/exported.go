package workload

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/allot/internal/jsonl"
	"example.com/allot/schemas"
)

// Exported is a line of allot's own format of trace.
type Exported struct {
	// Event is a node's heartbeat, or a request with the time at which it was accepted.
	Event jsontext.Value `json:"event"`
	// RunsMS has an entry for each of a request's containers, and WaitsMS for each time that one started.
	RunsMS  []int64 `json:"run_ms,omitempty"`
	WaitsMS []int64 `json:"wait_ms,omitempty"`
	// Guessed is how many of the last RunsMS are guesses, for containers that had not started.
	Guessed int64 `json:"guessed,omitzero"`
}

type exportReader struct {
	*Trace
	jobAt map[string]int
	// seen has nodes by name, and requests by app and id.
	seen    map[[2]string]bool
	guessed int
}

// readExported makes each app a job of one wave. Its requests wait for one another only through their after.
func readExported(in io.Reader, trace *Trace) error {
	trace.exported = true
	trace.note("Each request arrives when it really did, even if its submitter was waiting for an earlier one.")
	r := &exportReader{Trace: trace, jobAt: map[string]int{}, seen: map[[2]string]bool{}}
	err := eachLine(in, func(line jsonl.Line) error {
		if err := cmp.Or(line.Err, r.readLine(line.Text)); err != nil {
			trace.skip(line.Number, err)
		}
		return nil
	})
	trace.noteCount("Containers that had not started, and so have a guessed run time and no recorded wait", r.guessed)
	for i := range trace.Jobs {
		job := &trace.Jobs[i]
		slices.SortStableFunc(job.Stages, func(a, b Stage) int { return cmp.Compare(a.Delay, b.Delay) })
		job.Submit = job.Stages[0].Delay
		for j := range job.Stages {
			job.Stages[j].Alongside = j > 0
			job.Stages[j].Delay -= job.Submit
		}
	}
	return err
}

func (r *exportReader) readLine(text []byte) error {
	var line Exported
	if err := unmarshal(text, &line, json.RejectUnknownMembers(true)); err != nil {
		return fmt.Errorf("not a line of allot export: %w", err)
	}
	event, err := schemas.DecodeEvent(line.Event)
	if err != nil {
		return err
	}
	switch e := event.(type) {
	case *schemas.Request:
		return r.addRequest(e, line)
	case *schemas.Heartbeat:
		if r.seen[[2]string{e.Node}] {
			return fmt.Errorf("the node %q is given twice", e.Node)
		}
		r.seen[[2]string{e.Node}], e.Running = true, nil
		r.Nodes = append(r.Nodes, e)
		return nil
	}
	return fmt.Errorf("want a request or a heartbeat, found a %s", event.Type())
}

func (r *exportReader) addRequest(request *schemas.Request, line Exported) error {
	count, key := max(request.Count, 1), [2]string{request.App, request.ID}
	at, known := r.jobAt[request.App]
	switch {
	case request.Time == nil:
		return errors.New("the request has no time")
	case len(line.RunsMS) != count || slices.Min(line.RunsMS) < 0 || slices.Max(line.RunsMS) > maxSeconds*milli:
		return fmt.Errorf("want run_ms to have %d times, one for each container", count)
	case line.Guessed < 0 || line.Guessed > int64(count):
		return fmt.Errorf("want guessed to be from 0 to %d", count)
	case r.seen[key]:
		return fmt.Errorf("the request %s/%s is given twice", request.App, request.ID)
	case known && (r.Jobs[at].User != request.User || r.Jobs[at].Queue != request.Queue):
		return fmt.Errorf("the app %q already has another user or queue", request.App)
	case !known:
		at = len(r.Jobs)
		r.jobAt[request.App], r.Jobs = at, append(r.Jobs, Job{Name: request.App, User: request.User, Queue: request.Queue})
	}
	r.guessed += int(line.Guessed)
	r.seen[key], r.RecordedWaitsMS = true, append(r.RecordedWaitsMS, line.WaitsMS...)
	// A simulation has a clock of its own, so a request that must wait for a time arrives at that time.
	arrival := max(*request.Time, request.NotBefore)
	request.NotBefore = 0
	r.Jobs[at].Stages = append(r.Jobs[at].Stages, Stage{
		ID: request.ID, Kind: request.Kind, Count: count, Resources: request.Resources,
		RunsMS: line.RunsMS, Terms: *request, Delay: schemas.Duration(arrival),
	})
	return nil
}
