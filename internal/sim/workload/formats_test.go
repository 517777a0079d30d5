package workload_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/allot/internal/config"
	"example.com/allot/internal/sim/workload"
)

func describe(trace *workload.Trace) string {
	var text strings.Builder
	for _, job := range trace.Jobs {
		fmt.Fprintf(&text, "%s of %s in %s at %s\n", job.Name, job.User, job.Queue, job.Submit)
		for _, s := range job.Stages {
			fmt.Fprintln(&text, " ", s.ID, s.Count, s.Resources, s.Work.RunMS, s.RunsMS, s.Alongside, s.Delay, s.Terms.Gang, s.Terms.ExpectedSeconds, s.Terms.Nodes, s.Terms.Require)
		}
	}
	for _, row := range trace.Skipped {
		fmt.Fprintf(&text, "line %d: %.32s\n", row.Line, row.Reason)
	}
	return fmt.Sprintf("%s%d nodes", &text, len(trace.Nodes))
}

func TestFormats(t *testing.T) {
	for text, want := range map[string]string{
		`; MaxProcs: 8
1 100 0 60 3 -1 -1 4 90 -1 1 7 7 -1 -1 -1 -1 -1
2 105 0 30 2 -1 -1 -1 -1 -1 0 8 7 -1 2 -1 -1 -1
3 106 0 -1 2 -1 -1 2 90 -1 5 8 7 -1 -1 -1 -1 -1
4 107 0 10 1 1 1024 1 20 4096 1 9 1 1 -1 1 1 1 {5} q_2h 1:ppn=1`: `job1 of user7 in default at 0s
  gang 4 map[vcores:1] 60000 [] false 0s true 90 [] map[]
job2 of user8 in q2 at 5s
  gang 2 map[vcores:1] 30000 [] false 0s true 0 [] map[]
job4 of user9 in q_2h at 7s
  gang 1 map[vcores:1] 10000 [] false 0s true 20 [] map[]
line 4: job 3: the run time is "-1"; wan
8 nodes`,
		`name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time
p,1500,512,1,300,T4|A10|T4,LS,Running,10,50,20.0
q,1000,0,0,0,,BE,Pending,11,14,
r,1000,0,0,0,,BE,Failed,11,4,`: `p of user in LS at 0s
  pod 1 map[gpu_milli:300 memory_mb:512 vcores:2] 30000 [] false 0s false 0 [] map[model:[A10 T4]]
q of user in BE at 1s
  pod 1 map[memory_mb:0 vcores:1] 3000 [] false 0s false 0 [] map[]
line 4: the deletion_time is "4"; want a
0 nodes`,
		`{"jobID":"empty","user":"u","submitTime":5}
{"jobID":"j","user":"u","submitTime":9,"heapMegabytes":640,"mapTasks":[
 {"preferredLocations":[{"layers":["r","h\\.com"]}],"attempts":[{"startTime":10,"finishTime":15,"result":"SUCCESS"},{"startTime":11,"finishTime":99}]},
 {"taskID":"t","attempts":[{"startTime":-1,"finishTime":15}]},{"attempts":[{"startTime":10,"finishTime":12,"result":"FAILED"}]}],
 "reduceTasks":[{"attempts":[{"startTime":20,"finishTime":27}]}]}`: `j of u in default at 0s
  map0 1 map[memory_mb:640 vcores:1] 5 [] false 0s false 0 [h.com] map[]
  map2 1 map[memory_mb:640 vcores:1] 2 [] true 0s false 0 [] map[]
  reduce0 1 map[memory_mb:640 vcores:1] 7 [] false 0s false 0 [] map[]
line 1: empty has no task that ran
line 2: t has no attempt with a start an
1 nodes`,
		`{"event":{"type":"heartbeat","node":"n","capacity":{"vcores":1}}}
{"event":{"type":"request","time":1700,"app":"a","id":"late","user":"u","queue":"root.q","resources":{"vcores":1}},"run_ms":[3]}
{"event":{"type":"request","time":1000,"app":"a","id":"first","user":"u","queue":"root.q","resources":{"vcores":1},"count":2},"run_ms":[1,2]}
{"event":{"type":"request","time":1000,"app":"b","id":"r","user":"u","resources":{"vcores":1},"count":2},"run_ms":[1]}`: `a of u in root.q at 0s
  first 2 map[vcores:1] 0 [1 2] false 0s false 0 [] map[]
  late 1 map[vcores:1] 0 [3] true 700ms false 0 [] map[]
line 4: want run_ms to have 2 times, one
1 nodes`,
	} {
		for _, saved := range []string{text, gzipped(t, text), "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			if got := describe(read(t, saved)); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		}
	}
}

func TestTheTracesOwnNodeFiles(t *testing.T) {
	const header = "sn,cpu_milli,memory_mib,gpu,model\n"
	for text, want := range map[string]string{
		"0\tbig\t1\t80\t1\t2048\n":   "node-0001  map[memory_mb:2 vcores:80] map[]",
		header + "a,32000,64,2,T4\n": "a  map[gpu:2 memory_mb:64 vcores:32] map[model:T4]",
		gzipped(t, `{"children":[{"name":"r\\.1","children":[{"name":"h","children":null}]}]}`): "h r.1 map[memory_mb:8192 vcores:4] map[]",
		header + "a,1000,1,0,\na,1000,1,0,\n":                                                   `the node "a" is given twice`,
		header + "a,1000,1,0,\nTotal,1000,1,0,\n":                                               "line 3: the row is a total",
		header + "a,many,1,0,\n":                                                                `line 2: the cpu_milli is "many"`,
		"Our nodes, 2023\nSn;Cpu Milli;memory_mib;gpu;model\na;3.2E+04;64;2;T4\n":               "a  map[gpu:2 memory_mb:64 vcores:32] map[model:T4]",
		"sn\tcpu_milli\tmemory_mib\tgpu\tmodel\na\t1000\t64\t0\t\n":                             "a  map[memory_mb:64 vcores:1] map[]",
		"a,1000,1,0,\n" + header + "z,1000,1,0,\n":                                              "line 1: the row comes before the header",
		"0,\"big one\",1,80,1,2048\n":                                                           "node-0001  map[memory_mb:2 vcores:80] map[]",
		"0 big 1 80 1\n":                                                                        "the 6 fields of an SWF log's .machines; found 5",
	} {
		path := filepath.Join(t.TempDir(), "nodes")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		nodes, err := workload.Nodes(path)
		got := fmt.Sprint(err)
		for _, node := range nodes {
			got += fmt.Sprintln(node.Node, node.Rack, node.Capacity, node.Labels)
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

const swfRow = "1 0 -1 10 2 -1 -1 2 20 -1 1 1 1 -1 -1 -1 -1 -1"

func TestOtherFormsReadLikeTheCleanFile(t *testing.T) {
	const pods = "name,cpu_milli,memory_mib,num_gpu,gpu_spec,qos,creation_time,deletion_time,scheduled_time\np,1500,512,1,,LS,10,50,\nq,1000,1,0,T4,BE,11,14,12\n"
	const rumen = `{"jobID":"j","user":"u","queue":"etl","submitTime":1000,"mapTasks":[{"attempts":[{"startTime":1000,"finishTime":2000}]}]}`
	second := strings.Replace(rumen, `"j"`, `"k"`, 1)
	for clean, others := range map[string][]string{
		"; MaxProcs: 4\n" + swfRow: {
			"; MaxNodes: 4\n" + swfRow, "; MaxProcs: 4 (2 2)\n; MaxNodes: 1\n" + swfRow, "; MaxProcs: 4\n" + swfRow + " dag 1",
			"; MaxProcs: 4\n1 0.0 -1 1e1 2 -1 -1 -1.0 19.5 -1 1 1 1 -1 -1 -1 -1 -1",
		},
		"job0\t1\t1\t1000\t0\t1000": {
			"job0\t1\t1\t1000\t0\t1000\tinputPath1\t\t", "job0,1,1,1000,0,1000", `"job0";"1";"1";"1.0E+03";"0";"1000"`, "job0 1\t1\t\t1000 0 1000",
		},
		pods: {
			strings.ReplaceAll(pods, ",", ";"), strings.ReplaceAll(pods, ",", "\t"), "sep=,\nPods of May\n" + pods,
			"\t" + strings.NewReplacer(",", "\t", "\np", "\n0\tp", "\nq", "\n1\tq").Replace(pods),
		},
		rumen + "\n" + second: {
			"[" + rumen + ", " + second + "]", "[\n" + rumen + ",\n" + second + "\n]\n",
			strings.NewReplacer("1000", "1000.0", "etl", "root.etl").Replace(rumen + second),
		},
	} {
		want := describe(read(t, clean))
		for _, other := range others {
			if got := describe(read(t, other)); got != want {
				t.Errorf("%q: got\n%s\nwant\n%s", other, got, want)
			}
		}
	}
}

func TestSWFTimesMayHaveDecimals(t *testing.T) {
	got := describe(read(t, swfRow+"\n2 0.5 -1 10.5 2 -1 -1 2 20 -1 1 1 1 -1 -1 -1 -1 -1"))
	if want := "at 500ms\n  gang 2 map[vcores:1] 10500 "; !strings.Contains(got, want) {
		t.Errorf("got\n%s", got)
	}
}

func TestRumenTasksHaveTheMemoryThatTheirJobAskedFor(t *testing.T) {
	const tasks = `[{"attempts":[{"startTime":1,"finishTime":2}]}]`
	for memory, want := range map[string][2]int64{
		`"heapMegabytes":640,"jobMapMB":1536,"jobReduceMB":3072`: {1536, 3072},
		`"heapMegabytes":640,"jobMapMB":-1,"jobReduceMB":3072`:   {640, 3072},
	} {
		stages := read(t, `{"jobID":"j","user":"u","submitTime":1,`+memory+`,"mapTasks":`+tasks+`,"reduceTasks":`+tasks+`}`).Jobs[0].Stages
		if got := [2]int64{stages[0].Resources["memory_mb"], stages[1].Resources["memory_mb"]}; got != want {
			t.Errorf("%s: got %v, want %v", memory, got, want)
		}
	}
}

func TestARefusalNamesTheFilesOwnFormat(t *testing.T) {
	for text, want := range map[string]string{
		strings.TrimSuffix(swfRow, " -1"):    "no row is an SWF job; line 1: want at least 18 fields",
		strings.ReplaceAll(swfRow, " ", ","): "no row is an SWF job; line 1: want at least 18 fields separated by spaces",
		"; MaxProcs: 4\n":                    "no row is an SWF job",
		"job0 1 1 640 000 0 1000":            "no row is a SWIM job; line 1: want 6 fields",
		"job0\t1\t1\t640.000\t0\t1000":       `no row is a SWIM job; line 1: the input size is "640.000"`,
		"name;cpu_milli;num_gpu\np;1;1":      `no row is an Alibaba task; line 1: the header, split at commas, semicolons, tabs or bars, has no column "memory_mib"`,
		`[{"jobID":"j","submitTime":1.5}]`:   "no row is a Rumen job; line 1: submitTime: 1.5 is not a whole number",
		"[\n {\n  \"event\": {}\n }\n]":      "no row is an exported request; line 1: a JSON array starts here",
		`{"type":"request","app":"a"}`:       "give it to allot replay",
		`{"name":"root","children":[]}`:      "give it as --nodes",
		"Job|User|NCPUS\nx|ana|4":            `in no format that allot reads (sacct -P, WfFormat, SWF, SWIM, Rumen, Alibaba's CSV or an export); it starts with "Job|`,
	} {
		if _, err := workload.Read(strings.NewReader(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestAQueueThatIsAPathFindsItsLeafOrBecomesOne(t *testing.T) {
	for yaml, want := range map[string]string{
		"root: {create_queues: true}":                                      "root.prod_etl",
		"root: {create_queues: true, queues: {prod: {queues: {etl: {}}}}}": "root.prod.etl",
	} {
		trace := read(t, `{"jobID":"j","user":"u","queue":"root.prod.etl","submitTime":1,"mapTasks":[{"attempts":[{"startTime":1,"finishTime":2}]}]}`)
		parsed, err := config.Parse("f", []byte(yaml))
		if err != nil {
			t.Fatal(err)
		}
		trace.Fit(parsed)
		if got := trace.Jobs[0].Queue; got != want {
			t.Errorf("%s: got %s, want %s", yaml, got, want)
		}
	}
}
