package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"example.com/allot/bench/pipeline"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/service"
	"example.com/allot/internal/testkit/audit"
)

const (
	kafkaPort, natsPort = "29292", 29322
	// window is enough tasks under way to keep every stage busy, and fewer than the nodes have room for.
	window = 20_000
)

func (s *session) startKafka() (_ connect.Options, stop func()) {
	script := s.command("scripts/kafka.sh", "start", kafkaPort)
	script.Env = append(os.Environ(), "KAFKA_JVM_FLAGS=-Xms1g -Xmx1g")
	on := connect.Options{Kafka: strings.Fields(string(value(script.Output())))}
	return on, func() {
		must((&session{ctx: context.WithoutCancel(s.ctx)}).command("scripts/kafka.sh", "stop", kafkaPort).Run())
	}
}

func (s *session) kafka() {
	on, stop := s.startKafka()
	defer stop()
	flags := []string{"--kafka", on.Kafka[0]}
	both := func(load pipeline.Load) []figures {
		return s.medians(func() figures { return s.relayed(on, load) }, func() figures { return s.served(on, load, flags...) })
	}
	// The broker's compiler needs a few of each kind of request.
	s.relayed(on, pipeline.Load{Tasks: 2_000_000, Count: 1, Window: window})
	s.relayed(on, pipeline.Load{Tasks: 30_000, Count: 1, Window: 1000, Unbatched: true})
	s.relayed(on, pipeline.Load{Tasks: 400_000, Count: 1, Rate: 40_000})

	table("on Apache Kafka", "relay", "allot", "ratio")
	compare := func(what, name string, m []figures) {
		row("%s | %.6g | %.6g | %.2f", what, m[0][name], m[1][name], m[1][name]/m[0][name])
	}
	single := both(pipeline.Load{Tasks: 400_000, Count: 1, Window: window})
	compare("tasks/s, count 1", "rate", single)
	compare("tasks/s, count 100", "rate", both(pipeline.Load{Tasks: 800_000, Count: 100, Window: window}))
	half := int(single[1]["rate"] / 2)
	compare(fmt.Sprintf("p99 in ms, at %d tasks/s", half), "p99", both(pipeline.Load{Tasks: 4 * half, Count: 1, Rate: half}))
	compare("tasks/s, unbatched producers", "rate", both(pipeline.Load{Tasks: 15_000, Count: 1, Window: 1000, Unbatched: true}))
	row("share of a core for 100,000 heartbeats in 10 s | | %.3f |", s.heartbeats(on, flags...))
}

func onNATS() connect.Options {
	return connect.Options{NATS: fmt.Sprint("nats://127.0.0.1:", natsPort)}
}

// embeddedFlags give serve a new data folder each time.
func (s *session) embeddedFlags() []string {
	return []string{"--listen", fmt.Sprint("127.0.0.1:", natsPort), "--data", filepath.Join(s.scratch, rand.Text())}
}

func (s *session) nats() {
	on := onNATS()
	measure := func(name string, flags func() []string) {
		run := func(count int) func() figures {
			return func() figures {
				return s.served(on, pipeline.Load{Tasks: 30_000, Count: count, Window: 5000}, flags()...)
			}
		}
		m := s.medians(run(1), run(100))
		row("%s | %.0f | %.0f", name, m[0]["rate"], m[1]["rate"])
	}
	// The embedded broker saves its token here, and clients that find one refuse any other server at that address.
	must(os.Setenv("XDG_STATE_HOME", filepath.Join(s.scratch, "embedded")))
	table("tasks/s", "count 1", "count 100")
	measure("the embedded broker, which syncs every write", s.embeddedFlags)
	must(os.Setenv("XDG_STATE_HOME", filepath.Join(s.scratch, "outside")))
	defer start(s.child("nats", filepath.Join(s.scratch, "nats")))()
	for link, err := connect.Dial(s.ctx, on); err != nil || link.Log.Close() != nil; link, err = connect.Dial(s.ctx, on) {
		must(s.ctx.Err())
		retry.Pause(s.ctx, 50*time.Millisecond)
	}
	measure("an outside NATS, as it is by default", func() []string { return []string{"--nats", on.NATS} })
}

// serve starts allot on new topics, and returns once it leads.
func (s *session) serve(on *connect.Options, flags []string) (pid int, stop func()) {
	on.TopicPrefix = rand.Text()
	return s.lead("serve", *on, flags)
}

// lead starts `allot serve` or `allot route`, and returns once it leads.
func (s *session) lead(command string, on connect.Options, flags []string) (pid int, stop func()) {
	binary := s.build(s.present, "cmd/allot")
	cmd := s.command(binary, append([]string{command, "--topic-prefix", on.TopicPrefix, "--http", ""}, flags...)...)
	cmd.Stderr = nil
	lines := bufio.NewScanner(value(cmd.StderrPipe()))
	stop = start(cmd)
	var said []string
	for !strings.Contains(lines.Text(), "msg=leading") {
		if said = append(said, lines.Text()); !lines.Scan() {
			log.Panic("allot did not come to lead: ", said)
		}
	}
	go func() {
		for lines.Scan() {
			if !strings.Contains(lines.Text(), "level=INFO") {
				log.Print(lines.Text())
			}
		}
	}()
	return cmd.Process.Pid, stop
}

func (s *session) play(on connect.Options, load pipeline.Load) figures {
	ctx, cancel := context.WithTimeout(s.ctx, 2*time.Minute)
	defer cancel()
	link := value(connect.Dial(ctx, on))
	defer link.Log.Close()
	figure := value(load.Run(ctx, link))
	return figures{"rate": figure.PerSecond, "p99": figure.P99.Seconds() * 1000}
}

func (s *session) served(on connect.Options, load pipeline.Load, flags ...string) figures {
	_, stop := s.serve(&on, flags)
	defer stop()
	measured := s.play(on, load)
	report := value(audit.Topics(s.ctx, on, audit.Sources{})).Report
	if must(report.Err()); report.Succeeded != load.Tasks {
		log.Panicf("%d of %d tasks succeeded", report.Succeeded, load.Tasks)
	}
	return measured
}

func (s *session) relayed(on connect.Options, load pipeline.Load) figures {
	on.TopicPrefix = rand.Text()
	link := value(connect.Dial(s.ctx, on))
	must(errors.Join(service.CreateTopics(s.ctx, link, service.DefaultPartitions), link.Log.Close()))
	defer start(s.child("relay", relayJob{on.Kafka, on.TopicPrefix, load.Count}))()
	return s.play(on, load)
}

// heartbeats returns allot's share of a core, once the nodes have registered and their first rollups are out.
func (s *session) heartbeats(on connect.Options, flags ...string) float64 {
	const nodes, period = 100_000, 10 * time.Second
	pid, stop := s.serve(&on, flags)
	defer stop()
	link := value(connect.Dial(s.ctx, on))
	defer link.Log.Close()
	must(pipeline.Heartbeats(s.ctx, link, nodes, time.Second))
	must(pipeline.Heartbeats(s.ctx, link, nodes, period+2*time.Second))
	before, began := cpuOf(pid), time.Now()
	must(pipeline.Heartbeats(s.ctx, link, nodes, period))
	return float64(cpuOf(pid)-before) / float64(time.Since(began))
}

func cpuOf(pid int) time.Duration {
	const tick = 10 * time.Millisecond
	fields := strings.Fields(string(value(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))))
	return time.Duration(value(strconv.Atoi(fields[13]))+value(strconv.Atoi(fields[14]))) * tick
}
