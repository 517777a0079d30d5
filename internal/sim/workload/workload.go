// Package workload turns a recorded trace into jobs, and a description of a
// cluster into nodes. It knows nothing of clocks or brokers, so the same jobs
// can run in virtual time and through the real pipeline.
package workload

import (
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"

	"example.com/allot/schemas"
)

// Job is one app. Its stages come in waves, of which each starts when the one before has succeeded.
type Job struct {
	Name, User, Queue string
	// Submit counts from the start of the trace.
	Submit schemas.Duration
	Stages []Stage
}

// Stage is one request.
type Stage struct {
	ID, Kind  string
	Count     int
	Resources schemas.Resources
	Work      Work
	// RunsMS, unless it is nil, has each container's own time in place of Work.
	RunsMS []int64
	// Terms has the request's other fields, such as Gang.
	Terms schemas.Request
	// Alongside puts the stage in the wave of the one before. It is requested Delay after that wave starts.
	Alongside bool
	Delay     schemas.Duration
	// WantedPartition becomes the request's partition in a cluster that has it.
	WantedPartition string
}

// Work is a stage's payload, from which a simulated worker learns how long to run.
type Work struct {
	RunMS int64 `json:"run_ms"`
	// SpreadPercent is the most by which a container's time differs from RunMS, either way.
	SpreadPercent int64 `json:"spread_percent,omitzero"`
}

// Containers counts the containers of all stages.
func (j *Job) Containers() (count int) {
	for _, stage := range j.Stages {
		count += stage.Count
	}
	return count
}

// Request returns the event that asks for a stage, with no time. Stage 0 starts the job.
func (j *Job) Request(stage int) *schemas.Request {
	s := &j.Stages[stage]
	request := s.Terms
	request.App, request.ID, request.User, request.Queue = j.Name, s.ID, j.User, j.Queue
	request.Kind, request.Count, request.Resources = s.Kind, s.Count, s.Resources
	if s.RunsMS == nil {
		request.Payload, _ = json.Marshal(s.Work) // Whole numbers always encode.
	}
	return &request
}

// WaveEnd returns the stage after the last of the wave that begins at first.
func (j *Job) WaveEnd(first int) int {
	end := first + 1
	for end < len(j.Stages) && j.Stages[end].Alongside {
		end++
	}
	return end
}

// After returns what the submitter sends when a stage is done, if each wave is one stage: the next *schemas.Request, or a *schemas.Finish.
func (j *Job) After(done *schemas.Done) schemas.Event {
	if done.Failed+done.Cancelled > 0 {
		return &schemas.Finish{App: j.Name, Status: schemas.StatusFailed}
	}
	for i := 1; i < len(j.Stages); i++ {
		if j.Stages[i-1].ID == done.Request {
			return j.Request(i)
		}
	}
	return &schemas.Finish{App: j.Name}
}

// RunTime says how long a container runs: at least 1 ms, and the same for every attempt.
func RunTime(allocate *schemas.Allocate) (schemas.Duration, error) {
	var work Work
	if err := json.Unmarshal(allocate.Payload, &work); err != nil {
		return 0, fmt.Errorf("the payload of %q gives no run time: %w", allocate.Container, err)
	}
	return max(work.runTime(allocate), 1), nil
}

// RunTime is the same for a worker that knows the stage, and so needs no payload. In virtual time it may be 0.
func (s *Stage) RunTime(allocate *schemas.Allocate) schemas.Duration {
	if s.RunsMS != nil {
		return Work{RunMS: s.RunsMS[allocate.Index]}.runTime(allocate)
	}
	return s.Work.runTime(allocate)
}

func (w Work) runTime(allocate *schemas.Allocate) schemas.Duration {
	ms := w.RunMS
	if spread := w.RunMS * w.SpreadPercent / 100; spread > 0 {
		draw := xxhash.Sum64String(allocate.App + "/" + allocate.Request + "/" + strconv.Itoa(allocate.Index))
		ms += int64(draw%uint64(2*spread+1)) - spread
	}
	return schemas.Duration(max(ms, 0))
}

// validate holds an event to the rules that a broker's record would meet.
func validate(event schemas.Event) error {
	encoded, err := schemas.AppendEvent(nil, event)
	if err == nil {
		_, err = schemas.DecodeEvent(encoded)
	}
	return err
}
