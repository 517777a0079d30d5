//go:build kafka

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/allot/internal/testkit/blackbox"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
)

// outsider knows allot only as a binary, and its topics only through kcat.
type outsider struct {
	*testing.T
	ctx                    context.Context
	binary, broker, prefix string
}

func (o outsider) kcat(stdin, topic string, args ...string) string {
	o.Helper()
	cmd := exec.CommandContext(o.ctx, "kcat", append([]string{"-q", "-b", o.broker, "-t", o.prefix + "." + topic}, args...)...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		o.Fatalf("kcat on %s: %v: %s", topic, err, &stderr)
	}
	return string(out)
}

// produce writes lines of key|value.
func (o outsider) produce(topic string, lines ...string) {
	o.Helper()
	o.kcat(strings.Join(lines, "\n")+"\n", topic, "-P", "-K|", "-z", "lz4", "-X", "partitioner=murmur2_random")
}

type kcatRecord struct {
	partition, key, value      string
	Seq                        int
	Type, Container, Node, App string
}

func (o outsider) consume(topic string) (records []kcatRecord) {
	o.Helper()
	for line := range strings.Lines(o.kcat("", topic, "-C", "-e", "-X", "fetch.wait.max.ms=20", "-f", `%p|%k|%s\n`)) {
		fields := strings.SplitN(line, "|", 3)
		record := kcatRecord{partition: fields[0], key: fields[1], value: fields[2]}
		must.OK(o, json.Unmarshal([]byte(record.value), &record))
		records = append(records, record)
	}
	return records
}

// serve returns once the process has recovered.
func (o outsider) serve() *exec.Cmd {
	o.Helper()
	cmd := exec.CommandContext(o.ctx, o.binary, "serve", "--kafka", o.broker, "--topic-prefix", o.prefix, "--http", "127.0.0.1:0")
	stderr, err := cmd.StderrPipe()
	must.OK(o, err)
	must.OK(o, cmd.Start())
	o.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	var log []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if log = append(log, lines.Text()); strings.Contains(lines.Text(), "recovered") {
			return cmd
		}
	}
	o.Fatalf("serve ended:\n%s", strings.Join(log, "\n"))
	return nil
}

func TestTheBinaryOnApacheKafkaThroughKills(t *testing.T) {
	const nodes, slots, apps, tasks = 10, 50, 40, 50
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	o := outsider{t, ctx, blackbox.BuildAllot(t), brokertest.RealKafka(t), brokertest.Prefix()}

	server := o.serve()
	var heartbeats []string
	for i := range nodes {
		heartbeats = append(heartbeats, fmt.Sprintf(`n%d|{"type":"heartbeat","node":"n%[1]d","capacity":{"vcores":%d}}`, i, slots))
	}
	requests := []string{`bad|{"type":"requets"}`}
	for i := range apps {
		requests = append(requests, fmt.Sprintf(`app%d|{"type":"request","app":"app%[1]d","id":"r","user":"ana","queue":"q%d","count":%d,"resources":{"vcores":1}}`, i, i%4, tasks))
	}
	o.produce("requests", requests...)
	for answered := map[string]bool{}; len(answered) < apps*tasks; {
		o.produce("heartbeats", heartbeats...)
		var outcomes []string
		for _, d := range o.consume("decisions") {
			if d.Type == "allocate" && !answered[d.Container] {
				answered[d.Container] = true
				outcomes = append(outcomes, fmt.Sprintf(`%s|{"type":"outcome","container":%q,"status":"succeeded"}`, d.Node, d.Container))
			}
		}
		if len(outcomes) > 0 {
			o.produce("outcomes", outcomes...)
			must.OK(o, server.Process.Kill()) // while it is at work on them
			server = o.serve()
		}
	}
	for done := map[string]bool{}; len(done) < apps; {
		for _, d := range o.consume("results") {
			if d.Type == "done" {
				done[d.App] = true
			}
		}
	}
	must.OK(o, server.Process.Signal(syscall.SIGTERM))
	must.OK(o, server.Wait())

	counts := o.checkOutput()
	if counts["allocate"] != apps*tasks || counts["end"] != apps*tasks || counts["accept"] != apps || counts["done"] != apps || counts["lost"] != 0 {
		t.Errorf("the decisions are %v", counts)
	}
	if rejects := o.consume("rejects"); len(rejects) == 0 || !strings.Contains(rejects[0].value, "requets") {
		t.Errorf("the rejects are %v", rejects)
	}
	if rollups := o.consume("metrics"); len(rollups) == 0 || rollups[0].Type != "rollup" {
		t.Errorf("the rollups are %v", rollups)
	}
}

// checkOutput checks keys, partitions and seq, and counts the distinct decisions by type.
func (o outsider) checkOutput() map[string]int {
	partitionOf := map[string]string{} // as kcat chose it
	for _, input := range append(o.consume("heartbeats"), o.consume("requests")...) {
		partitionOf[input.key] = input.partition
	}
	counts, bySeq := map[string]int{}, map[int]string{}
	for _, topic := range []string{"decisions", "results"} {
		highest := map[string]int{}
		for _, d := range o.consume(topic) {
			if key := map[string]string{"decisions": d.Node, "results": d.App}[topic]; d.key != key || d.partition != partitionOf[key] {
				o.Fatalf("key %q in partition %s, want %q in %s: %s", d.key, d.partition, key, partitionOf[key], d.value)
			}
			if d.Seq > highest[d.partition] {
				highest[d.partition], bySeq[d.Seq] = d.Seq, d.value
				counts[d.Type]++
			} else if bySeq[d.Seq] != d.value {
				o.Fatalf("not a repeat:\n%s%s", bySeq[d.Seq], d.value)
			}
		}
	}
	total := 0
	for _, count := range counts {
		total += count
	}
	for seq := 1; seq <= total; seq++ {
		if bySeq[seq] == "" {
			o.Fatalf("seq %d of %d is missing", seq, total)
		}
	}
	return counts
}
