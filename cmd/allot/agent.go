package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"example.com/allot/internal/agent"
	"example.com/allot/internal/agent/supervisor"
	"example.com/allot/internal/cli/display"
	"example.com/allot/schemas"
)

const (
	superviseCommand = "supervise"
	minHeartbeat     = 100 * time.Millisecond
)

func newAgentCommand() *cobra.Command {
	var options agent.Options
	var capacity map[string]int64
	var devices []string
	cmd := &cobra.Command{
		Use:   "agent [flags] [-- HANDLER [ARG...]]",
		Short: "Run the containers that are placed on this machine",
		Long: `Offer this machine to allot as a node, and run the command of each container that is placed on it.
Whoever may submit a request can then run anything as this user.

With a HANDLER, that is run instead, and gets the allocate decision on standard input.
Either gets the decision's main fields in ALLOT_CONTAINER_* variables. Exit status 0 is success.

A first SIGTERM or Ctrl-C waits for the containers, a second stops them, and a third exits
at once. Containers outlive an agent that is killed, and the next one takes them over.`,
		Example: `  allot agent
  allot agent --node gpu-7 --capacity gpu=4,vcores=30 --labels model=T4 --enforce
  allot agent --kafka kafka1:9092 --nats nats://nats1:4222 -- ./run-task`,
		Args: func(cmd *cobra.Command, args []string) error {
			// A bare -- may come from an empty variable. To run any command in place of the handler that was meant would be unsafe.
			if (len(args) > 0) != (cmd.ArgsLenAtDash() == 0) {
				return errors.New("give the handler after --, as in: allot agent -- ./run-task")
			}
			return nil
		},
	}
	brokers, flags := addBridgedBrokerFlags(cmd), cmd.Flags()
	flags.StringVar(&options.Node.Node, "node", "", "the node's `NAME` (default the host's)")
	flags.StringToInt64Var(&capacity, "capacity", nil, "offer these amounts, as `RESOURCE=N,...`, beside or in place of the machine's memory_mb and vcores")
	flags.StringVar(&options.Node.Address, "address", "", "the `HOST` at which other nodes reach this one, for gangs (default the node's name)")
	flags.StringArrayVar(&devices, "devices", nil, "hand out these devices, as `RESOURCE=NAME,...`, like gpu=0,1 or gpu=0-3; gpu=4 is one GPU, named 4 (default the GPUs in CUDA_VISIBLE_DEVICES, or those of --capacity, numbered from 0)")
	flags.StringVar(&options.Node.Rack, "rack", "", "the node's `RACK`")
	flags.StringVar(&options.Node.Partition, "partition", "", "the node's `PARTITION`")
	flags.StringToStringVar(&options.Node.Labels, "labels", nil, "the node's labels, as `KEY=VALUE,...`")
	flags.DurationVar(&options.Interval, "heartbeat", 5*time.Second, "`TIME` between heartbeats; keep it well below the configuration's silent_after")
	flags.StringVar(&options.Folder, "state", "", "`DIR` on a local disk that remembers the containers (default one for the node in ~/.local/state/allot)")
	flags.BoolVar(&options.Enforce, "enforce", false, "kill a container whose processes use more than its memory_mb; only on Linux")
	flags.SetInterspersed(false) // so that a forgotten -- is named, and not the handler's own flags
	cmd.RunE = func(cmd *cobra.Command, handler []string) (err error) {
		if err := refuseEmpty(cmd, "node", "state"); err != nil {
			return err
		}
		if options.Interval < minHeartbeat {
			return usagef("--heartbeat must be at least %v", minHeartbeat)
		}
		if options.Enforce && runtime.GOOS != "linux" {
			return usagef("--enforce works only on Linux")
		}
		if len(handler) > 0 {
			if _, err := exec.LookPath(handler[0]); err != nil {
				return usagef("the handler cannot be run: %w", err)
			}
		}
		if err := completeNode(&options.Node, capacity, devices); err != nil {
			return err
		}
		if err := confineToGPUs(&options.Node); err != nil {
			return err
		}
		if _, named := capacity["memory"]; named {
			_ = display.Linef(cmd.ErrOrStderr(), "Warning: memory is a resource of your own. What submit --memory asks for is memory_mb.")
		}
		options.Handler = handler
		return runAgent(cmd, brokers, options)
	}
	return cmd
}

// completeNode takes from the machine what the flags left out, and checks the node as allot will.
func completeNode(node *schemas.Heartbeat, capacity map[string]int64, devices []string) (err error) {
	if node.Node == "" {
		if node.Node, err = os.Hostname(); err != nil {
			return fmt.Errorf("give --node, since the host has no name: %w", err)
		}
	}
	if node.Capacity, err = agent.Capacity(); err != nil {
		return err
	}
	maps.Copy(node.Capacity, capacity)
	if err := nameDevices(node, devices); err != nil {
		return err
	}
	return checkEvent(node)
}

func runAgent(cmd *cobra.Command, brokers *brokerFlags, options agent.Options) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	options.Supervisor = []string{self, superviseCommand}
	if options.Broker, err = brokers.options(cmd); err != nil {
		return err
	}
	options.Broker.ClientID = "allot-agent-" + options.Node.Node
	if options.Folder == "" {
		if options.Folder, err = agent.DefaultFolder(options.Broker.TopicPrefix, options.Node.Node); err != nil {
			return usagef("give --state: %w", err)
		}
	}
	if options.Link, err = brokers.dialWith(cmd, options.Broker); err != nil {
		return err
	}
	defer options.Link.Log.Close()
	// The agent waits in a thread for each supervisor of the first release, and Go ends a process that has 10,000.
	debug.SetMaxThreads(math.MaxInt32)
	if os.Getpid() == 1 {
		go reapForever()
	}
	finished := make(chan struct{})
	defer close(finished)
	options.Abort = secondSignal(finished)
	if err := agent.Run(cmd.Context(), options); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// secondSignal returns a channel that the second signal closes. The third has its usual effect.
func secondSignal(finished <-chan struct{}) <-chan struct{} {
	signals, second := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer close(second)
		defer signal.Stop(signals)
		for range 2 {
			select {
			case <-signals:
			case <-finished:
			}
		}
	}()
	return second
}

// newSuperviseCommand is the process that the agent starts to run its containers.
func newSuperviseCommand() *cobra.Command {
	return &cobra.Command{
		Use: superviseCommand + " FOLDER [HANDLER [ARG...]]", Hidden: true, DisableFlagParsing: true, Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return supervisor.Run(args[0], args[1:]) },
	}
}

// sharesItsMachine reports whether a command line runs beside containers, whose memory and cores it must leave to them.
func sharesItsMachine(args []string) bool {
	return len(args) > 0 && (args[0] == "agent" || args[0] == superviseCommand)
}
