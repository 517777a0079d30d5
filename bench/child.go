package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"example.com/allot/bench/pipeline"
	"example.com/allot/internal/broker/connect"
)

// childFlag has this program do one job for another copy of itself.
const childFlag = "-child"

type relayJob struct {
	Kafka  []string
	Prefix string
	Count  int
}

func runChild(kind string, job []byte) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	switch kind {
	case "relay":
		var relay relayJob
		must(json.Unmarshal(job, &relay))
		err := pipeline.Relay(ctx, value(connect.Dial(ctx, connect.Options{Kafka: relay.Kafka, TopicPrefix: relay.Prefix})), relay.Count)
		if ctx.Err() == nil {
			return err
		}
	case "nats":
		var options natsserver.Options
		must(json.Unmarshal(job, &options.StoreDir))
		options.Host, options.Port, options.JetStream, options.NoSigs = "127.0.0.1", outsidePort, true, true
		value(natsserver.NewServer(&options)).Start()
		<-ctx.Done()
	}
	return nil
}

func (s *session) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, name, args...)
	cmd.Stderr = os.Stderr
	return cmd
}

func (s *session) child(kind string, job any) *exec.Cmd {
	return s.command(value(os.Executable()), childFlag, kind, string(value(json.Marshal(job))))
}

// start returns a function that ends the process and waits for it.
func start(cmd *exec.Cmd) (stop func()) {
	must(cmd.Start())
	return func() { must(errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())) }
}
