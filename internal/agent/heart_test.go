package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func TestHeartbeatsGoOnWhileALaunchHangs(t *testing.T) {
	r := newRig(t)
	// This supervisor reads no order until the pipe has a writer, and the orders are more than its socket holds.
	pipe := filepath.Join(t.TempDir(), "pipe")
	must.Do(syscall.Mkfifo(pipe, 0o600))
	r.supervisor = slices.Concat([]string{"sh", "-c", `cat "$0"; exec "$@"`, pipe}, r.supervisor)
	var entries []entry
	for seq := range uint64(40) {
		d := allocate(seq, "slow")
		d.Payload = fmt.Appendf(nil, `"%016000d"`, 0)
		entries = append(entries, accepted(d))
	}
	r.writeLog(after(40), entries...)
	finish := r.start()
	r.await(schemas.TopicHeartbeats, `"ready","running":\["slow"`)
	for len(r.written(schemas.TopicHeartbeats)) < 10 {
		continue
	}
	must.Do(os.WriteFile(pipe, nil, 0o600))
	finish("last" + strings.Repeat(" slow", 40))
}

func TestAHeartbeatThatIsTooLargeGoesWithoutItsList(t *testing.T) {
	r := newRig(t)
	h := newHeart(Options{Link: r.link, Node: schemas.Heartbeat{Node: "n1"}}, slog.New(slog.DiscardHandler))
	var containers []*container
	for i := range 2500 {
		containers = append(containers, &container{decision: allocate(1, fmt.Sprintf("%0520d", i))})
		h.list(containers[i])
	}
	must.Do(h.beat(r.ctx, schemas.NodeReady))
	must.Do(h.beat(r.ctx, schemas.NodeReady))
	if started := strings.Count(strings.Join(r.written(schemas.TopicOutcomes), ""), `"started"`); started != len(containers) {
		t.Errorf("%d outcomes say started, want one for each of %d containers", started, len(containers))
	}
	for _, c := range containers[1000:] {
		h.unlist(c)
	}
	must.Do(h.beat(r.ctx, schemas.NodeReady))
	sent := r.written(schemas.TopicHeartbeats)
	if len(sent) != 3 || strings.Contains(sent[0], "running") || strings.Count(sent[2], `"0000`) != 1000 {
		t.Errorf("got %.200q, want two with no list and one that lists 1,000", sent)
	}
}

// refusingLog fails the first appends to one topic.
type refusingLog struct {
	broker.Log
	topic string
	err   error
	left  atomic.Int32
}

func (l *refusingLog) Append(ctx context.Context, to broker.Partition, records []broker.Record) (int64, error) {
	if to.Topic == l.topic && l.left.Add(-1) >= 0 {
		return 0, l.err
	}
	return l.Log.Append(ctx, to, records)
}

func (r *rig) refuse(topic schemas.Topic, err error, times int32) *refusingLog {
	log := &refusingLog{Log: r.link.Log, topic: r.link.Name(topic), err: err}
	log.left.Store(times)
	r.link.Log = log
	return log
}

// allot takes the success of a lost container only until it has placed the next attempt.
func TestANodeAsksForWorkOnlyOnceItsOldOutcomesAreSent(t *testing.T) {
	r := newRig(t)
	r.writeLog(after(1), r.succeeded(allocate(1, "ended")))
	r.refuse(schemas.TopicOutcomes, broker.ErrRefused, 7)
	finish := r.start()
	r.await(schemas.TopicHeartbeats, `"ready"`)
	if sent := r.written(schemas.TopicOutcomes); len(sent) != 1 {
		t.Errorf("it was ready after the outcomes %v", sent)
	}
	finish("last")
}

func TestOnlyARefusalOfTheFirstHeartbeatEndsTheAgent(t *testing.T) {
	r := newRig(t)
	log := r.refuse(schemas.TopicHeartbeats, broker.ErrRefused, 1)
	err := Run(r.ctx, Options{Link: r.link, Node: schemas.Heartbeat{Node: "n1"}, Interval: maxLag, Folder: r.state.folder, Supervisor: r.supervisor})
	if !errors.Is(err, broker.ErrRefused) {
		t.Fatalf("got %v", err)
	}
	finish := r.start()
	r.await(schemas.TopicHeartbeats, `"ready"`)
	log.left.Store(3)
	for log.left.Load() >= 0 {
		r.written(schemas.TopicHeartbeats)
	}
	finish("last")
}

func TestTopicsThatAreMadeAnewDoNotEndTheAgent(t *testing.T) {
	r := newRig(t)
	finish := r.start()
	r.await(schemas.TopicHeartbeats, `"ready"`)
	r.publish(allocate(1, "before"))
	r.await(schemas.TopicOutcomes, `"before"`)
	must.Do(r.link.Log.(broker.Deleter).DeleteTopics(r.ctx, "allot.decisions", "allot.heartbeats"))
	for failures := uint64(0); failures < 3 && r.ctx.Err() == nil; failures, _ = r.link.Retries.State() {
		r.written(schemas.TopicOutcomes)
	}
	r.createTopics()
	r.publish(allocate(2, "after"), allocate(3, "later"))
	r.await(schemas.TopicHeartbeats, `"ready"`)
	finish("after before last later")
}
