package main

import (
	"fmt"
	"path/filepath"
	"time"

	"example.com/allot/bench/pipeline"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/retry"
)

// Each kind of server has a port of its own. A client that finds an embedded broker's token refuses any other server at that address.
const embeddedPort, earlierPort, outsidePort = 29322, 29323, 29324

func onNATS(port int) connect.Options {
	return connect.Options{NATS: fmt.Sprint("nats://127.0.0.1:", port)}
}

// embedding is serve with its defaults.
func embedding(tree string, port int) server {
	return server{name: "embedded", tree: tree, command: "serve", on: onNATS(port), flags: []string{"--listen", fmt.Sprint("127.0.0.1:", port)}, embeds: true}
}

func (s *session) natsLoad(count int) pipeline.Load {
	return pipeline.Load{Tasks: s.tasks(100_000), Count: count, Window: 5000}
}

// embedded compares with the earlier commit's own serve. Both sync every write.
func (s *session) embedded() (lines []line) {
	serve := embedding(present, embeddedPort)
	s.audit(serve, s.natsLoad(1))
	for _, at := range []struct {
		count int
		goal  goal
	}{{1, atLeast(3)}, {100, goal{}}} {
		load := s.natsLoad(at.count)
		var earlier measurement
		if s.against != "" {
			before := embedding(s.earlier(), earlierPort)
			before.name = s.against
			earlier = s.served(before, load)
		}
		m := s.alternate(usualRuns, s.served(serve, load), earlier, s.served(serve.withoutHistory(), load))
		ours, theirs := [2]series{m[0].figures[tasksRate], m[2].figures[tasksRate]}, m[1].figures[tasksRate]
		what := fmt.Sprint("tasks/s on the embedded broker, count ", at.count)
		lines = append(lines, bothWays(what, ours, s.against, [2]series{theirs, theirs}, s.ifFirstRelease(at.goal))...)
	}
	return lines
}

// outsideNATS uses a server with its defaults, which does not sync every write.
func (s *session) outsideNATS() (lines []line) {
	on := onNATS(outsidePort)
	defer start(s.child("nats", filepath.Join(s.scratch, "nats")))()
	for link, err := connect.Dial(s.ctx, on); err != nil || link.Log.Close() != nil; link, err = connect.Dial(s.ctx, on) {
		must(s.ctx.Err())
		retry.Pause(s.ctx, 50*time.Millisecond)
	}
	serve := server{name: "nats", tree: present, command: "serve", on: on, flags: []string{"--nats", on.NATS}}
	s.audit(serve, s.natsLoad(1))
	for _, count := range []int{1, 100} {
		m := s.alternate(usualRuns, s.served(serve, s.natsLoad(count)))
		lines = append(lines, line{what: fmt.Sprint("tasks/s on an outside NATS, count ", count), ours: m[0].figures[tasksRate]})
	}
	return lines
}
