package main

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"example.com/allot/internal/testkit/brokertest"
)

const (
	servedHeartbeat = `{"type":"heartbeat","node":"n1","capacity":{"vcores":1}}`
	servedRequest   = `{"type":"request","app":"a","id":"r","user":"ana","queue":"etl","count":2,"resources":{"vcores":1}}`
)

func TestServeSendAndTailOnTheEmbeddedBroker(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	config := filepath.Join(dir, "allot.yaml")
	writeFile(t, config, "root: {queues: {etl: {}}}\n")
	start := func() (server *background, page, url string) {
		server = inBackground(t, nil, "serve", "--config", config, "--data", filepath.Join(dir, "data"), "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
		page, url = server.await(`url=(http\S+)`), server.await(`url=(nats\S+)`)
		server.await("recovered")
		return server, page, url
	}
	server, page, url := start()
	tail := inBackground(t, nil, "tail", "--nats", url)
	toEnd(t, "\uFEFF"+servedHeartbeat+"\r\n\r\n{oops\r\n"+servedRequest, 1, `(?s)line 3: .*sent: 2; invalid lines skipped: 1`, "send", "--nats", url)
	tail.await(`"type":"allocate".*"a/r/0.0"`)
	fetchPage(t, page+"/readyz")
	if metrics := fetchPage(t, page+"/metrics"); !strings.Contains(metrics, `queue="root.etl"`) {
		t.Errorf("the queue is not in /metrics:\n%s", metrics)
	}
	writeFile(t, config, "root: {queues: {etl: {}, adhoc: {}}}\n")
	tail.await(`"type":"configured"`)
	tail.stop()
	server.stop()

	server, _, url = start()
	tail = inBackground(t, nil, "tail", "allot.decisions", "--nats", url)
	typed, keyboard := io.Pipe()
	defer keyboard.Close()
	inBackground(t, typed, "send", "-", "--nats", url)
	if _, err := io.WriteString(keyboard, `{"type":"outcome","container":"a/r/0.0","status":"succeeded"}`+"\n"); err != nil {
		t.Fatal(err)
	}
	tail.await(`"type":"allocate".*"a/r/1.0"`) // although the input is still open
	all := toEnd(t, "", 0, "^$", "tail", "--no-follow", "--nats", url)
	if strings.Count(all, `"configured"`) != 2 || strings.Count(all, `"allocate"`) != 2 {
		t.Errorf("got:\n%s", all)
	}
	tail.stop()
	server.stop()
}

func TestServeSendAndTailOnKafka(t *testing.T) {
	t.Parallel()
	address := brokertest.FakeKafka(t)
	onKafka := func(args ...string) []string { return append(args, "--kafka", address, "--topic-prefix", "cell2") }
	toEnd(t, servedHeartbeat, 1, "`allot serve` creates the topics", onKafka("send")...)
	server := inBackground(t, nil, onKafka("serve", "--http=", "--partitions=2", "--shards=3")...)
	server.await("recovered")
	toEnd(t, servedHeartbeat+"\n"+servedRequest+"\n", 0, "events sent: 2", onKafka("send")...)
	inBackground(t, nil, onKafka("tail")...).await(`"type":"allocate"`)
	server.stop()
	if got := toEnd(t, "", 0, "^$", onKafka("tail", "heartbeats", "--no-follow")...); got != servedHeartbeat+"\n" {
		t.Errorf("got %q", got)
	}
}

func TestASourceSpeaksOnlyForItsOwnUsers(t *testing.T) {
	t.Parallel()
	url := brokertest.NATS(t)
	config := fileWith(t, "root: {queues: {etl: {}}}\nsources: {team: {queues: [etl], users: [ana]}}\n")
	inBackground(t, nil, "serve", "--http=", "--nats", url, "--config", config).await("reading a source's topic")
	forged := `{"type":"request","app":"b","id":"r","user":"bo","queue":"etl","resources":{"vcores":1}}`
	toEnd(t, servedRequest+"\n"+forged, 0, "sent: 2", "send", "--source", "team", "--nats", url)
	results := inBackground(t, nil, "tail", "results", "--nats", url)
	results.await(`"type":"accept".*"app":"a"`)
	results.await(`"type":"reject".*"app":"b".*"forbidden"`)
	if got := toEnd(t, "", 0, "^$", "tail", "requests.team", "--no-follow", "--nats", url); strings.Count(got, `"request"`) != 2 {
		t.Errorf("the source's topic holds %q", got)
	}
	toEnd(t, servedRequest, 1, "allot.requests.other", "send", "--source", "other", "--nats", url)
}

func TestServeSendAndTailRefuseMistakes(t *testing.T) {
	t.Parallel()
	broken := filepath.Join(t.TempDir(), "broken.yaml")
	writeFile(t, broken, "root:\n  polcy: drf\n")
	toEnd(t, "", 1, "broken.yaml: line 2", "serve", "--config", broken)
	toEnd(t, "", 1, "no such file", "send", broken+".missing")
	toEnd(t, "", 2, "--shards", "serve", "--shards", "0")
	toEnd(t, "", 2, "--partitions", "serve", "--partitions", "0")
	onItsOwn := []string{"serve", "--http=", "--listen", "127.0.0.1:0", "--data", t.TempDir()}
	toEnd(t, "", 2, "--retention must be", append(onItsOwn, "--retention", "0s")...)
	toEnd(t, "", 2, "with its unit", append(onItsOwn, "--retention", "7")...)
	toEnd(t, "", 2, "--max-data must be at least 32Mi", append(onItsOwn, "--max-data", "1Mi")...)
	toEnd(t, "", 2, "--retention is for the embedded broker", "serve", "--http=", "--nats", brokertest.NATS(t), "--retention", "1d")
	toEnd(t, "", 2, "--kafka is empty", "serve", "--kafka", "")
	toEnd(t, "", 2, "kafka nats", "send", "--kafka", "a:1", "--nats", "b")
	toEnd(t, "", 2, "cannot tail \"journal\"", "tail", "journal")
}
