package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
)

func TestServeNamesTheRepairThatLetsItGoOn(t *testing.T) {
	t.Parallel()
	url := brokertest.NATS(t)
	onNATS := func(args ...string) []string { return append(args, "--nats="+url, "--topic-prefix=cell") }
	serve := onNATS("serve", "--http=")
	server := inBackground(t, nil, serve...)
	server.await("leading")
	toEnd(t, servedHeartbeat, 0, "sent: 1", onNATS("send")...)
	inBackground(t, nil, onNATS("tail")...).await(`"type":"node"`)
	server.stop()
	toEnd(t, "", 0, "nothing to repair", onNATS("repair")...)

	must.Value(brokertest.DialNATS(t, url).Append(t.Context(), broker.Partition{Topic: "cell.journal"}, []broker.Record{{Value: []byte("stray")}}))
	stopped := "(?s)the journal is corrupt.*\n  allot " + strings.Join(onNATS("repair"), " ") + "\n"
	toEnd(t, "", 1, stopped, serve...)
	if findings := toEnd(t, "", 0, "Nothing was changed", onNATS("repair", "--dry-run")...); !strings.Contains(findings, "allot did not write the record") {
		t.Errorf("the dry run found %q", findings)
	}
	toEnd(t, "", 1, stopped, serve...)
	toEnd(t, "", 0, "Repaired", onNATS("repair")...)

	server = inBackground(t, nil, serve...)
	toEnd(t, servedRequest, 0, "sent: 1", onNATS("send")...)
	inBackground(t, nil, onNATS("tail")...).await(`"type":"allocate".*"n1"`)
	server.stop()
}

// leadingEmbedded returns serve once it leads, and the flag that reaches its broker.
func leadingEmbedded(t *testing.T, serve []string) (server *background, nats string) {
	server = inBackground(t, nil, serve...)
	nats = "--nats=" + server.await(`running the embedded broker.*url=(\S+)`)
	server.await("msg=leading")
	return server, nats
}

// damagedFolder returns the flags for an embedded broker that has accepted eight requests,
// and then had four bytes changed in the middle of a topic's block.
func damagedFolder(t *testing.T, topic string, at func(block []byte) int) (serve, repair []string) {
	data := t.TempDir()
	serve = []string{"serve", "--http=", "--listen=127.0.0.1:0", "--data=" + data}
	server, nats := leadingEmbedded(t, serve)
	results := inBackground(t, nil, "tail", "results", nats)
	for i := range 8 {
		toEnd(t, strings.Replace(servedRequest, `"r"`, fmt.Sprintf(`"r%d"`, i), 1), 0, "sent: 1", "send", nats)
		results.await(`"accept"`)
	}
	results.cancel()
	server.stop()
	path := must.Value(filepath.Glob(filepath.Join(data, "jetstream/*/streams/allot_"+topic+"/msgs/1.blk")))[0]
	block := must.Value(os.ReadFile(path))
	copy(block[at(block):], "XXXX")
	if err := os.WriteFile(path, block, 0o600); err != nil {
		t.Fatal(err)
	}
	return serve, []string{"repair", "--data=" + data}
}

func TestOneRepairIsEnoughForADamagedBlockOfTheJournal(t *testing.T) {
	t.Parallel()
	serve, repair := damagedFolder(t, "journal", func(block []byte) int { return bytes.Index(block, []byte("r4")) })
	toEnd(t, "", 1, "allot repair", serve...)
	toEnd(t, "", 0, "Repaired", repair...)
	toEnd(t, "", 0, "nothing to repair", repair...)
	server, _ := leadingEmbedded(t, serve)
	server.stop()
}

func TestDamageToRequestsThatWereReadNeedsNoRepair(t *testing.T) {
	t.Parallel()
	// The eight records are of one size, so this is the length of the fifth.
	serve, repair := damagedFolder(t, "requests", func(block []byte) int { return len(block) / 2 })
	server, nats := leadingEmbedded(t, serve)
	toEnd(t, servedRequest, 0, "sent: 1", "send", nats)
	inBackground(t, nil, "tail", "results", nats).await(`"accept".*"request":"r"`)
	server.stop()
	toEnd(t, "", 0, "nothing to repair", repair...)
}

func TestTheRepairLineCanBePastedAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	serve := newServeCommand()
	if err := serve.ParseFlags([]string{"--nats=nats://ana:hunter2@127.0.0.1:1", "--shards=2", "--tls-ca=ana's ca.pem"}); err != nil {
		t.Fatal(err)
	}
	if got, want := repairLine(serve, connect.Options{}), `allot repair --nats=nats://SECRET@127.0.0.1:1 --tls-ca='ana'\''s ca.pem'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
