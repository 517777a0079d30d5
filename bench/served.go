package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/allot/bench/pipeline"
	"example.com/allot/bench/profiler"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/audit"
)

// The names of the figures of a run on a broker.
const (
	tasksRate = "tasks/s"
	p99       = "p99, ms"
	taskCPU   = "µs of processor time for a task"
)

// server is a way to run allot serve or allot route.
type server struct {
	// name is for the log, and for the files of its profiles.
	name          string
	tree, command string
	on            connect.Options
	flags         []string
	// embeds says that it is its own broker.
	embeds bool
	// sources counts those of its configuration.
	sources int
}

func (v server) with(flags ...string) server {
	v.flags = slices.Concat(v.flags, flags)
	return v
}

func (v server) withoutHistory() server {
	v.name += " without history"
	return v.with("--no-history")
}

// withConfig gives a server a configuration file.
func (s *session) withConfig(v server, config string) server {
	file := filepath.Join(s.scratch, rand.Text()+".yaml")
	must(os.WriteFile(file, []byte(config), 0o600))
	return v.with("--config", file)
}

// leader is a server that runs, on new topics.
type leader struct {
	pid  int
	on   connect.Options
	link connect.Link
	stop func()
}

// lead starts a server, and returns once it leads.
func (s *session) lead(v server) leader {
	v.on.TopicPrefix = rand.Text()
	data := filepath.Join(s.scratch, v.on.TopicPrefix)
	if v.embeds {
		v = v.with("--data", data)
	}
	cmd := s.command(s.build(v.tree, "cmd/allot"), append([]string{v.command, "--topic-prefix", v.on.TopicPrefix, "--http", ""}, v.flags...)...)
	profile := s.profilePath(v)
	cmd.Env, cmd.Stderr = append(os.Environ(), profiler.Variable+"="+profile), nil
	lines := bufio.NewScanner(value(cmd.StderrPipe()))
	stop := start(cmd)
	awaitLeading(lines)
	link, err := connect.Dial(s.ctx, v.on)
	if err != nil {
		stop()
		panic(err)
	}
	return leader{cmd.Process.Pid, v.on, link, func() {
		defer os.RemoveAll(data)
		defer link.Log.Close()
		s.finishProfile(cmd, profile)
		stop()
		s.deleteTopics(link, v.sources)
	}}
}

// awaitLeading reads a server's log until it leads, and from then on passes on its warnings and errors.
func awaitLeading(lines *bufio.Scanner) {
	var said []string
	for !strings.Contains(lines.Text(), "msg=leading") {
		said = append(said, lines.Text())
		if !lines.Scan() {
			panic(fmt.Sprint("allot did not come to lead: ", said))
		}
	}
	go func() {
		for lines.Scan() {
			if !strings.Contains(lines.Text(), "level=INFO") {
				log.Print(lines.Text())
			}
		}
	}()
}

// profilePath returns how the paths of a run's profiles begin, or "" if it is to have none.
func (s *session) profilePath(v server) string {
	if s.profiles == "" || v.tree != present {
		return ""
	}
	must(os.MkdirAll(s.profiles, 0o700))
	for run := 1; ; run++ {
		path := filepath.Join(s.profiles, fmt.Sprint(strings.ReplaceAll(v.name, " ", "-"), ".", run))
		if !exists(path + profiler.CPUSuffix) {
			return path
		}
	}
}

func (s *session) finishProfile(cmd *exec.Cmd, path string) {
	if path == "" || cmd.Process.Signal(profiler.StopSignal) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(s.ctx, 10*time.Second)
	defer cancel()
	for !exists(path+profiler.AllocationsSuffix) && ctx.Err() == nil {
		retry.Pause(ctx, 20*time.Millisecond)
	}
}

// play runs a load against whatever serves the link's topics, and gives the processor time of one process.
func (s *session) play(link connect.Link, load pipeline.Load, pid int) figures {
	ctx, cancel := context.WithTimeout(s.ctx, 2*time.Minute)
	defer cancel()
	used := meterCPU(pid)
	return figuresOf(value(load.Run(ctx, link)), used, load)
}

func figuresOf(measured pipeline.Figure, used cpuMeter, load pipeline.Load) figures {
	return figures{tasksRate: measured.PerSecond, p99: measured.P99.Seconds() * 1000, taskCPU: used.microsecondsEach(load.Tasks)}
}

// served returns a measurement of a load on a new server.
func (s *session) served(v server, load pipeline.Load) measurement {
	v.name += " " + load.String()
	return logged(v.name, func() figures {
		l := s.lead(v)
		defer l.stop()
		return s.play(l.link, load, l.pid)
	})
}

// audit has the checker judge all the topics of a tenth of a load. That takes longer than the run, so a timed run only counts its successes.
func (s *session) audit(v server, load pipeline.Load) {
	load.Tasks = max(load.Tasks/load.Count/10, 1) * load.Count
	v.name = "audit"
	// The audit waits for two rollups.
	l := s.lead(s.withConfig(v, "rollup_interval: 1s"))
	defer l.stop()
	s.play(l.link, load, l.pid)
	must(value(audit.Topics(s.ctx, l.on, audit.Sources{})).Report.Err())
}

// tasks shrinks a number of them, to whole requests of a hundred.
func (s *session) tasks(usual int) int { return max(usual/s.shrink/100, 1) * 100 }

// cpuMeter returns the processor time that some processes have used since it was made.
type cpuMeter func() time.Duration

func meterCPU(pids ...int) cpuMeter {
	const tick = 10 * time.Millisecond
	sum := func() (used time.Duration) {
		for _, pid := range pids {
			fields := strings.Fields(string(value(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))))
			used += time.Duration(value(strconv.Atoi(fields[13]))+value(strconv.Atoi(fields[14]))) * tick
		}
		return used
	}
	before := sum()
	return func() time.Duration { return sum() - before }
}

func (used cpuMeter) microsecondsEach(tasks int) float64 {
	return float64(used().Microseconds()) / float64(tasks)
}
