package workload

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/allot/internal/jsonl"
	"example.com/allot/schemas"
)

const sacctAdvice = "run sacct -P -o JobID,User,Account,Partition,Submit,Eligible,Start,End,Elapsed,Timelimit,State,ReqTRES,AllocTRES"

func isSacctHeader(row string) bool {
	cells := strings.FieldsFunc(row, func(r rune) bool { return strings.ContainsRune(tableSeparators+`"`, r) })
	has := func(names ...string) bool {
		return slices.ContainsFunc(cells, func(cell string) bool { return slices.Contains(names, sacctColumn(cell)) })
	}
	// A job may be named after one column, so it takes two to make a header.
	return has("jobid", "jobidraw") && has("submit", "start", "end", "elapsed", "state", "user", "partition")
}

// sacctColumn also reads "Job ID" and "job_id".
func sacctColumn(cell string) string { return strings.ReplaceAll(columnName(cell), "_", "") }

// slurmJob is a job's row in sacct's output.
type slurmJob struct {
	line                       int
	id, user, queue, partition string
	// ready is when it could first have started. Like started and ended, it counts from 1970, or is unknown.
	ready, started, ended schemas.Duration
	// elapsed is unknown if the file has no such column, and limit is 0 if the job has none.
	elapsed, limit schemas.Duration
	// state is the first word of the State, or empty.
	state string
	size  slurmSize
	// neverEligible marks a job that is held, or waits for another.
	neverEligible bool
}

// sacctReader keeps the rows until the end, since the time of a job that has not ended depends on the others.
type sacctReader struct {
	*Trace
	table table
	rows  []slurmJob
	// latest is the last time in the file, and typical the median time of the jobs that ended.
	latest, typical schemas.Duration
	lineOf          map[string]int
	// runs counts the rows of each id, and copies has the line of each run.
	runs   map[string]int
	copies map[slurmRun]int
	// These count what the notes tell of.
	running, pending, leftOut, uneven int
}

type slurmRun struct {
	id             string
	ready, started schemas.Duration
}

// readSacct reads what Slurm's sacct prints with -P or -p. A job is a gang with a container for each node.
//
// A job arrives when it became Eligible, so time spent held is no wait. Steps are ignored, and each task of an array
// and each run of a requeued job is a job of its own. A job that still runs has its time so far. One that is
// pending runs for its time limit, or else the median time of those that ended, or else an hour.
// One that is not yet eligible, or that ended without starting, is left out.
func readSacct(in io.Reader, trace *Trace) error {
	r := &sacctReader{Trace: trace, table: table{isHeader: isSacctHeader}, lineOf: map[string]int{}, runs: map[string]int{}, copies: map[slurmRun]int{}}
	firstStep := ""
	err := eachLine(in, func(line jsonl.Line) error {
		cells, err := r.cells(line)
		id := cmp.Or(cells["jobid"], cells["jobidraw"])
		switch {
		case err != nil:
			trace.skip(line.Number, err)
		case cells == nil:
			return r.checkHeader()
		case isSlurmStep(id):
			firstStep = cmp.Or(firstStep, id)
		default:
			r.readRow(line.Number, id, cells)
		}
		return nil
	})
	if err != nil {
		return err
	}
	r.addJobs()
	switch empty := len(trace.Jobs)+len(trace.Skipped) == 0; {
	case empty && r.leftOut > 0:
		return errors.New("the file has only jobs that neither ran nor could start")
	case empty && firstStep != "":
		return fmt.Errorf("the file has only steps, such as %.40q: a job's own JobID has no dot", firstStep)
	}
	trace.adapts = true
	r.addNotes()
	return nil
}

func (r *sacctReader) cells(line jsonl.Line) (map[string]string, error) {
	// Only a column that is not used, such as the job's name, is likely to be in another encoding.
	line.Text = []byte(strings.ToValidUTF8(string(line.Text), "\uFFFD"))
	row, err := textOf(line)
	if err != nil {
		return nil, err
	}
	cells, err := r.table.cells(row)
	if cells == nil {
		for i, name := range r.table.header {
			r.table.header[i] = sacctColumn(name)
		}
	}
	return cells, err
}

func (r *sacctReader) checkHeader() error {
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(r.table.header, name) })
	}
	var lacks string
	switch {
	case r.table.header == nil:
		return nil
	case !has("submit"):
		lacks = "Submit"
	case !has("start"):
		lacks = "Start"
	case !has("end", "elapsed", "elapsedraw"):
		lacks = "End or Elapsed"
	case !has("alloctres", "reqtres", "ncpus", "alloccpus", "reqcpus"):
		lacks = "AllocTRES or NCPUS"
	default:
		return nil
	}
	return fmt.Errorf("the header has no column %s: %s", lacks, sacctAdvice)
}

func (r *sacctReader) readRow(line int, id string, cells map[string]string) {
	var n numbers
	// A job that waits may name several partitions.
	partition, _, _ := strings.Cut(cells["partition"], ",")
	state, _, _ := strings.Cut(strings.ToUpper(cells["state"]), " ")
	job := slurmJob{
		line: line, id: id, user: cmp.Or(cells["user"], cells["uid"], "user"), queue: cmp.Or(cells["account"], partition, "default"),
		partition: partition, state: strings.TrimSuffix(state, "+"), size: n.slurmSize(cells),
		ready: n.slurmTime("Submit", cells["submit"]), started: n.slurmTime("Start", cells["start"]), ended: n.slurmTime("End", cells["end"]),
		elapsed: n.slurmElapsed(cells), limit: n.slurmLimit(cells),
	}
	switch {
	case !isSlurmJob(id):
		n.err = errors.New("want a JobID like 12, 12_3, 12_[4-9] or 12+1")
	case job.ready == unknown:
		n.fail(errors.New("it has no Submit"))
	case job.started == unknown && (job.elapsed > 0 || job.state == "COMPLETED"):
		n.fail(errors.New("it ran, but has no Start"))
	}
	if text := cells["eligible"]; text != "" {
		eligible := n.slurmTime("Eligible", text)
		job.ready, job.neverEligible = max(job.ready, eligible), eligible == unknown
	}
	if n.err != nil {
		r.skip(line, fmt.Errorf("job %.40q: %w", id, n.err))
		return
	}
	r.rows = append(r.rows, job)
}

// ran is false of a job that was cancelled as it waited, to which some versions give its end as its start.
func (j *slurmJob) ran() bool {
	cancelled := j.state == "CANCELLED" || j.state == "DEADLINE" || j.state == "REVOKED"
	return j.started != unknown && j.state != "PENDING" && (j.started != j.ended || !cancelled)
}

func (j *slurmJob) waits() bool {
	return !j.ran() && !j.neverEligible && (j.state == "PENDING" || j.state == "" && j.ended == unknown)
}

func (j *slurmJob) stillRuns() bool {
	return j.state == "RUNNING" || j.state == "SUSPENDED" || j.ended == unknown && j.elapsed == unknown
}

// runTime prefers Elapsed, which leaves out suspensions and is right when the clocks change.
func (r *sacctReader) runTime(j *slurmJob) schemas.Duration {
	switch {
	case !j.ran():
		return cmp.Or(j.limit, r.typical)
	case j.elapsed != unknown:
		return j.elapsed
	case j.ended != unknown:
		return j.ended - j.started
	}
	return r.latest - j.started
}

func (r *sacctReader) addJobs() {
	var runs []schemas.Duration
	for i := range r.rows {
		row := &r.rows[i]
		if !row.ran() {
			continue
		}
		r.latest = max(r.latest, row.started, row.ended)
		if !row.stillRuns() {
			runs = append(runs, r.runTime(row))
		}
	}
	r.typical = cmp.Or(Median(runs), schemas.Hour)
	for i := range r.rows {
		if err := r.addRow(&r.rows[i]); err != nil {
			r.skip(r.rows[i].line, fmt.Errorf("job %.40q: %w", r.rows[i].id, err))
		}
	}
	slices.SortStableFunc(r.Skipped, func(a, b Skipped) int { return a.Line - b.Line })
}

func (r *sacctReader) addRow(row *slurmJob) error {
	if !row.ran() && !row.waits() {
		r.leftOut++
		return nil
	}
	key := slurmRun{row.id, row.ready, row.started}
	if first := r.copies[key]; first > 0 {
		return fmt.Errorf("line %d already has it", first)
	}
	r.copies[key] = row.line
	run := r.runTime(row)
	if run < 0 {
		return errors.New("its End is before its Start; if the clocks changed, add the column Elapsed")
	}
	stage, err := row.size.stage()
	if err != nil {
		return err
	}
	stage.Work.RunMS, stage.WantedPartition = int64(run), row.partition
	if row.limit > 0 {
		// Slurm gives a job some seconds past its limit to stop, which allot would take for an overrun.
		stage.Terms.ExpectedSeconds = int64((max(row.limit, run) + schemas.Second - 1) / schemas.Second)
	}
	return r.addTasks(row, stage)
}

// addTasks adds the row's job, or one for each task if it stands for the rest of an array.
func (r *sacctReader) addTasks(row *slurmJob, stage Stage) error {
	ids, atOnce, err := slurmTasks(row.id, maxArrayTasks-r.pending)
	if err != nil {
		return err
	}
	for i, id := range ids {
		job := Job{Name: "job" + id, User: row.user, Queue: row.queue, Submit: row.ready, Stages: []Stage{stage}}
		// An array's limit lets a task in when an earlier one would end.
		turn := min(int64(i/atOnce), maxSeconds*milli/max(stage.Work.RunMS, 1))
		job.Submit += schemas.Duration(turn * stage.Work.RunMS)
		// A job that was requeued has a row for each run.
		r.runs[id]++
		if r.runs[id] > 1 {
			job.Name += fmt.Sprint("-run", r.runs[id])
		}
		if err := r.add(job, row.line, r.lineOf); err != nil {
			return err
		}
		r.count(row, stage.Count)
	}
	return nil
}

func (r *sacctReader) count(row *slurmJob, containers int) {
	if row.size.isUneven() {
		r.uneven++
	}
	if !row.ran() {
		r.pending++
		return
	}
	if row.stillRuns() {
		r.running++
	}
	for range containers {
		r.RecordedWaitsMS = append(r.RecordedWaitsMS, int64(max(row.started-row.ready, 0)))
	}
}

func (r *sacctReader) addNotes() {
	r.note("A job runs for its recorded time, whatever its state.")
	if slices.ContainsFunc(r.rows, func(row slurmJob) bool { return row.size.nodes == 0 && row.size.cpus > 1 }) {
		r.note("Without AllocTRES or NNodes, a job's CPUs may be on any nodes.")
	}
	r.noteCount("Jobs that still ran, and have their time so far", r.running)
	r.noteCount("Jobs that still waited, and run for their time limit or else the median time", r.pending)
	r.noteCount("Jobs left out because they were held, or ended without starting", r.leftOut)
	r.noteCount("Jobs whose CPUs or GPUs were rounded up to be the same on each node", r.uneven)
}
