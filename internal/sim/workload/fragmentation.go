package workload

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"example.com/allot/schemas"
)

const (
	// askedPercent is how much of the cluster's GPUs the jobs of the experiment ask for.
	askedPercent = 130
	mostDrawn    = 1_000_000
)

// Fragment turns the trace into the experiment of Weng and others, "Beware of Fragmentation", and returns its cluster:
// the nodes that have GPUs, shuffled. The jobs are shuffled too, and followed by copies, drawn at random, until the next
// would take the demand above 130% of the GPUs. They then come as Fill has them. Other copies of the trace are left as they were.
func (t *Trace) Fragment(nodes []*schemas.Heartbeat, seed uint64) ([]*schemas.Heartbeat, error) {
	random := rand.New(rand.NewPCG(seed, 0))
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *schemas.Heartbeat) bool { return n.Capacity[schemas.GPU] == 0 })
	random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	recorded, jobs := t.Jobs, slices.Clone(t.Jobs)
	random.Shuffle(len(jobs), func(i, j int) { jobs[i], jobs[j] = jobs[j], jobs[i] })

	var offered, asked float64
	for _, n := range nodes {
		offered += n.Capacity.Decimal(schemas.GPU)
	}
	for i := range jobs {
		asked += jobs[i].firstGPUs()
	}
	if offered == 0 || asked == 0 {
		return nil, errors.New("it needs nodes that have GPUs, and jobs that ask for them")
	}
	for drawn := 1; ; drawn++ {
		job := recorded[random.IntN(len(recorded))]
		asked += job.firstGPUs()
		if asked > offered*askedPercent/100 {
			break
		}
		if drawn > mostDrawn {
			return nil, fmt.Errorf("the jobs ask for so few GPUs that more than %d copies would be needed", mostDrawn)
		}
		job.Name = fmt.Sprintf("%.200s (copy %d)", job.Name, drawn)
		jobs = append(jobs, job)
	}
	for i := range jobs {
		jobs[i].Stages = slices.Clone(jobs[i].Stages)
	}
	t.Jobs = jobs
	t.note(fmt.Sprintf("Only the %d nodes with GPUs were used. The jobs were shuffled, and %d copies added to ask for %d%% of the GPUs.",
		len(nodes), len(jobs)-len(recorded), askedPercent))
	t.Fill()
	return nodes, nil
}

// firstGPUs returns how many GPUs the job's first wave asks for.
func (j *Job) firstGPUs() (gpus float64) {
	for _, stage := range j.Stages[:j.WaveEnd(0)] {
		gpus += float64(stage.Count) * stage.Resources.Decimal(schemas.GPU)
	}
	return gpus
}
