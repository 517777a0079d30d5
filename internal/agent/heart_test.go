package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/wholefile"
	"example.com/allot/schemas"
)

func TestHeartbeatsGoOnWhileALaunchHangs(t *testing.T) {
	r := newRig(t)
	must(writeJSON(r.state.bookmarkPath(), bookmark{Node: "n1", Prefix: "allot", Time: 1000, Seq: 1}))
	// A launch opens this file, and that waits for as long as the pipe has no reader.
	pipe := wholefile.Draft(r.record(allocate(1, "slow")).path(outcomeFile))
	must(syscall.Mkfifo(pipe, 0o600))
	must(os.Link(pipe, pipe+".kept"))
	finish := r.start()
	r.await(schemas.TopicHeartbeats, `"ready","running":\["slow"\]`)
	for len(r.written(schemas.TopicHeartbeats)) < 10 {
		continue
	}
	must(os.Remove(pipe))
	reader := checked(os.OpenFile(pipe+".kept", os.O_RDONLY|syscall.O_NONBLOCK, 0))
	defer reader.Close()
	finish("last slow")
}

func TestAHeartbeatThatIsTooLargeGoesWithoutItsList(t *testing.T) {
	r := newRig(t)
	h := newHeart(Options{Link: r.link, Node: schemas.Heartbeat{Node: "n1"}}, slog.New(slog.DiscardHandler))
	var containers []*container
	for i := range 2500 {
		containers = append(containers, &container{decision: allocate(1, fmt.Sprintf("%0520d", i))})
		h.list(containers[i])
	}
	must(h.beat(r.ctx, schemas.NodeReady))
	for _, c := range containers[1000:] {
		h.unlist(c)
	}
	must(h.beat(r.ctx, schemas.NodeReady))
	sent := r.written(schemas.TopicHeartbeats)
	if len(sent) != 2 || strings.Contains(sent[0], "running") || strings.Count(sent[1], `"0000`) != 1000 {
		t.Errorf("got %.200q, want one with no list and one that lists 1,000", sent)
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
	r.recordSuccess(allocate(1, "ended"))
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
	err := Run(r.ctx, Options{Link: r.link, Node: schemas.Heartbeat{Node: "n1"}, Interval: maxLag, Folder: r.state.folder})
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
	must(r.link.Log.(broker.Deleter).DeleteTopics(r.ctx, "allot.decisions", "allot.heartbeats"))
	for failures := uint64(0); failures < 3 && r.ctx.Err() == nil; failures, _ = r.link.Retries.State() {
		r.written(schemas.TopicOutcomes)
	}
	r.createTopics()
	r.publish(allocate(2, "after"), allocate(3, "later"))
	r.await(schemas.TopicHeartbeats, `"ready"`)
	finish("after before last later")
}
