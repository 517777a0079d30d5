package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"time"

	"example.com/allot/bench/pipeline"
	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/service"
	"example.com/allot/schemas"
)

const (
	kafkaPort = "29292"
	// window is enough tasks under way to keep every stage busy, and fewer than the nodes have room for.
	window = 20_000
)

// kafkaBroker is an Apache Kafka that runs.
type kafkaBroker struct {
	// serve has allot's defaults.
	serve server
	// rates has the runs at full speed by their count, which several parts use.
	rates map[int]*rates
}

// rates has tasks a second. Each pair is with history, and without.
type rates struct {
	relay, earlier series
	plain, rich    [2]series
}

func (s *session) startKafka() {
	if s.kafka != nil {
		return
	}
	script := s.command("scripts/kafka.sh", "start", kafkaPort)
	script.Env = append(os.Environ(), "KAFKA_JVM_FLAGS=-Xms1g -Xmx1g")
	hosts := strings.Fields(string(value(script.Output())))
	serve := server{name: "kafka", tree: present, command: "serve", on: connect.Options{Kafka: hosts}, flags: []string{"--kafka", hosts[0]}}
	s.kafka = &kafkaBroker{serve: serve, rates: map[int]*rates{}}
	// The broker's compiler needs many large appends, and many small ones.
	s.relayed(pipeline.Load{Tasks: s.tasks(2_000_000), Count: 1, Window: window})()
	s.relayed(pipeline.Load{Tasks: s.tasks(400_000), Count: 1, Rate: 40_000})()
}

func (s *session) stopKafka() {
	if s.kafka != nil {
		s.kafka = nil
		must((&session{ctx: context.WithoutCancel(s.ctx)}).command("scripts/kafka.sh", "stop", kafkaPort).Run())
	}
}

// deleteTopics keeps a run's large topics on Kafka, and those of its sources, from weighing on the runs after it.
func (s *session) deleteTopics(link connect.Link, sources int) {
	if s.kafka == nil {
		return
	}
	names := []string{link.Name(schemas.TopicRequests), link.Name(schemas.TopicResults), link.Name(schemas.TopicJournal)}
	for i := range sources {
		for _, kind := range append(schemas.CopiedTopics(), schemas.TopicRequests) {
			names = append(names, link.Name(kind.Of(pipeline.SourceName(i))))
		}
	}
	must(link.Log.(broker.Deleter).DeleteTopics(s.ctx, names...))
}

// relayed returns a measurement of a load on a new relay.
func (s *session) relayed(load pipeline.Load) measurement {
	return logged("relay "+load.String(), func() figures {
		on := s.kafka.serve.on
		on.TopicPrefix = rand.Text()
		link := value(connect.Dial(s.ctx, on))
		defer link.Log.Close()
		must(service.CreateTopics(s.ctx, link, service.DefaultPartitions))
		defer s.deleteTopics(link, 0)
		relay := s.child("relay", relayJob{on.Kafka, on.TopicPrefix, load.Count})
		defer start(relay)()
		return s.play(link, load, relay.Process.Pid)
	})
}

// ratesAt measures, in turns, all that the wanted parts need at a count.
func (s *session) ratesAt(count int) *rates {
	if known := s.kafka.rates[count]; known != nil {
		return known
	}
	serve, plain := s.kafka.serve, pipeline.Load{Tasks: s.tasks(400_000), Count: count, Window: window}
	if count > 1 {
		plain.Tasks *= 2
	}
	rich := plain
	rich.Rich = true
	sides := []measurement{nil, s.served(serve, plain), nil, s.served(serve.withoutHistory(), plain), nil, nil}
	s.audit(serve, plain)
	if s.wants("kafka") {
		sides[0] = s.relayed(plain)
	}
	if s.wants("kafka") && s.against != "" {
		before := serve
		before.name, before.tree = s.against, s.earlier()
		sides[5] = s.served(before, plain)
	}
	if s.wants("rich") {
		s.audit(serve, rich)
		sides[2], sides[4] = s.served(serve, rich), s.served(serve.withoutHistory(), rich)
	}
	m := s.alternate(usualRuns, sides...)
	rate := func(side int) series { return m[side].figures[tasksRate] }
	s.kafka.rates[count] = &rates{relay: rate(0), earlier: rate(5), plain: [2]series{rate(1), rate(3)}, rich: [2]series{rate(2), rate(4)}}
	return s.kafka.rates[count]
}

// bothWays returns a row for serve's defaults and one for serve without history.
func bothWays(what string, ours [2]series, against string, theirs [2]series, g goal) []line {
	return []line{{what, ours[0], theirs[0], against, g}, {what + ", without history", ours[1], theirs[1], against, g}}
}

func (s *session) besideRelay() []line {
	at := func(count int, g goal) []line {
		r := s.ratesAt(count)
		what := fmt.Sprint("tasks/s on Kafka, count ", count)
		lines := bothWays(what, r.plain, "the relay", [2]series{r.relay, r.relay}, g)
		return append(lines, line{what: what, ours: r.plain[0], against: s.against, theirs: r.earlier})
	}
	return append(at(1, atLeast(0.65)), at(100, atLeast(0.7))...)
}

func (s *session) rich() (lines []line) {
	for _, count := range []int{1, 100} {
		r := s.ratesAt(count)
		lines = append(lines, bothWays(fmt.Sprint("rich tasks/s on Kafka, count ", count), r.rich, "plain", r.plain, atLeast(0.8))...)
	}
	return lines
}

// latency sends requests on a schedule, at half of the rate that serve reaches with its defaults.
func (s *session) latency() []line {
	half := max(int(s.ratesAt(1).plain[0].median()/2), 1)
	load, serve := pipeline.Load{Tasks: s.tasks(4 * half), Count: 1, Rate: half}, s.kafka.serve
	m := s.alternate(usualRuns, s.served(serve, load), s.relayed(load), s.served(serve.withoutHistory(), load))
	ours, relay := [2]series{m[0].figures[p99], m[2].figures[p99]}, m[1].figures[p99]
	return bothWays(fmt.Sprintf("p99 on Kafka at %d tasks/s, ms", half), ours, "the relay", [2]series{relay, relay}, atMost(1.5))
}

func (s *session) unbatched() []line {
	load := pipeline.Load{Tasks: s.tasks(15_000), Count: 1, Window: 1000, Unbatched: true}
	// This warms the broker up for such appends.
	s.relayed(load)()
	m := s.alternate(usualRuns, s.served(s.kafka.serve, load), s.relayed(load))
	return []line{{what: "tasks/s on Kafka, a record at a time", ours: m[0].figures[tasksRate], against: "the relay", theirs: m[1].figures[tasksRate]}}
}

// heartbeats gives allot's share of a core, once the nodes have registered and their first rollups are out.
func (s *session) heartbeats() []line {
	const period = 10 * time.Second
	nodes := s.tasks(100_000)
	l := s.lead(s.kafka.serve)
	defer l.stop()
	must(pipeline.Heartbeats(s.ctx, l.link, nodes, time.Second))
	must(pipeline.Heartbeats(s.ctx, l.link, nodes, period+2*time.Second))
	used, began := meterCPU(l.pid), time.Now()
	must(pipeline.Heartbeats(s.ctx, l.link, nodes, period))
	return []line{{what: fmt.Sprintf("share of a core for %d heartbeats in %v", nodes, period), ours: series{float64(used()) / float64(time.Since(began))}}}
}
