package embedded

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/must"
)

// limitFiles makes every write of this process beyond a size fail, as on a full disk, until lift is called.
func limitFiles(t *testing.T, size uint64) (lift func()) {
	var before syscall.Rlimit
	must.OK(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	must.OK(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: before.Max}))
	lift = func() { must.OK(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before)) }
	t.Cleanup(lift)
	return lift
}

func await(ctx context.Context, t *testing.T, what string, done func() bool) {
	t.Helper()
	for !done() {
		if retry.Pause(ctx, 10*time.Millisecond); ctx.Err() != nil {
			t.Fatalf("%s did not come", what)
		}
	}
}

// readUntil returns each record that it can read, by offset, until stop says so.
func readUntil(ctx context.Context, log broker.Log, p broker.Partition, stop func(next int64) bool) map[int64][]byte {
	seen := map[int64][]byte{}
	for at := (broker.Position{Partition: p}); !stop(at.Offset) && ctx.Err() == nil; {
		batches, err := log.Fetch(ctx, []broker.Position{at}, broker.FetchLimits{MaxBytes: 1 << 20})
		if err == nil {
			at.Offset = batches[0].Next
			for _, record := range batches[0].Records {
				seen[record.Offset] = record.Value
			}
		}
	}
	return seen
}

// The server logs the name of a user that it refuses, so anyone who can connect chooses some of its words.
func TestARefusedLoginIsNotTakenForAFailedWrite(t *testing.T) {
	server, err := Start(Options{
		Dir: t.TempDir(), Listen: "127.0.0.1:0", Credentials: broker.Credentials{User: "ana", Password: "p"}, Logger: slog.New(slog.DiscardHandler),
	})
	must.OK(t, err)
	defer server.Close()
	server.stopWatching()
	server.watching.Wait()
	stranger := broker.Credentials{User: "Critical write error: none", Password: "wrong"}
	if log, err := nats.Dial(t.Context(), nats.Options{URL: server.URL(), Credentials: stranger}); err == nil {
		log.Close()
		t.Fatal("the stranger got in")
	}
	before := server.nats.Load()
	must.OK(t, server.checkDisk())
	if server.nats.Load() != before {
		t.Error("the server was restarted")
	}
}

func TestAFailedWriteLosesNothingThatWasAcknowledgedOrRead(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	options := Options{Dir: t.TempDir(), Listen: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)}
	server, err := Start(options)
	must.OK(t, err)
	defer server.Close()
	log, err := nats.Dial(ctx, nats.Options{URL: server.URL()})
	must.OK(t, err)
	defer log.Close()
	p := broker.Partition{Topic: "events"}
	must.OK(t, log.EnsureTopics(ctx, broker.Topic{Name: p.Topic, Partitions: 1}))

	acknowledged, sent := map[int64][]byte{}, 0
	write := func() bool {
		records := make([]broker.Record, 10)
		for i := range records {
			sent++
			records[i].Value = fmt.Appendf(nil, "%10000d", sent)
		}
		first, err := log.Append(ctx, p, records)
		for i := 0; err == nil && i < len(records); i++ {
			acknowledged[first+int64(i)] = records[i].Value
		}
		return err == nil
	}
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	read := make(chan map[int64][]byte, 1)
	go func() { read <- readUntil(reading, log, p, func(int64) bool { return false }) }()

	lift := limitFiles(t, reserveBytes/2)
	await(ctx, t, "a failed write", func() bool { return !write() })
	await(ctx, t, "bad health", func() bool { return server.Health() != nil })
	if got := server.Health().Error(); !strings.Contains(got, "disk of the data folder "+options.Dir) || !strings.Contains(got, "file too large") {
		t.Errorf("the health is %q", got)
	}
	wantRefused(t, Options{Dir: t.TempDir(), Listen: "127.0.0.1:0"}, "full or cannot be written")
	lift()
	await(ctx, t, "good health", func() bool { return server.Health() == nil })
	await(ctx, t, "a write", write)
	stopReading()

	held, err := log.Offsets(ctx, p.Topic)
	must.OK(t, err)
	stored := readUntil(ctx, log, p, func(next int64) bool { return next >= held[0].End })
	for name, records := range map[string]map[int64][]byte{"acknowledged": acknowledged, "read": <-read} {
		for offset, value := range records {
			if !bytes.Equal(stored[offset], value) {
				t.Errorf("offset %d was %s as %s, and is now %s", offset, name, bytes.TrimSpace(value), bytes.TrimSpace(stored[offset]))
			}
		}
	}
}
