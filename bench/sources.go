package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"example.com/allot/bench/pipeline"
	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

// sourcesOnKafka and sourcesOnEmbedded give one load through one source, and through a hundred.
// A hundred sources cannot share an append, so one source is also given the same small appends, from a hundred submitters.
func (s *session) sourcesOnKafka() {
	on, stop := s.startKafka()
	defer stop()
	s.compareSources("on Apache Kafka", on, pipeline.Load{Tasks: 400_000 / s.shrink, Count: 1, Window: window}, func() []string {
		return []string{"--kafka", on.Kafka[0]}
	})
}

func (s *session) sourcesOnEmbedded() {
	must(os.Setenv("XDG_STATE_HOME", filepath.Join(s.scratch, "embedded")))
	s.compareSources("on the embedded broker", onNATS(), pipeline.Load{Tasks: 60_000 / s.shrink, Count: 1, Window: 5000}, s.embeddedFlags)
}

func (s *session) compareSources(where string, on connect.Options, load pipeline.Load, flags func() []string) {
	through := func(sources, submitters int) func() figures {
		return func() figures {
			load.Sources, load.Submitters = sources, submitters
			return s.throughSources(on, load, flags())
		}
	}
	m := s.medians(through(1, 1), through(1, 100), through(100, 100))
	table(where, "1 source, 1 submitter", "1 source, 100 submitters", "100 sources", "ratio to the first", "ratio to the second")
	for _, figure := range [][2]string{{"rate", "tasks/s"}, {"cpu", "µs of serve's processor for a task, copies included"}, {"behind", "ms from the last result to the last copy"}} {
		one, shared, hundred := m[0][figure[0]], m[1][figure[0]], m[2][figure[0]]
		row("%s | %.4g | %.4g | %.4g | %.2f | %.2f", figure[1], one, shared, hundred, hundred/one, hundred/shared)
	}
}

func (s *session) throughSources(on connect.Options, load pipeline.Load, flags []string) figures {
	config := []byte("sources:\n")
	for i := range load.Sources {
		config = fmt.Appendf(config, "  %s: {queues: [root], users: [ana]}\n", pipeline.SourceName(i))
	}
	file := filepath.Join(s.scratch, "sources.yaml")
	must(os.WriteFile(file, config, 0o600))
	pid, stop := s.serve(&on, append(flags, "--config", file, "--no-history"))
	ctx, cancel := context.WithTimeout(s.ctx, 5*time.Minute)
	defer cancel()
	link := value(connect.Dial(ctx, on))
	defer link.Log.Close()
	defer func() {
		stop()
		if len(on.Kafka) > 0 {
			deleteSources(ctx, link, load.Sources)
		}
	}()
	must(load.AwaitTopics(ctx, link))
	before := cpuOf(pid)
	measured := s.play(on, load)
	ended := time.Now()
	must(load.AwaitCopies(ctx, link))
	measured["behind"] = float64(time.Since(ended).Milliseconds())
	measured["cpu"] = float64((cpuOf(pid) - before).Microseconds()) / float64(load.Tasks)
	return measured
}

// deleteSources keeps a run's partitions from weighing on the runs after it.
func deleteSources(ctx context.Context, link connect.Link, sources int) {
	var topics []string
	for i := range sources {
		for _, kind := range append(schemas.CopiedTopics(), schemas.TopicRequests) {
			topics = append(topics, link.Name(kind.Of(pipeline.SourceName(i))))
		}
	}
	must(link.Log.(broker.Deleter).DeleteTopics(ctx, topics...))
}
