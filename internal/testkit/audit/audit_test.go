package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/service"
	"example.com/allot/internal/sim/fleet"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/check"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func job(name, queue string, submit schemas.Duration) workload.Job {
	stage := func(id string, count int) workload.Stage {
		return workload.Stage{ID: id, Kind: id, Count: count, Resources: schemas.Resources{"vcores": 1}, Work: workload.Work{RunMS: 1000}}
	}
	return workload.Job{Name: name, User: "ana", Queue: queue, Submit: submit, Stages: []workload.Stage{stage("map", 5), stage("reduce", 2)}}
}

// serve runs allot, and starts it anew at each signal, until the test ends.
func serve(t *testing.T, options connect.Options, restarts <-chan struct{}) {
	ended := make(chan struct{})
	t.Cleanup(func() { <-ended })
	go func() {
		defer close(ended)
		for t.Context().Err() == nil {
			s, err := service.Open(context.Background(), service.Options{Broker: options})
			if err != nil {
				t.Error(err)
				return
			}
			ctx, stop := context.WithCancel(t.Context())
			go func() {
				defer stop()
				select {
				case <-restarts:
				case <-ctx.Done():
				}
			}()
			if err := errors.Join(s.Run(ctx), s.Close()); err != nil {
				t.Error(err)
				return
			}
		}
	}()
}

func TestARunThroughRestartsPassesItsAudit(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	options := connect.Options{Kafka: []string{brokertest.FakeKafka(t)}}
	link, err := connect.Dial(ctx, options)
	must.OK(t, err)
	defer link.Log.Close()
	must.OK(t, service.CreateTopics(ctx, link, 2))
	producer, config := producers.New(link), schemas.DefaultConfig()
	config.RollupInterval = 50
	must.OK(t, producer.Send(ctx, &schemas.Configure{Config: config}))
	restarts := make(chan struct{}, 3)
	serve(t, options, restarts)

	nodes, err := workload.Nodes("3:vcores=4")
	must.OK(t, err)
	var jobs []workload.Job
	for i := range 20 {
		jobs = append(jobs, job(fmt.Sprint("job", i), fmt.Sprint("q", i%3), schemas.Duration(i)*schemas.Second))
	}
	launched := 0
	tally, err := fleet.Run(ctx, options,
		fleet.Workers{Nodes: nodes, HeartbeatEvery: 100 * time.Millisecond, Speedup: 1000, Fails: func(a *schemas.Allocate) bool {
			launched++
			if launched%50 == 0 {
				restarts <- struct{}{}
			}
			return a.Index == 0 && a.Attempt == 0
		}},
		fleet.Submitters{Jobs: slices.Values(jobs), Speedup: 1000, Amend: func(r *schemas.Request) { r.Retries = 1 }})
	must.OK(t, err)
	found, err := Topics(ctx, options, Sources{})
	must.OK(t, err)
	must.OK(t, found.Report.Err())
	if tally != (fleet.Tally{Succeeded: 20}) || found.Allocated["map"] != 20*6 || found.Allocated["reduce"] != 20*3 || found.AppStates["job19"] != "succeeded" {
		t.Errorf("%+v, and %+v", tally, found)
	}

	// A Consumer would drop this as a repeat.
	var changed producers.Batch
	must.OK(t, changed.AddDecision(&schemas.NodeChange{Header: schemas.Header{Seq: 1, Time: found.First}, Node: nodes[0].Node, State: schemas.NodeLost}))
	must.OK(t, producer.Write(ctx, &changed))
	found, err = Topics(ctx, options, Sources{})
	must.OK(t, err)
	if found.Report.Broken[check.Final] == 0 {
		t.Errorf("a changed decision passed: %v", found.Report)
	}
}

func TestAnAuditWaitsForTheRollupsOfNodes(t *testing.T) {
	a := &auditor{checker: check.New(), Findings: Findings{Last: 11_000}}
	for _, set := range []struct {
		what, partition string
		time, next      schemas.Time
		settled         bool
	}{
		{"a set before the interval was shortened", "", 5_000, 3_600_000, false},
		{"another partition's early set, read out of turn", "gpu", 13_000, 20_000, false},
		{"a set during the run", "", 10_000, 20_000, false},
		{"the early set after the last decision", "", 13_000, 20_000, false},
		{"the start of the first full set after the run", "", 20_001, 30_000, false},
		{"the start of the next", "", 30_001, 40_000, true},
	} {
		cluster := &schemas.ClusterRollup{RollupHeader: schemas.RollupHeader{Time: set.time, Name: set.partition}, Partition: set.partition, NextTime: set.next}
		must.OK(t, a.take(check.Place{Topic: schemas.TopicMetrics}, schemas.AppendRollup(nil, cluster), time.Time{}))
		if got := a.settled(); got != set.settled {
			t.Errorf("at %s, settled is %t", set.what, got)
		}
	}
}
