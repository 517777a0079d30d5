package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/allot/bench/core"
	"example.com/allot/internal/broker/connect"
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
func (s *session) commands() {
	must(os.Setenv("XDG_STATE_HOME", filepath.Join(s.scratch, "commands")))
	python := filepath.Join(s.scratch, "python")
	must(s.command("python3", "-m", "venv", python).Run())
	must(s.command(python+"/bin/pip", "install", "--quiet", "--disable-pip-version-check", "hyperqueue==0.27.*").Run())

	names := []string{"allot", "HyperQueue", "Slurm", "xargs"}
	var measurements []measurement
	for _, rate := range []func() float64{
		s.allotRate,
		func() float64 {
			return s.peerRate(timedCommands, python+"/bin/python", "bench/commands/hyperqueue_rate.py")
		},
		func() float64 { return s.peerRate(slurmCommands, "bench/commands/slurm_rate.sh") },
		s.xargsRate,
	} {
		measurements = append(measurements, func() core.Report { return core.Report{Figures: figures{"rate": rate()}} })
	}
	measured := s.alternate(usualRuns, measurements...)
	table("/bin/true on eight slots", "commands/s", "allot against it")
	for i, name := range names {
		row("%s | %v | %v", name, measured[i].figures["rate"], measured[0].figures["rate"].over(measured[i].figures["rate"]))
	}
	fmt.Printf("\nThe agent's memory for each running container: %.0f KiB\n", s.agentMemory())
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

func (s *session) xargsRate() float64 {
	cmd := s.command("xargs", "-n", "1", "-P", strconv.Itoa(commandSlots), "/bin/true")
	cmd.Stdin = strings.NewReader(strings.Repeat("x\n", timedCommands))
	return rateOfRunning(cmd)
}

func rateOfRunning(cmd *exec.Cmd) float64 {
	began := time.Now()
	must(cmd.Run())
	return timedCommands / time.Since(began).Seconds()
}

// node is serve on the embedded broker, and one agent.
type node struct {
	// allot returns a command of allot's on that broker.
	allot func(name string, args ...string) *exec.Cmd
	agent int
	stop  func()
}

func (s *session) startNode(slots int) node {
	address, on := fmt.Sprint("127.0.0.1:", natsPort), connect.Options{}
	_, stopServe := s.serve(&on, []string{"--listen", address, "--data", filepath.Join(s.scratch, rand.Text())})
	allot := func(name string, args ...string) *exec.Cmd {
		cmd := s.command(s.build(s.present, "cmd/allot"), append([]string{name, "--nats", "nats://" + address, "--topic-prefix", on.TopicPrefix}, args...)...)
		cmd.Stderr = nil
		return cmd
	}
	agent := allot("agent", "--capacity", fmt.Sprintf("vcores=%d,memory_mb=%d", slots, slots<<10))
	stopAgent := start(agent)
	must(allot("submit", "--wait", "-n", strconv.Itoa(commandSlots), "--", "/bin/true").Run())
	return node{allot, agent.Process.Pid, func() { stopAgent(); stopServe() }}
}

func (s *session) allotRate() float64 {
	n := s.startNode(commandSlots)
	defer n.stop()
	return rateOfRunning(n.allot("submit", "--wait", "-n", strconv.Itoa(timedCommands), "--", "/bin/true"))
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
