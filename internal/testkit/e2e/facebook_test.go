//go:build kafka && shared

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/service"
	"example.com/allot/internal/sim/fleet"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/internal/testkit/audit"
	"example.com/allot/internal/testkit/blackbox"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

const facebookDay = "../../../../shared/traces/swim-facebook/FB-2009_samples_24_times_1hr_0.tsv"

//nolint:gochecknoglobals // a test's flags must exist before it starts
var speedup = flag.Float64("speedup", 20_000, "play the trace this many times faster than it was recorded")

// freshTopics creates topics that no other test uses, and deletes them afterwards.
func freshTopics(t *testing.T) connect.Options {
	kafka := brokertest.RealKafka(t)
	options := connect.Options{Kafka: strings.Split(kafka, ","), TopicPrefix: brokertest.KafkaPrefix(t, kafka)}
	must.OK(t, service.CreateTopics(t.Context(), brokertest.Dial(t, options), service.DefaultPartitions))
	return options
}

func describeUsage(state *os.ProcessState) string {
	peakKiB := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		peakKiB >>= 10
	}
	return fmt.Sprintf("%.1f CPU seconds (%.1f user, %.1f system), peak resident memory %d MiB",
		(state.UserTime() + state.SystemTime()).Seconds(), state.UserTime().Seconds(), state.SystemTime().Seconds(), peakKiB>>10)
}

func TestAFacebookDayThroughServeOnKafka(t *testing.T) {
	trace, err := workload.Load(facebookDay)
	must.OK(t, err)
	nodes, err := workload.Nodes("600:vcores=8,memory_mb=16384")
	must.OK(t, err)
	speed := fleet.Speedup(*speedup)
	arrivals := speed.Real(trace.Jobs[len(trace.Jobs)-1].Submit)
	ctx, fail := beginRun(t, 2*arrivals+8*time.Minute)

	options := freshTopics(t)
	allot := serve(t, fail, blackbox.BuildAllot(t), "--kafka", options.Kafka[0], "--topic-prefix", options.TopicPrefix)
	tally, err := fleet.Run(ctx, options,
		fleet.Workers{Nodes: nodes, HeartbeatEvery: 3 * time.Second, Speedup: speed},
		fleet.Submitters{Jobs: slices.Values(trace.Jobs), Speedup: speed})
	if err != nil {
		t.Fatalf("after %+v: %v", tally, err)
	}
	found, err := audit.Topics(ctx, options, audit.Sources{})
	must.OK(t, err)
	state := allot.end(syscall.SIGTERM)

	report, seconds := found.Report, float64(found.Last-found.First)/float64(schemas.Second)
	t.Log(report)
	t.Logf("at a speed-up of %v the jobs arrive within %.1f s; deciding took %.1f s", speed, arrivals.Seconds(), seconds)
	t.Logf("%d decisions: %.0f a second, and %d in the best second",
		report.Decisions, float64(report.Decisions)/seconds, slices.Max(slices.Collect(maps.Values(found.BySecond))))
	t.Logf("allot took %s", describeUsage(state))

	must.OK(t, report.Err())
	succeeded := 0
	for _, state := range found.AppStates {
		if state == string(schemas.StatusSucceeded) {
			succeeded++
		}
	}
	// Of the trace's jobs, 4,448 have no shuffle and so no request for reduces.
	const jobs, requests = 5894, 2*5894 - 4448
	for what, count := range map[string]struct{ got, want int }{
		"jobs that their submitter saw succeed": {tally.Succeeded, jobs},
		"apps whose last rollup is a success":   {succeeded, jobs},
		"requests done":                         {report.Done, requests},
		"maps placed":                           {found.Allocated["map"], 406_005},
		"containers placed":                     {report.Allocated, trace.Containers()},
		"containers that succeeded":             {report.Succeeded, trace.Containers()},
		"nodes":                                 {report.Nodes, 600},
		"invalid events":                        {found.Invalid, 0},
		"allot's exit status":                   {state.ExitCode(), 0},
	} {
		if count.got != count.want {
			t.Errorf("%s: got %d, want %d", what, count.got, count.want)
		}
	}
}
