package sim

import (
	"cmp"

	"example.com/allot/internal/sim/workload"
	"example.com/allot/schemas"
)

// jobState is a job as its submitter sees it.
type jobState struct {
	*workload.Job
	// queue is where the job really went, which a mapping may have changed.
	queue string
	// home is the cell that a router chose for it.
	home *cell
	// wave has the requests that are sent and not yet done, and next is the stage after them.
	wave map[string]*stageState
	next int
	// accepted says that there is an app to finish.
	accepted bool
	// needs is how long the job would take if it never waited, up to the wave's start and in it.
	needs, waveNeeds schemas.Duration
	// ends has when each of the wave's stages would end if nothing waited. It is nil unless one has parents.
	ends map[string]schemas.Duration
	// fate is empty until the job ends, or a request of it goes wrong.
	fate   Fate
	reason string
	took   schemas.Duration
}

type stageState struct {
	*workload.Stage
	waiting int
	// ready is when it could start if nothing waited, counted from the wave's start. It is known once it has started.
	ready   schemas.Duration
	started bool
}

// startWave returns the next wave's requests.
func (j *jobState) startWave(at schemas.Time) (requests []schemas.Event) {
	j.wave, j.ends = map[string]*stageState{}, nil
	for end := j.WaveEnd(j.next); j.next < end; j.next++ {
		stage, request := &j.Stages[j.next], j.Request(j.next)
		request.Timed = timed(at.Add(stage.Delay))
		j.wave[stage.ID], requests = &stageState{Stage: stage}, append(requests, request)
		if len(request.After) > 0 && j.ends == nil {
			j.ends = map[string]schemas.Duration{}
		}
	}
	return requests
}

// runTime says how long a container runs, and notes what that means for the job.
func (j *jobState) runTime(allocate *schemas.Allocate) schemas.Duration {
	stage := j.wave[allocate.Request]
	if !stage.started {
		stage.ready, stage.started = stage.Delay, true
		for _, parent := range stage.Terms.After {
			stage.ready = max(stage.ready, j.ends[parent.ID])
		}
	}
	runTime := stage.RunTime(allocate)
	j.waveNeeds = max(j.waveNeeds, stage.ready+runTime)
	if j.ends != nil {
		j.ends[stage.ID] = max(j.ends[stage.ID], stage.ready+runTime)
	}
	return runTime
}

func (j *jobState) fail(fate Fate, reason string) {
	j.fate, j.reason = cmp.Or(j.fate, fate), cmp.Or(j.reason, reason)
}

// closeRequest returns what the submitter sends when a request is over: nothing, a wave, or a finish.
func (j *jobState) closeRequest(id string, at schemas.Time) []schemas.Event {
	delete(j.wave, id)
	if len(j.wave) > 0 {
		return nil
	}
	j.needs, j.waveNeeds = j.needs+j.waveNeeds, 0
	if j.fate == "" && j.next < len(j.Stages) {
		j.needs += reaction
		return j.startWave(at.Add(reaction))
	}
	j.wave, j.fate, j.took = nil, cmp.Or(j.fate, Succeeded), schemas.Duration(at)-j.Submit
	if !j.accepted {
		return nil
	}
	finish := &schemas.Finish{Timed: timed(at.Add(reaction)), App: j.Name}
	if j.fate != Succeeded {
		finish.Status = schemas.StatusFailed
	}
	return []schemas.Event{finish}
}

func (j *jobState) ended() bool { return j.wave == nil }

// waitMS is how much longer it took than if nothing of it had waited.
func (j *jobState) waitMS() int64 { return int64(max(j.took-j.needs, 0)) }

// slowdown is bounded: a job counts as needing 10 s at least, so that the shortest do not swamp a mean.
func (j *jobState) slowdown() float64 {
	return max(1, float64(j.took)/float64(max(j.needs, 10*schemas.Second)))
}
