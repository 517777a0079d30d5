package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/testkit/brokertest"
)

const (
	servedHeartbeat = `{"type":"heartbeat","node":"n1","capacity":{"vcores":1}}`
	servedRequest   = `{"type":"request","app":"a","id":"r","user":"ana","queue":"etl","count":2,"resources":{"vcores":1}}`
)

// background is a command that runs until it is stopped.
type background struct {
	t      *testing.T
	lines  chan string // of both its outputs
	cancel context.CancelFunc
	status chan int
}

func inBackground(t *testing.T, stdin io.Reader, args ...string) *background {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	b := &background{t, make(chan string, 1000), cancel, make(chan int, 1)}
	reader, writer := io.Pipe()
	go func() {
		defer close(b.status)
		defer writer.Close()
		b.status <- run(ctx, args, stdin, writer, writer)
	}()
	go func() {
		defer close(b.lines)
		for scanner := bufio.NewScanner(reader); scanner.Scan(); {
			b.lines <- scanner.Text()
		}
	}()
	t.Cleanup(func() {
		cancel()
		<-b.status
	})
	return b
}

// await skips to the line that matches pattern, and returns its last group.
func (b *background) await(pattern string) string {
	b.t.Helper()
	var skipped []string
	for line := range b.lines {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(line); match != nil {
			return match[len(match)-1]
		}
		skipped = append(skipped, line)
	}
	b.t.Fatalf("no line matches %s:\n%s", pattern, strings.Join(skipped, "\n"))
	return ""
}

func (b *background) stop() {
	b.t.Helper()
	b.cancel()
	if status := <-b.status; status != 0 {
		b.t.Fatalf("exit status %d: %s", status, b.await("^allot: .*"))
	}
}

// toEnd runs a command, checks its exit status and standard error, and returns its output.
func toEnd(t *testing.T, stdin string, wantStatus int, wantError string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	if status := run(ctx, args, strings.NewReader(stdin), &stdout, &stderr); status != wantStatus || !regexp.MustCompile(wantError).MatchString(stderr.String()) {
		t.Fatalf("%v: got status %d and %q, want %d and %q", args, status, stderr.String(), wantStatus, wantError)
	}
	return stdout.String()
}

func fetchPage(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s: %s %v", url, response.Status, body, err)
	}
	return string(body)
}

func saveConfig(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestServeSendAndTailOnTheEmbeddedBroker(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	config := filepath.Join(dir, "allot.yaml")
	saveConfig(t, config, "root: {queues: {etl: {}}}\n")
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
	saveConfig(t, config, "root: {queues: {etl: {}, adhoc: {}}}\n")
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
	saveConfig(t, broken, "root:\n  polcy: drf\n")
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
