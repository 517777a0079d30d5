//go:build soak && linux

package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/blackbox"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

//nolint:gochecknoglobals // a test's flags must exist before it starts
var (
	soakLength = flag.Duration("soak", 5*time.Second, "how long the soak submits jobs")
	judgeFrom  = flag.Duration("judge-from", 45*time.Minute, "the least length of a soak whose use of memory, descriptors and disk must level off")
	keep       = flag.String("keep", "3m", "the soak's retention of records and history, and its dedupe_window")
)

const (
	// At this rate an agent's folder of output is full after 14 minutes. No flag makes that sooner.
	soakJobEvery = 100 * time.Millisecond
	soakAgents   = 2
	// Each container prints its name and 20 lines. In every tenth job one fails, and is retried.
	soakScript = `echo "hello from $ALLOT_CONTAINER_ID"; i=0; while [ $((i += 1)) -le 20 ]; do echo "line $i"; done
case $ALLOT_CONTAINER_ID in *0/run/0.0) exit 1;; esac
exec sleep 0.5`
)

// soak is one serve on its embedded broker, with real agents.
type soak struct {
	t             *testing.T
	ctx           context.Context
	binary        string
	nats, http    string
	servers       []*server
	meters        []*meter
	sent, settled atomic.Int64
}

func TestSoak(t *testing.T) {
	s := &soak{t: t, binary: blackbox.BuildAllot(t), nats: "nats://" + freeAddress(t), http: freeAddress(t)}
	ctx, fail := beginRun(t, *soakLength+3*time.Minute)
	s.ctx = ctx
	s.start(fail)

	results, err := consumers.Dial(ctx, connect.Options{NATS: s.nats}, consumers.Subscription{Topics: []schemas.Topic{schemas.TopicResults}})
	must.OK(t, err)
	defer results.Close()
	go func() { fail(s.follow(results)) }()
	submitting, stop := context.WithTimeout(ctx, *soakLength)
	defer stop()
	submitted := make(chan error, 1)
	go func() { submitted <- s.submit(submitting) }()
	s.watch(submitting)
	must.OK(t, <-submitted)

	s.await("the last jobs", func() bool { return s.settled.Load() == s.sent.Load() })
	s.checkLastJob()
	t.Logf("%d jobs of %d containers succeeded in %v", s.sent.Load(), soakAgents, *soakLength)
	for _, m := range s.meters {
		for _, verdict := range m.verdicts() {
			t.Log(verdict)
			if verdict.grows() && *soakLength >= *judgeFrom {
				t.Errorf("the %s of %s does not level off", verdict.measure.name, m.name)
			}
		}
	}
	for _, server := range slices.Backward(s.servers) {
		state := server.end(syscall.SIGTERM)
		if !state.Success() {
			t.Errorf("%s stopped with %v", server, state)
		}
	}
}

func (s *soak) start(halted func(error)) {
	data := s.t.TempDir()
	allot := launch(s.t, halted, s.binary, "serve", "--http", s.http, "--listen", strings.TrimPrefix(s.nats, "nats://"), "--data", data,
		"--retention", *keep, "--history-retention", *keep, "--config", configFile(s.t, "dedupe_window: "+*keep))
	allot.awaitLead(s.ctx, s.t)
	s.await("history to open", func() bool {
		_, err := blackbox.Get(s.ctx, "http://"+s.http+"/api/v1/history/apps")
		return err == nil
	})
	s.servers, s.meters = []*server{allot}, []*meter{{name: "serve", pid: allot.cmd.Process.Pid, folder: data}}
	for i := range soakAgents {
		node := fmt.Sprint("agent", i)
		state := filepath.Join(s.t.TempDir(), node)
		agent := launch(s.t, halted, s.binary, "agent", "--nats", s.nats, "--node", node, "--state", state, "--capacity", "vcores=64", "--heartbeat", "2s")
		s.servers = append(s.servers, agent)
		s.meters = append(s.meters, &meter{name: node, pid: agent.cmd.Process.Pid, folder: state},
			&meter{name: node + "'s supervisor", pid: agent.cmd.Process.Pid, ofChildren: true})
	}
}

// submit sends jobs at a steady rate until ctx ends.
func (s *soak) submit(ctx context.Context) error {
	producer, err := producers.Dial(s.ctx, connect.Options{NATS: s.nats})
	if err != nil {
		return err
	}
	defer producer.Close()
	payload, err := json.Marshal(map[string]any{"command": []string{"sh", "-c", soakScript}})
	if err != nil {
		return err
	}
	ticker := time.NewTicker(soakJobEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
		n := s.sent.Add(1)
		err := producer.Send(s.ctx, &schemas.Request{
			App: fmt.Sprint("job", n), ID: "run", User: fmt.Sprint("user", n%5), Queue: fmt.Sprint("q", n%3),
			Count: soakAgents, Retries: 1, Resources: schemas.Resources{schemas.VCores: 1}, Payload: payload,
		})
		if err != nil {
			return err
		}
	}
}

// follow counts the jobs that succeed, and returns at the first that does not.
func (s *soak) follow(results *consumers.Consumer) error {
	for {
		records, err := results.Poll(s.ctx)
		if err != nil {
			return err
		}
		for _, record := range records {
			switch d := record.Decision.(type) {
			case *schemas.Reject:
				return fmt.Errorf("a job was rejected: %+v", d)
			case *schemas.Done:
				if d.Succeeded != soakAgents {
					return fmt.Errorf("a job did not succeed: %+v", d)
				}
				s.settled.Add(1)
			}
		}
	}
}

// watch takes 360 samples or fewer, and prints every sixth. It also asks what a dashboard would.
func (s *soak) watch(ctx context.Context) {
	began := time.Now()
	for i := 0; ; i++ {
		retry.Pause(ctx, max(time.Second, *soakLength/360))
		if ctx.Err() != nil {
			return
		}
		for _, path := range []string{"/metrics", "/api/v1/history/apps", "/api/v1/history/usage"} {
			_, err := blackbox.Get(s.ctx, "http://"+s.http+path)
			must.OK(s.t, err)
		}
		line := fmt.Sprintf("%7v %6d jobs", time.Since(began).Round(time.Second), s.settled.Load())
		for _, m := range s.meters {
			must.OK(s.t, m.sample())
			line += " | " + m.String()
		}
		if i%6 == 0 {
			s.t.Log(line)
		}
	}
}

func (s *soak) await(what string, done func() bool) {
	for !done() {
		if s.ctx.Err() != nil {
			s.t.Fatalf("waiting for %s: %v", what, context.Cause(s.ctx))
		}
		retry.Pause(s.ctx, 100*time.Millisecond)
	}
}

// checkLastJob shows that history and output kept working to the end.
func (s *soak) checkLastJob() {
	app := fmt.Sprint("job", s.sent.Load())
	s.await("history", func() bool {
		answer, err := blackbox.Get(s.ctx, "http://"+s.http+"/api/v1/history/app?name="+app)
		return err == nil && strings.Contains(answer, `"state":"succeeded"`)
	})
	s.await("output", func() bool {
		printed, err := exec.CommandContext(s.ctx, s.binary, "logs", "--nats", s.nats, app).Output()
		return err == nil && strings.Contains(string(printed), "hello from "+app+"/run/1.0")
	})
}
