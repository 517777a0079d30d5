package brokertest

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/embedded"
	"example.com/allot/internal/broker/nats"
	"example.com/allot/internal/testkit/must"
)

func natsFixture(t *testing.T) (fixture, jetstream.JetStream) {
	return fixtureAt(t, NATS(t))
}

func TestNATSRetention(t *testing.T) {
	f, js := natsFixture(t)
	must.OK(t, f.log.EnsureTopics(t.Context(),
		broker.Topic{Name: "allot.requests", Partitions: 1}, broker.Topic{Name: "allot.journal", Partitions: 1, Journal: true}))
	for name, want := range map[string]time.Duration{"allot_requests": 7 * 24 * time.Hour, "allot_journal": 0} {
		stream, err := js.Stream(t.Context(), name)
		must.OK(t, err)
		equal(t, stream.CachedInfo().Config.MaxAge, want)
	}
}

func TestNATSRecordsNeverLandWithoutThoseBefore(t *testing.T) {
	f, js := natsFixture(t)
	p := f.create(1)
	stream, err := js.Stream(t.Context(), strings.ReplaceAll(p.Topic, ".", "_"))
	must.OK(t, err)
	config := stream.CachedInfo().Config
	config.MaxMsgSize = 1000
	_, err = js.UpdateStream(t.Context(), config)
	must.OK(t, err)

	// Many records go as a batch, and a few as a chain.
	_, err = f.log.Append(t.Context(), p, slices.Repeat(records("a", strings.Repeat("x", 2000), "c"), 10))
	is(t, err, broker.ErrTooLarge)
	f.wantRanges(p.Topic, broker.Range{})
	_, err = f.log.Append(t.Context(), p, records("a", strings.Repeat("x", 2000), "c"))
	is(t, err, broker.ErrTooLarge)
	f.wantRanges(p.Topic, broker.Range{End: 1})
}

func TestNATSPublishersHeadersAreNotTheServers(t *testing.T) {
	f, js := natsFixture(t)
	p := f.create(1)
	for _, header := range []natsgo.Header{
		{"Nats-Sequence": {"77"}, "Nats-Last-Sequence": {"76"}, "Nats-Time-Stamp": {"noon"}, "Nats-Stream": {""}},
		{"Status": {"503"}},
		{"Allot-Key": {"%zz"}},
	} {
		_, err := js.PublishMsg(t.Context(), &natsgo.Msg{Subject: p.Topic, Header: header})
		must.OK(t, err)
	}
	got := f.readAll(p, 0)
	equal(t, len(got), 3)
	equal(t, got[0].Offset, 0)
}

func TestNATSMalformedHeadersDoNotBlockATopic(t *testing.T) {
	f, js := natsFixture(t)
	p := f.create(1)
	f.append(p, "a")
	conn, err := net.Dial("tcp", js.Conn().ConnectedAddr())
	must.OK(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "CONNECT {\"headers\":true}\r\nHPUB %s 8 9\r\noops\r\n\r\nb\r\n", p.Topic)
	must.OK(t, err)
	must.OK(t, f.fetch(forever, 1<<20, at(p, 1))[0].Err)
	f.append(p, "c")
	same(t, values(f.readAll(p, 0)), "a", "b", "c")
}

func TestNATSNamesMissingMessages(t *testing.T) {
	f, js := natsFixture(t)
	p := f.create(1)
	f.append(p, "a", "deleted", "c", "deleted")
	stream, err := js.Stream(t.Context(), strings.ReplaceAll(p.Topic, ".", "_"))
	must.OK(t, err)
	must.OK(t, stream.DeleteMsg(t.Context(), 2))
	must.OK(t, stream.DeleteMsg(t.Context(), 4))
	const why = " were not read: they were deleted, or the broker's file is damaged"
	same(t, values(f.readAll(p, 0)), "a", "offsets 1 to 1"+why, "c", "offsets 3 to 3"+why)
}

func TestNATSGivesUpOnAPasswordThatWasChanged(t *testing.T) {
	options := embedded.Options{Dir: t.TempDir(), Listen: "127.0.0.1:0", Credentials: broker.Credentials{User: "ana", Password: "old"}}
	server, err := embedded.Start(options)
	must.OK(t, err)
	logged, writer := io.Pipe()
	defer logged.Close()
	log, err := nats.Dial(t.Context(), nats.Options{URL: server.URL(), Credentials: options.Credentials, Logger: slog.New(slog.NewTextHandler(writer, nil))})
	must.OK(t, err)
	defer log.Close()
	options.Listen, options.Credentials.Password = strings.TrimPrefix(server.URL(), "nats://"), "new"
	must.OK(t, server.Close())
	server, err = embedded.Start(options)
	must.OK(t, err)
	defer server.Close()

	for lines := bufio.NewScanner(logged); !strings.Contains(lines.Text(), "wrong user or password"); {
		lines.Scan()
	}
	for !broker.Permanent(err) {
		_, err = log.Offsets(t.Context(), "allot.journal")
	}
	is(t, err, broker.ErrRefused)
}

// Without this a worker would stall for the whole timeout after each restart of the broker.
func TestNATSCallEndsWithItsConnection(t *testing.T) {
	server, err := embedded.Start(embedded.Options{Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	must.OK(t, err)
	log := DialNATS(t, server.URL())
	// A subscriber in the stream's place takes the append, and never acknowledges it.
	conn, err := natsgo.Connect(server.URL())
	must.OK(t, err)
	defer conn.Close()
	closed := make(chan error, 1)
	_, err = conn.Subscribe("mute", func(*natsgo.Msg) { closed <- server.Close() })
	must.OK(t, err)
	must.OK(t, conn.Flush())

	_, err = log.Append(t.Context(), broker.Partition{Topic: "mute"}, records("a"))
	is(t, err, natsgo.ErrDisconnected)
	equal(t, broker.Permanent(err), false)
	must.OK(t, <-closed)
}

func TestNATSRestart(t *testing.T) {
	options := embedded.Options{Dir: t.TempDir(), Listen: "127.0.0.1:0"}
	server, err := embedded.Start(options)
	must.OK(t, err)
	url := server.URL()
	options.Listen = strings.TrimPrefix(url, "nats://")
	f := fixture{T: t, log: DialNATS(t, url)}
	p := f.create(1)
	f.append(p, "a", "b")
	must.OK(t, server.Close())

	_, err = nats.Dial(t.Context(), nats.Options{URL: "nats://ana:secret@" + options.Listen})
	if err == nil || !strings.Contains(err.Error(), "cannot reach NATS at "+options.Listen) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v, want an error that names the address and not the password", err)
	}

	server, err = embedded.Start(options)
	must.OK(t, err)
	defer server.Close()
	for back := false; !back; { // the old connection returns by itself
		err := f.fetch(0, 1, at(p, 0))[0].Err
		equal(t, broker.Permanent(err), false)
		back = err == nil
	}
	equal(t, f.append(p, "c"), 2)
	same(t, values(f.readAll(p, 0)), "a", "b", "c")
}

func TestNATSValuesKeepTheirOffsetsWithoutHeaders(t *testing.T) {
	f, js := natsFixture(t)
	p := f.create(1)
	f.append(p, "a", "deleted", "c", "", "e")
	stream, err := js.Stream(t.Context(), strings.ReplaceAll(p.Topic, ".", "_"))
	must.OK(t, err)
	must.OK(t, stream.DeleteMsg(t.Context(), 2))
	for _, from := range []int64{0, 2} {
		batches, err := f.log.Fetch(t.Context(), []broker.Position{at(p, from)}, broker.FetchLimits{MaxBytes: 1 << 20, ValuesOnly: true})
		must.OK(t, err)
		got := batches[0].Records
		same(t, values(got), values(f.readAll(p, from))...)
		equal(t, got[len(got)-1].Offset, 4)
		// Only a read across the hole needs the headers.
		equal(t, got[0].Time.IsZero(), from == 2)
	}
}
