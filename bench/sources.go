package main

import (
	"context"
	"fmt"
	"time"

	"example.com/allot/bench/pipeline"
)

const copiesBehind = "ms from the last result to the last copy"

func (s *session) sourcesOnKafka() []line {
	return s.compareSources(s.kafka.serve, pipeline.Load{Tasks: s.tasks(400_000), Count: 1, Window: window})
}

func (s *session) sourcesOnEmbedded() []line {
	return s.compareSources(embedding(present, embeddedPort), s.natsLoad(1))
}

// compareSources gives one load through one source, and through a hundred.
// A hundred sources cannot share an append, so one source is also given the same small appends, from a hundred submitters.
func (s *session) compareSources(serve server, load pipeline.Load) (lines []line) {
	m := s.alternate(usualRuns, s.throughSources(serve, load, 1, 1), s.throughSources(serve, load, 1, 100), s.throughSources(serve, load, 100, 100))
	for _, name := range []string{tasksRate, taskCPU, copiesBehind} {
		what := fmt.Sprintf("%s, 100 sources: %s", serve.name, name)
		lines = append(lines,
			line{what: what, ours: m[2].figures[name], against: "1 source and 1 submitter", theirs: m[0].figures[name]},
			line{what: what, ours: m[2].figures[name], against: "1 source and 100 submitters", theirs: m[1].figures[name]})
	}
	return lines
}

// throughSources counts the processor time of the copies too.
func (s *session) throughSources(serve server, load pipeline.Load, sources, submitters int) measurement {
	load.Sources, load.Submitters = sources, submitters
	config := "sources:\n"
	for i := range sources {
		config += fmt.Sprintf("  %s: {queues: [root], users: [ana]}\n", pipeline.SourceName(i))
	}
	serve = s.withConfig(serve.withoutHistory(), config)
	serve.name, serve.sources = fmt.Sprintf("%s %d sources %d submitters", serve.name, sources, submitters), sources
	return logged(serve.name, func() figures {
		l := s.lead(serve)
		defer l.stop()
		ctx, cancel := context.WithTimeout(s.ctx, 5*time.Minute)
		defer cancel()
		must(load.AwaitTopics(ctx, l.link))
		used := meterCPU(l.pid)
		measured := s.play(l.link, load, l.pid)
		ended := time.Now()
		must(load.AwaitCopies(ctx, l.link))
		measured[copiesBehind], measured[taskCPU] = time.Since(ended).Seconds()*1000, used.microsecondsEach(load.Tasks)
		return measured
	})
}
