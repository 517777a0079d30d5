package workload_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/sim/workload"
)

// slurmJobs has a line for each job, and then one for each row that was skipped.
func slurmJobs(t *testing.T, text string) (*workload.Trace, string) {
	t.Helper()
	trace, err := workload.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, job := range trace.Jobs {
		s := job.Stages[0]
		lines = append(lines, fmt.Sprintf("%s %s %s at %s: %d of %v gang=%t for %ds of %d",
			job.Name, job.User, job.Queue, job.Submit, s.Count, s.Resources, s.Terms.Gang, s.Work.RunMS/1000, s.Terms.ExpectedSeconds))
	}
	for _, row := range trace.Skipped {
		lines = append(lines, fmt.Sprintf("line %d: %.60s", row.Line, row.Reason))
	}
	return trace, strings.Join(lines, "\n")
}

func TestSacctJobsInEveryState(t *testing.T) {
	trace, got := slurmJobs(t, strings.ReplaceAll(`JobID|JobName|User|Account|Partition|Submit|Eligible|Start|End|Elapsed|Timelimit|State|ReqTRES|AllocTRES|
1|"a" b|ana|lab|gpu|@00:00|@00:00|@00:05|@10:05|00:10:00|1-00:00:00|COMPLETED|cpu=2|billing=8,cpu=8,gres/gpu:a100=4,gres/gpu=4,mem=1.50G,node=2|
1.batch|batch||lab||@00:05|@00:05|@00:05|@10:05|00:10:00||COMPLETED||cpu=4,node=1|
2_0|JobID|bo||cpu|@00:01|@01:00|@01:00|@02:20|01:20|00:01:00|TIMEOUT|cpu=1|cpu=1,mem=500M,node=1|
2_0.0|x||||@01:00|@01:00|@01:00|@02:20|01:20||CANCELLED||cpu=1,node=1|
2_[1,3-5:2%2]|x|bo||cpu,gpu|@00:01|@01:00|Unknown|Unknown|00:00:00|00:01:00|PENDING|cpu=1,node=1||
3|x|bo||cpu|@02:00|@02:00|None|@03:00|00:00:00|UNLIMITED|CANCELLED by 7|cpu=1,node=1||
4|x|bo||cpu|@02:00|@02:00|@03:00|@03:00|00:00:00|UNLIMITED|CANCELLED+|cpu=1,node=1||
5|x|bo||cpu|@02:00|Unknown|Unknown|Unknown|00:00:00|UNLIMITED|PENDING|cpu=1,node=1||
6+1|x|bo||cpu|@03:00|@03:00|@03:00|Unknown|00:07:00|Partition_Limit|RUNNING|cpu=1|cpu=10,gres/gpu:t4=3,node=3|
7|x|bo||cpu|@04:00|@04:00|@04:00|@06:00|00:02:00||REQUEUED|cpu=1|cpu=1,node=1|
7|x|bo||cpu|@06:00|@06:00|Unknown|Unknown|00:00:00||PENDING|cpu=1,node=1||
7|x|bo||cpu|@04:00|@04:00|@04:00|@06:00|00:02:00||REQUEUED|cpu=1|cpu=1,node=1|
8_[1,3,5...]|x|bo||cpu|@06:00|@06:00|Unknown|Unknown|00:00:00||PENDING|cpu=1,node=1||
9_[0-1000000]|x|bo||cpu|@06:00|@06:00|Unknown|Unknown|00:00:00||PENDING|cpu=1,node=1||
10|a|b|bo||cpu|@06:00|@06:00|Unknown|Unknown|00:00:00||PENDING|cpu=1,node=1||
11|x|bo||cpu|01/02/2030 09:00|@06:00|Unknown|Unknown|00:00:00||PENDING|cpu=1,node=1||
12|x|bo||cpu|@06:00|@06:00|Unknown|Unknown|00:00:00|90|PENDING|cpu=1,node=1||
`, "@", "2030-01-31T09:"))
	const want = `job1 ana lab at 0s: 2 of map[gpu:2 memory_mb:768 vcores:4] gang=true for 600s of 86400
job2_0 bo cpu at 1m: 1 of map[memory_mb:500 vcores:1] gang=false for 80s of 80
job2_1 bo cpu at 1m: 1 of map[vcores:1] gang=false for 60s of 60
job2_3 bo cpu at 1m: 1 of map[vcores:1] gang=false for 60s of 60
job2_5 bo cpu at 2m: 1 of map[vcores:1] gang=false for 60s of 60
job6+1 bo cpu at 3m: 3 of map[gpu:1 vcores:4] gang=true for 420s of 0
job7 bo cpu at 4m: 1 of map[vcores:1] gang=false for 120s of 0
job7-run2 bo cpu at 6m: 1 of map[vcores:1] gang=false for 120s of 0
line 13: job "7": line 11 already has it
line 14: job "8_[1,3,5...]": its list of tasks is cut short: run sacc
line 15: job "9_[0-1000000]": with its tasks, more than 1000000 jobs 
line 16: want 15 cells as in the header, found 16
line 17: job "11": the Submit is "01/02/2030 09:00"; want a time like
line 18: job "12": the Timelimit is "90"; want a length of time like `
	if got != want {
		t.Errorf("got\n%s", got)
	}
	var counts []string
	for _, note := range trace.Notes[1:] {
		counts = append(counts, note[strings.LastIndex(note, " ")+1:])
	}
	if !slices.Equal(counts, []string{"1.", "4.", "3.", "1."}) || !slices.Equal(trace.RecordedWaitsMS, []int64{5000, 5000, 0, 0, 0, 0, 0}) {
		t.Errorf("got %q, and the waits %v", trace.Notes, trace.RecordedWaitsMS)
	}
}

func TestSacctColumnsOfOtherVersionsAndTools(t *testing.T) {
	const header, times = "JobID|Submit|Start|End|", "1|1900000000|1900000000|1900000060|"
	for text, want := range map[string]string{
		header + "NCPUS\n" + times + "4":                                                                                  "4 of map[vcores:1] gang=true for 60s of 0",
		header + "NCPUS|NNodes|ReqMem|TimelimitRaw\n" + times + "4|2|1Gc|2":                                               "2 of map[memory_mb:2048 vcores:2] gang=true for 60s of 120",
		header + "AllocCPUS|ReqCPUS|NNodes|ReqMem\n" + times + "0|4|2|100Mn":                                              "2 of map[memory_mb:100 vcores:2] gang=true for 60s of 0",
		header + "NCPUS|NNodes|ReqMem|ElapsedRaw\n" + times + "2048|1K|0?|45":                                             "1024 of map[vcores:2] gang=true for 45s of 0",
		"Report\n\nJob ID;Submit;Start;End;NCPUS\n1;2030/1/31 9:00:00;2030-01-31 09:00:00Z;2030-01-31T10:01:00+01:00;1.0": "1 of map[vcores:1] gang=false for 60s of 0",
		header + "NCPUS\n1|1900000000|1900000000|Unknown|1\n2|1900000090|1900000090|1900000099|1":                         "1 of map[vcores:1] gang=false for 99s of 0",
	} {
		_, got := slurmJobs(t, text)
		if first, _, _ := strings.Cut(got, "\n"); first != "job1 user default at 0s: "+want {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

func TestSacctRefusalsSayWhatToRun(t *testing.T) {
	for text, want := range map[string]string{
		"JobID|JobName|Partition|AllocCPUS|State\n1|a|b|1|COMPLETED":         "the header has no column Submit: run sacct -P",
		"JobID    JobName  State\n-------- -------- -----\n1 a COMPLETED":    "bars between its columns: run sacct -P",
		"JobID|Submit|Start|Elapsed|NCPUS\n1|1900000000||01:00|1":            "it ran, but has no Start",
		"1|ana|1900000000|1900000000|1900000060|1":                           "needs its header",
		"JobID|Submit|Start|End|NCPUS\n1.0|1900000000|1900000000|Unknown|1":  `only steps, such as "1.0"`,
		"JobID|Submit|Start|End|NCPUS\n1|1900000000|1900000009|1900000001|1": "its End is before its Start",
	} {
		if _, err := workload.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
