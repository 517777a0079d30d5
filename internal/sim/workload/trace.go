package workload

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"example.com/allot/internal/jsonl"
	"example.com/allot/schemas"
)

// Trace is a recorded workload.
type Trace struct {
	// Jobs have distinct names, and are in order of submission.
	Jobs    []Job
	Skipped []Skipped
	// Notes say where the jobs differ from what was recorded.
	Notes []string
	// Nodes is the cluster, if the trace tells.
	Nodes []*schemas.Heartbeat
	// nodesNote says what was assumed in making Nodes, or why there are none.
	nodesNote string
	// Untimed jobs have sizes but no times, until Fill gives them some.
	Untimed bool
	// RecordedWaitsMS has, for an export or from Slurm, how long each container really waited.
	RecordedWaitsMS []int64
	// exported jobs have real queues and users, which Fit leaves alone.
	exported bool
	// adapts says that FitNodes may change the jobs.
	adapts bool
}

// Skipped is a row of the trace that could not be used.
type Skipped struct {
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

// Containers counts the containers of all jobs.
func (t *Trace) Containers() (count int) {
	for i := range t.Jobs {
		count += t.Jobs[i].Containers()
	}
	return count
}

// Load reads a trace file.
func Load(path string) (*Trace, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	trace, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return trace, nil
}

// Read reads a trace in any format, plain or gzipped. It is an error if no row can be used.
func Read(in io.Reader) (*Trace, error) {
	in, head, err := unpack(in)
	if err != nil {
		return nil, err
	}
	format, err := formatOf(head)
	if err != nil {
		return nil, err
	}
	trace := &Trace{}
	switch err := format.read(in, trace); {
	case err != nil:
		return nil, err
	case len(trace.Jobs) > 0:
		slices.SortStableFunc(trace.Jobs, func(a, b Job) int { return cmp.Compare(a.Submit, b.Submit) })
		start := trace.Jobs[0].Submit
		for i := range trace.Jobs {
			trace.Jobs[i].Submit -= start
		}
		return trace, nil
	case len(trace.Skipped) > 0:
		return nil, fmt.Errorf("no row is %s; line %d: %s", format.row, trace.Skipped[0].Line, trace.Skipped[0].Reason)
	}
	return nil, fmt.Errorf("the trace is empty: no row is %s", format.row)
}

// Fill turns the trace into a test of packing: the jobs' first waves come a minute apart,
// what finds no room is given up, and nothing ends until all have had their turn.
func (t *Trace) Fill() {
	const turn = schemas.Minute
	for i := range t.Jobs {
		job := &t.Jobs[i]
		job.Submit, job.Stages = schemas.Duration(i)*turn, job.Stages[:job.WaveEnd(0)]
		for j := range job.Stages {
			stage := &job.Stages[j]
			stage.Work, stage.RunsMS, stage.Delay = Work{RunMS: int64(len(t.Jobs)-i) * int64(turn)}, nil, 0
			stage.Terms.ExpectedSeconds, stage.Terms.MaxRunSeconds, stage.Terms.MaxWaitSeconds = 0, 0, int64(turn/schemas.Second/2)
			stage.Terms.After, stage.Terms.MaxRunning = nil, 0
		}
	}
	t.RecordedWaitsMS, t.Untimed = nil, false
	t.note("Jobs were placed in order with nothing ending, so read the peaks. A job that found no room has failed.")
}

// Cluster returns the trace's own nodes or, if it tells of none, DefaultNodes. It notes what was assumed.
func (t *Trace) Cluster() ([]*schemas.Heartbeat, error) {
	if t.nodesNote != "" {
		t.note(t.nodesNote)
	}
	if len(t.Nodes) > 0 {
		return t.Nodes, nil
	}
	t.note("The trace gives no cluster, so it ran on " + DefaultNodes + ". The waits depend on that: give yours with --nodes.")
	return Nodes(DefaultNodes)
}

func (t *Trace) note(text string) {
	if !slices.Contains(t.Notes, text) {
		t.Notes = append(slices.Clip(t.Notes), text)
	}
}

func (t *Trace) noteCount(what string, count int) {
	if count > 0 {
		t.note(fmt.Sprintf("%s: %d.", what, count))
	}
}

func (t *Trace) skip(line int, err error) { t.Skipped = append(t.Skipped, Skipped{line, err.Error()}) }

// errNoJob marks a row that is in order but holds no job, such as a comment.
var errNoJob = errors.New("the row is not a job")

// readJobs reads a format that has one job a line.
func (t *Trace) readJobs(in io.Reader, parse func(row string) (Job, error)) error {
	lineOf := map[string]int{}
	return eachLine(in, func(line jsonl.Line) error {
		var job Job
		row, err := textOf(line)
		if err == nil {
			job, err = parse(row)
		}
		if err == nil {
			err = t.add(job, line.Number, lineOf)
		}
		if err != nil && !errors.Is(err, errNoJob) {
			t.skip(line.Number, err)
		}
		return nil
	})
}

// add takes a job whose name is new and whose requests are valid.
func (t *Trace) add(job Job, line int, lineOf map[string]int) error {
	if first := lineOf[job.Name]; first > 0 {
		return fmt.Errorf("line %d already has the job %q", first, job.Name)
	}
	for i := range job.Stages {
		if err := validate(job.Request(i)); err != nil {
			return fmt.Errorf("its request for %s is invalid: %w", job.Stages[i].ID, err)
		}
	}
	lineOf[job.Name], t.Jobs = line, append(t.Jobs, job)
	return nil
}
