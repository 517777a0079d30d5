package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/allot/internal/retry"
)

const (
	commandSlots, timedCommands = 8, 5000
	// Slurm gets fewer, since it is much slower.
	slurmCommands = 1000
	// The agent's memory is read beside these two numbers of running containers.
	fewSleepers, manySleepers = 100, 600
)

// commands compares the rate of /bin/true, from submit to done.
func (s *session) commands() []line {
	python := filepath.Join(s.scratch, "python")
	must(s.command("python3", "-m", "venv", python).Run())
	must(s.command(python+"/bin/pip", "install", "--quiet", "--disable-pip-version-check", "hyperqueue==0.27.*").Run())

	const rate = "commands/s"
	timed := func(name string, measure func() float64) measurement {
		return logged(name, func() figures { return figures{rate: measure()} })
	}
	count := s.tasks(timedCommands)
	m := s.alternate(usualRuns,
		timed("allot", func() float64 { return s.allotRate(count) }),
		timed("HyperQueue", func() float64 { return s.peerRate(count, python+"/bin/python", "bench/commands/hyperqueue_rate.py") }),
		timed("Slurm", func() float64 { return s.peerRate(s.tasks(slurmCommands), "bench/commands/slurm_rate.sh") }),
		timed("xargs", func() float64 { return s.xargsRate(count) }))
	const what = "/bin/true on eight slots, commands/s"
	return []line{
		{what: what, ours: m[0].figures[rate], against: "HyperQueue", theirs: m[1].figures[rate], goal: atLeast(1)},
		{what: what, ours: m[0].figures[rate], against: "Slurm", theirs: m[2].figures[rate], goal: atLeast(10)},
		{what: what, ours: m[0].figures[rate], against: "xargs", theirs: m[3].figures[rate]},
		{what: "the agent's memory for each running container, KiB", ours: series{s.agentMemory()}},
	}
}

// peerRate runs a script in a network namespace of its own, since both peers listen on every address.
func (s *session) peerRate(count int, script ...string) float64 {
	// Slurm's calls of getaddrinfo find nothing while 127.0.0.1 is the only address.
	const setUp = `ip link set lo up && ip address add 127.0.0.2/8 dev lo && exec "$@"`
	args := append([]string{"--net", "sh", "-c", setUp, "sh"}, script...)
	cmd := s.command("unshare", append(args, strconv.Itoa(count), strconv.Itoa(commandSlots))...)
	// HyperQueue draws a progress bar there.
	cmd.Stderr = nil
	printed, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w: %s", script, err, failed.Stderr)
	}
	must(err)
	// HyperQueue's server describes itself first.
	words := strings.Fields(string(printed))
	return value(strconv.ParseFloat(words[len(words)-1], 64))
}

func (s *session) xargsRate(count int) float64 {
	cmd := s.command("xargs", "-n", "1", "-P", strconv.Itoa(commandSlots), "/bin/true")
	cmd.Stdin = strings.NewReader(strings.Repeat("x\n", count))
	return rateOfRunning(cmd, count)
}

func rateOfRunning(cmd *exec.Cmd, count int) float64 {
	began := time.Now()
	must(cmd.Run())
	return float64(count) / time.Since(began).Seconds()
}

// node is serve on the embedded broker, and one agent.
type node struct {
	// allot returns a command of allot's on that broker.
	allot func(name string, args ...string) *exec.Cmd
	agent int
	stop  func()
}

func (s *session) startNode(slots int) node {
	v := embedding(present, embeddedPort)
	v.name = "commands"
	serve := s.lead(v)
	allot := func(name string, args ...string) *exec.Cmd {
		cmd := s.command(s.build(present, "cmd/allot"), append([]string{name, "--nats", serve.on.NATS, "--topic-prefix", serve.on.TopicPrefix}, args...)...)
		cmd.Stderr = nil
		return cmd
	}
	agent := allot("agent", "--capacity", fmt.Sprintf("vcores=%d,memory_mb=%d", slots, slots<<10))
	stopAgent := start(agent)
	must(allot("submit", "--wait", "-n", strconv.Itoa(commandSlots), "--", "/bin/true").Run())
	return node{allot, agent.Process.Pid, func() { stopAgent(); serve.stop() }}
}

func (s *session) allotRate(count int) float64 {
	n := s.startNode(commandSlots)
	defer n.stop()
	return rateOfRunning(n.allot("submit", "--wait", "-n", strconv.Itoa(count), "--", "/bin/true"), count)
}

// agentMemory returns by how many KiB each further container makes the agent and its helper processes grow.
func (s *session) agentMemory() float64 {
	n := s.startNode(manySleepers)
	defer n.stop()
	defer func() { must(n.allot("cancel", "sleepers").Run()) }()
	beside := func(more, all int) float64 {
		must(n.allot("submit", "--app", "sleepers", "-n", strconv.Itoa(more), "--", "sleep", "600").Run())
		for {
			if own, sleepers := memoryBelow(n.agent); sleepers >= all {
				return own
			}
			must(s.ctx.Err())
			retry.Pause(s.ctx, time.Second)
		}
	}
	few := beside(fewSleepers, fewSleepers)
	return (beside(manySleepers-fewSleepers, manySleepers) - few) / (manySleepers - fewSleepers)
}

// memoryBelow sums the resident KiB of a process and its descendants, but for those that run sleep, which it counts.
func memoryBelow(pid int) (kib float64, sleepers int) {
	status := string(value(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))))
	if strings.HasPrefix(status, "Name:\tsleep\n") {
		return 0, 1
	}
	kib = value(strconv.ParseFloat(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindStringSubmatch(status)[1], 64))
	for _, list := range value(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		for child := range strings.FieldsSeq(string(value(os.ReadFile(list)))) {
			more, moreSleepers := memoryBelow(value(strconv.Atoi(child)))
			kib, sleepers = kib+more, sleepers+moreSleepers
		}
	}
	return kib, sleepers
}
