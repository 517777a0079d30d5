package workload

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/allot/schemas"
)

// wfInstance is a recorded run of a workflow, in WfCommons' WfFormat 1.5.
type wfInstance struct {
	Name     string `json:"name"`
	Workflow struct {
		Specification struct {
			Tasks []wfTask `json:"tasks"`
		} `json:"specification"`
		Execution struct {
			Tasks []wfRun `json:"tasks"`
		} `json:"execution"`
	} `json:"workflow"`
}

type wfTask struct {
	ID       string   `json:"id"`
	Parents  []string `json:"parents"`
	Children []string `json:"children"`
}

// wfRun has its numbers as they are written, so that they are read like those of a table.
type wfRun struct {
	ID      string         `json:"id"`
	Seconds jsontext.Value `json:"runtimeInSeconds"`
	Cores   jsontext.Value `json:"coreCount"`
	Bytes   jsontext.Value `json:"memoryInBytes"`
}

// isWfFormat looks for a key, since a task or an app may be named anything.
func isWfFormat(head string) bool {
	return regexp.MustCompile(`"workflow"\s*:\s*\{`).MatchString(head)
}

// readWfFormat reads one workflow, or several in a row. Each is a job that asks for all its tasks at once, and leaves their order to the scheduler.
func readWfFormat(in io.Reader, trace *Trace) error {
	trace.note("Each task runs for its recorded time. Moving its files takes no time.")
	trace.adapts = true
	lineOf, uses := map[string]int{}, map[string]int{}
	return trace.readRecords(in, "WfFormat", func(value jsontext.Value, line int) error {
		var instance wfInstance
		if err := unmarshal(value, &instance); err != nil {
			return err
		}
		stages, err := instance.stages()
		if err != nil {
			return err
		}
		job := Job{Name: wfJobName(instance.Name), User: "user", Queue: "default", Stages: stages}
		uses[job.Name]++
		if uses[job.Name] > 1 {
			job.Name += fmt.Sprint("-run", uses[job.Name])
		}
		return trace.add(job, line, lineOf)
	})
}

// wfJobName makes an app's name of what may be any text.
func wfJobName(name string) string {
	const longest = 50
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '/' || unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return cmp.Or(fmt.Sprintf("%.*s", longest, strings.Join(words, "_")), "workflow")
}

// stages refuses the whole workflow for one bad task, since all that follows the task would be wrong.
func (w *wfInstance) stages() (stages []Stage, err error) {
	tasks, runs := w.Workflow.Specification.Tasks, map[string]*wfRun{}
	if len(tasks) == 0 {
		return nil, errors.New("it has no workflow.specification.tasks, as WfFormat has from version 1.5 on")
	}
	for i := range w.Workflow.Execution.Tasks {
		run := &w.Workflow.Execution.Tasks[i]
		if runs[run.ID] != nil {
			return nil, fmt.Errorf("workflow.execution.tasks has %.100q twice", run.ID)
		}
		runs[run.ID] = run
	}
	parents, err := wfParents(tasks)
	if err != nil {
		return nil, err
	}
	for i, task := range tasks {
		stage, err := runs[task.ID].stage()
		if err != nil {
			return nil, fmt.Errorf("task %.100q: %w", task.ID, err)
		}
		for _, parent := range parents[i] {
			stage.Terms.After = append(stage.Terms.After, schemas.Parent{ID: tasks[parent].ID})
		}
		stage.Alongside = i > 0
		stages = append(stages, stage)
	}
	return stages, nil
}

// wfParents returns the indexes of each task's parents. An edge counts whichever of its ends names it.
func wfParents(tasks []wfTask) ([][]int, error) {
	indexOf := map[string]int{}
	for i, task := range tasks {
		if _, repeated := indexOf[task.ID]; repeated {
			return nil, fmt.Errorf("workflow.specification.tasks has %.100q twice", task.ID)
		}
		indexOf[task.ID] = i
	}
	parents := make([][]int, len(tasks))
	for i, task := range tasks {
		for _, id := range slices.Concat(task.Parents, task.Children) {
			if _, known := indexOf[id]; !known {
				return nil, fmt.Errorf("task %.100q names %.100q, which is no task", task.ID, id)
			}
		}
		for _, id := range task.Parents {
			parents[i] = append(parents[i], indexOf[id])
		}
		for _, id := range task.Children {
			parents[indexOf[id]] = append(parents[indexOf[id]], i)
		}
	}
	for i := range parents {
		slices.Sort(parents[i])
		parents[i] = slices.Compact(parents[i])
	}
	return parents, nil
}

func (r *wfRun) stage() (Stage, error) {
	const mebibyte = 1 << 20
	if r == nil {
		return Stage{}, errors.New("workflow.execution.tasks has no run time for it")
	}
	text := func(value jsontext.Value) string {
		return strings.TrimPrefix(strings.Trim(string(value), `" `), "null")
	}
	var n numbers
	amount := func(name string, value jsontext.Value, unit float64) int64 {
		number, ok := parseNumber(cmp.Or(text(value), "0"))
		if !ok || number < 0 || number/unit > schemas.MaxAmount {
			n.fail(fmt.Errorf("the %s is %.40q; want a number from 0 to %.0f", name, text(value), schemas.MaxAmount*unit))
		}
		return int64(math.Ceil(number / unit))
	}
	stage := Stage{ID: r.ID, Count: 1, Resources: schemas.Resources{schemas.VCores: max(amount("coreCount", r.Cores, 1), 1)}}
	if memory := amount("memoryInBytes", r.Bytes, mebibyte); memory > 0 {
		stage.Resources[schemas.MemoryMB] = memory
	}
	stage.Work.RunMS = int64(n.seconds("runtimeInSeconds", text(r.Seconds), 0, maxSeconds))
	return stage, n.err
}
