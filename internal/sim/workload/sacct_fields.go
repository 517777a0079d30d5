package workload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"example.com/allot/schemas"
)

const (
	// unknown stands for a time that sacct does not have.
	unknown schemas.Duration = -1
	// maxArrayTasks bounds the jobs that wait in one file, since a short row can stand for very many.
	maxArrayTasks = 1_000_000
)

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// isSlurmJob is true of a job, a task or tasks of an array, and a part of a heterogeneous job.
func isSlurmJob(id string) bool {
	number, rest, found := strings.Cut(strings.Replace(id, "+", "_", 1), "_")
	return isDigits(number) && (!found || isDigits(rest) || strings.HasPrefix(rest, "["))
}

// isSlurmStep is true of 12.batch and 12_3.0, which ran in their job's room. A list of tasks that is cut short has dots too.
func isSlurmStep(id string) bool {
	job, _, found := strings.Cut(id, ".")
	return found && isSlurmJob(job) && !strings.Contains(job, "[")
}

// slurmTasks reads an id like 12_[1,4-8:2%2] as the ids of its tasks, and how many of them may run at once.
func slurmTasks(id string, most int) (ids []string, atOnce int, err error) {
	array, list, isList := strings.Cut(id, "_[")
	if !isList {
		return []string{id}, 1, nil
	}
	list, closed := strings.CutSuffix(list, "]")
	if !closed || strings.Contains(list, "...") {
		return nil, 0, errors.New("its list of tasks is cut short: run sacct with SLURM_BITSTR_LEN=0")
	}
	var n numbers
	number := func(text string, least int64) int {
		return int(n.whole("task list's number", text, least, math.MaxInt32))
	}
	list, limit, _ := strings.Cut(list, "%")
	atOnce = cmp.Or(number(cmp.Or(limit, "0"), 0), maxArrayTasks)
	for span := range strings.SplitSeq(list, ",") {
		span, stepText, _ := strings.Cut(span, ":")
		firstText, lastText, _ := strings.Cut(span, "-")
		first := number(firstText, 0)
		last, step := number(cmp.Or(lastText, firstText), int64(first)), number(cmp.Or(stepText, "1"), 1)
		if n.err != nil {
			return nil, 0, n.err
		}
		if len(ids)+(last-first)/step >= most {
			return nil, 0, fmt.Errorf("with its tasks, more than %d jobs would wait", maxArrayTasks)
		}
		for task := first; task <= last; task += step {
			ids = append(ids, array+"_"+strconv.Itoa(task))
		}
	}
	return ids, atOnce, nil
}

// slurmTime takes a time with no zone as UTC, which keeps the gaps between times. A date that does not start with its year has two meanings.
func (n *numbers) slurmTime(name, text string) schemas.Duration {
	if text == "" || strings.EqualFold(text, "Unknown") || strings.EqualFold(text, "None") {
		return unknown
	}
	// Seconds since 1970 have at least nine digits. A shorter number is a spreadsheet's count of days, or a date run together.
	seconds, ok := parseWhole(text)
	if ok && seconds >= 1e8 && seconds <= maxSeconds {
		return schemas.Duration(seconds) * schemas.Second
	}
	spelled := strings.Replace(strings.ReplaceAll(text, "/", "-"), " ", "T", 1)
	for _, zone := range []string{"", "Z07:00", "Z0700"} {
		at, err := time.Parse("2006-1-2T15:04:05"+zone, spelled)
		if err == nil && at.Unix() >= 0 && at.Unix() <= maxSeconds {
			return schemas.Duration(at.UnixMilli())
		}
	}
	n.fail(fmt.Errorf("the %s is %.40q; want a time like 2030-01-31T09:00:00, as sacct prints without SLURM_TIME_FORMAT", name, text))
	return unknown
}

// slurmDuration reads [days-][hours:]minutes:seconds.
func (n *numbers) slurmDuration(name, text string) schemas.Duration {
	days, clock, hasDays := strings.Cut(text, "-")
	if !hasDays {
		days, clock = "0", text
	}
	parts := strings.Split(clock, ":")
	if len(parts) == 2 && !hasDays {
		parts = []string{"0", parts[0], parts[1]}
	}
	var each numbers
	var length schemas.Duration
	if len(parts) == 3 {
		whole := func(text string) schemas.Duration {
			return schemas.Duration(each.whole(name, text, 0, schemas.MaxSeconds))
		}
		length = whole(days)*schemas.Day + whole(parts[0])*schemas.Hour + whole(parts[1])*schemas.Minute + each.seconds(name, parts[2], 0, 60)
	}
	if len(parts) != 3 || each.err != nil || length > schemas.MaxSeconds*schemas.Second {
		n.fail(fmt.Errorf("the %s is %.40q; want a length of time like 1-02:30:00", name, text))
	}
	return length
}

func (n *numbers) slurmElapsed(cells map[string]string) schemas.Duration {
	switch {
	case cells["elapsedraw"] != "":
		return schemas.Duration(n.whole("ElapsedRaw", cells["elapsedraw"], 0, schemas.MaxSeconds)) * schemas.Second
	case cells["elapsed"] != "":
		return n.slurmDuration("Elapsed", cells["elapsed"])
	}
	return unknown
}

func (n *numbers) slurmLimit(cells map[string]string) schemas.Duration {
	switch strings.ToUpper(cmp.Or(cells["timelimit"], cells["timelimitraw"])) {
	case "", "UNLIMITED", "PARTITION_LIMIT", "INVALID":
		return 0
	}
	if cells["timelimit"] != "" {
		return n.slurmDuration("Timelimit", cells["timelimit"])
	}
	return schemas.Duration(n.whole("TimelimitRaw", cells["timelimitraw"], 0, schemas.MaxSeconds/60)) * schemas.Minute
}

// slurmAmount reads a number that may end in K, M, G, T or P, each 1,024 times the last. The unit is what a K is worth.
func (n *numbers) slurmAmount(name, text string, unit float64) int64 {
	text = cmp.Or(text, "0")
	digits, suffix := text[:len(text)-1], text[len(text)-1:]
	power := strings.Index("KMGTP", strings.ToUpper(suffix))
	if power < 0 {
		return n.whole(name, text, 0, schemas.MaxAmount)
	}
	scale := unit * math.Pow(1024, float64(power))
	value, ok := parseNumber(digits)
	if !ok || value < 0 || value*scale > schemas.MaxAmount {
		n.fail(fmt.Errorf("the %s is %.40q; want an amount like 4 or 1.5G", name, text))
	}
	return int64(math.Round(value * scale))
}

// slurmSize is what a whole job holds. Each amount is 0 if the file does not tell.
type slurmSize struct{ nodes, cpus, memoryMB, gpus int64 }

// slurmSize prefers what was allocated to what was requested, which is all that a job has while it waits.
func (n *numbers) slurmSize(cells map[string]string) slurmSize {
	tres, typedGPUs := map[string]string{}, int64(0)
	count := func(name, text string) int64 { return n.slurmAmount(name, text, 1024) }
	for pair := range strings.SplitSeq(cmp.Or(cells["alloctres"], cells["reqtres"]), ",") {
		name, amount, found := strings.Cut(strings.ToLower(strings.TrimSpace(pair)), "=")
		if !found && name != "" {
			n.fail(fmt.Errorf("its TRES has %.40q; want a list like cpu=4,mem=8G,node=1", pair))
		}
		tres[name] = amount
		if strings.HasPrefix(name, "gres/gpu:") {
			typedGPUs += count("TRES gres/gpu", amount)
		}
	}
	column := func(name string) int64 { return count(name, cells[strings.ToLower(name)]) }
	size := slurmSize{
		nodes: cmp.Or(count("TRES node", tres["node"]), column("NNodes"), column("AllocNodes"), column("ReqNodes")),
		cpus:  cmp.Or(count("TRES cpu", tres["cpu"]), column("NCPUS"), column("AllocCPUS"), column("ReqCPUS")),
		gpus:  cmp.Or(count("TRES gres/gpu", tres["gres/gpu"]), typedGPUs),
	}
	// Older versions mark ReqMem as for each CPU or each node, and some print 0? for none.
	name, memory, times := "TRES mem", tres["mem"], int64(1)
	if memory == "" {
		name, memory = "ReqMem", strings.TrimSuffix(cells["reqmem"], "?")
	}
	switch {
	case strings.HasSuffix(memory, "c"):
		memory, times = strings.TrimSuffix(memory, "c"), size.cpus
	case strings.HasSuffix(memory, "n"):
		memory, times = strings.TrimSuffix(memory, "n"), max(size.nodes, 1)
	}
	size.memoryMB = int64(min(float64(n.slurmAmount(name, memory, 1.0/1024))*float64(times), 2*schemas.MaxAmount))
	return size
}

// members is one for each node or, if the file does not tell of nodes, for each CPU.
func (s slurmSize) members() int64 { return cmp.Or(s.nodes, s.cpus) }

func (s slurmSize) isUneven() bool { return s.cpus%s.members() != 0 || s.gpus%s.members() != 0 }

// stage rounds each member's part up, since a request's containers are alike.
func (s slurmSize) stage() (Stage, error) {
	members := s.members()
	switch {
	case s.cpus == 0:
		return Stage{}, errors.New("it has no CPUs; for a job that waits, add the column ReqTRES")
	case members > schemas.MaxGangCount:
		return Stage{}, fmt.Errorf("it would be a gang of %d, and the most is %d", members, schemas.MaxGangCount)
	}
	each := schemas.Resources{}
	for resource, amount := range map[string]int64{schemas.VCores: s.cpus, schemas.MemoryMB: s.memoryMB, schemas.GPU: s.gpus} {
		if amount > 0 {
			each[resource] = (amount + members - 1) / members
		}
	}
	return Stage{ID: "job", Count: int(members), Resources: each, Terms: schemas.Request{Gang: members > 1}}, nil
}
