package workload_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/config"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/schemas"
)

// A job with no bytes, one of exactly 11 maps, and one a byte past 1,000 maps and 2 reduces.
const rows = "empty\t0\t0\t0\t0\t0\n" +
	"scan\t5\t5\t738197504\t0\t46137344\n" +
	"sort\t9\t4\t67108864001\t2147483649\t0\n"

func read(t *testing.T, text string) *workload.Trace {
	t.Helper()
	trace, err := workload.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if _, err := io.WriteString(writer, text); errors.Join(err, writer.Close()) != nil {
		t.Fatal("cannot gzip")
	}
	return packed.String()
}

func TestSwimModel(t *testing.T) {
	var got []string
	for _, job := range read(t, rows+"generate 9 0 0 0 400000000000").Jobs {
		for _, s := range job.Stages {
			got = append(got, fmt.Sprintf("%s at %d in %s: %d %s of %d MB for %d ms",
				job.Name, job.Submit, job.Queue, s.Count, s.ID, s.Resources[schemas.MemoryMB], s.Work.RunMS))
		}
	}
	want := []string{
		"empty at 0 in small: 1 maps of 2048 MB for 2000 ms",
		"scan at 5000 in medium: 11 maps of 2048 MB for 19000 ms",
		"sort at 9000 in large: 1001 maps of 2048 MB for 18495 ms",
		"sort at 9000 in large: 3 reduces of 4096 MB for 172666 ms",
		"generate at 9000 in small: 1 maps of 2048 MB for 1800000 ms",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestSavedFormsReadAlike(t *testing.T) {
	reversed := strings.Split(rows, "\n")
	slices.Reverse(reversed)
	for name, text := range map[string]string{
		"gzip":     gzipped(t, rows),
		"windows":  "\ufeff" + strings.ReplaceAll(rows, "\n", "\r\n\r\n"),
		"spaces":   strings.ReplaceAll(rows, "\t", "  "),
		"unsorted": strings.Join(reversed, "\n"),
	} {
		if got := read(t, text); !reflect.DeepEqual(got, read(t, rows)) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestUnusableRowsAreNamed(t *testing.T) {
	for row, want := range map[string]string{
		"j 1 1 1":                               "found 4",
		"name submit gap in shuffle out":        `submit time is "submit"`,
		"j 1 1 -5 0 0":                          `input size is "-5"`,
		"j 1 1 0 0 9223372036854775807":         "output size",
		"j 1 1 70000000000000 0 0":              "count",
		"scan 1 1 0 0 0":                        `line 2 already has the job "scan"`,
		"j\xff 1 1 0 0 0":                       "UTF-8",
		strings.Repeat("j", 300) + " 1 1 0 0 0": "app",
	} {
		trace := read(t, rows+row)
		if len(trace.Jobs) != 3 || len(trace.Skipped) != 1 || trace.Skipped[0].Line != 4 || !strings.Contains(trace.Skipped[0].Reason, want) {
			t.Errorf("%q: got %d jobs and %v, want %q", row, len(trace.Jobs), trace.Skipped, want)
		}
	}
}

func TestUnusableTraces(t *testing.T) {
	packed := gzipped(t, rows)
	for text, want := range map[string]string{"\n": "empty", "a 1 1 0 0 0 0\n": "line 1: want 6 fields", packed[:len(packed)-9]: "unexpected EOF"} {
		if _, err := workload.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestRunTimesSpreadAroundTheModel(t *testing.T) {
	payload := read(t, rows).Jobs[0].Request(0).Payload
	var times []schemas.Duration
	for index := range 1000 {
		first, err := workload.RunTime(&schemas.Allocate{App: "a", Request: "maps", Index: index, Payload: payload})
		retry, _ := workload.RunTime(&schemas.Allocate{App: "a", Request: "maps", Index: index, Attempt: 1, Payload: payload})
		if err != nil || first != retry {
			t.Fatalf("got %d, then %d: %v", first, retry, err)
		}
		times = append(times, first)
	}
	if least, most := slices.Min(times), slices.Max(times); least < 1500 || least > 1550 || most < 2450 || most > 2500 {
		t.Errorf("times run from %d to %d, want about 1500 to 2500", least, most)
	}
	if _, err := workload.RunTime(&schemas.Allocate{}); err == nil {
		t.Error("no payload gave a run time")
	}
}

func TestStagesFollowOneAnother(t *testing.T) {
	job := read(t, rows).Jobs[2]
	for done, want := range map[*schemas.Done]schemas.Event{
		{Request: "maps", Succeeded: 1001}: job.Request(1),
		{Request: "maps", Failed: 1}:       &schemas.Finish{App: "sort", Status: schemas.StatusFailed},
		{Request: "reduces", Succeeded: 3}: &schemas.Finish{App: "sort"},
	} {
		if got := job.After(done); !reflect.DeepEqual(got, want) {
			t.Errorf("after %+v: got %+v", done, got)
		}
	}
}

func TestFit(t *testing.T) {
	for yaml, want := range map[string]string{
		"root: {create_queues: true}":                                        "root.small root.medium root.large",
		"root: {queues: {a: {}, large: {}, medium: {}, small: {}}}":          "root.small root.medium root.large",
		"root: {queues: {a: {queues: {x: {}}}, b: {state: stopped}, c: {}}}": "root.a.x root.c root.a.x",
		"root: {queues: {a: {}, b: {create_queues: true}}}":                  "root.a root.b.medium root.a",
		"root: {queues: {a: {submit: {users: [ana]}}, b: {submit: {groups: [g]}}, c: {submit: {groups: [none]}}}}\n" +
			"users: {bo: {groups: [g]}}": "ana@root.a bo@root.b ana@root.a",
	} {
		parsed, err := config.Parse("test", []byte(yaml))
		if err != nil {
			t.Fatal(err)
		}
		trace := read(t, rows)
		trace.Fit(parsed)
		var got []string
		for _, job := range trace.Jobs {
			if !strings.HasPrefix(job.User, "user") {
				job.Queue = job.User + "@" + job.Queue
			}
			got = append(got, job.Queue)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s", yaml, got)
		}
	}
}

func TestNodes(t *testing.T) {
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "nodes")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for spec, want := range map[string]string{
		"2:vcores=1,memory_mb=4096": "node-0001 map[memory_mb:4096 vcores:1];node-0002 map[memory_mb:4096 vcores:1];",
		file("\ufeff# two kinds\r\n1 : vcores = 8\r\n\r\n1:gpu=4, vcores=2 # new\r\n"): "node-0001 map[vcores:8];node-0002 map[gpu:4 vcores:2];",
		"100":                          "a count above 0 and a colon",
		"0:vcores=1":                   "a count above 0 and a colon",
		"2000000:vcores=1":             "at most 1000000 nodes",
		"1:vcores=1,vcores=2":          `"vcores" is given twice`,
		"1:memory_mb=4G":               `"memory_mb=4G" is not`,
		"1:vcores=-1":                  "capacity.vcores",
		file("1:vcores=1\n1:vcores\n"): `line 2: "vcores" is not`,
		file("# nothing\n"):            "no nodes",
	} {
		nodes, err := workload.Nodes(spec)
		got := fmt.Sprint(err)
		for _, node := range nodes {
			got += fmt.Sprint(node.Node, " ", node.Capacity, ";")
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}
