package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/must"
)

// TestMain lets the test binary be an agent or a supervisor, so that these are real processes. Under the name allot it is any command.
func TestMain(m *testing.M) {
	if os.Args[0] == "allot" || len(os.Args) > 1 && (os.Args[1] == "agent" || os.Args[1] == superviseCommand) {
		main()
	}
	// The embedded broker's tokens must not go to the home folder of whoever runs the tests.
	state := must.Value(os.MkdirTemp("", "allot-state-"))
	defer os.RemoveAll(state)
	if err := os.Setenv("XDG_STATE_HOME", state); err != nil {
		panic(err)
	}
	// These tests mostly wait for servers, so more run at once than there are cores. A -parallel that is given overrides this.
	must.Value(0, flag.Set("test.parallel", "6"))
	m.Run()
}

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	writeFile(t, path, text)
	return path
}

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

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// rest returns what a command prints until it ends by itself.
func (b *background) rest(wantStatus int) string {
	b.t.Helper()
	var lines strings.Builder
	for line := range b.lines {
		lines.WriteString(line + "\n")
	}
	status := <-b.status
	if status != wantStatus {
		b.t.Fatalf("got status %d after:\n%s", status, &lines)
	}
	return lines.String()
}

// offlineRun is what a command that needs no broker gave.
type offlineRun struct {
	status         int
	stdout, stderr string
}

func runOffline(t *testing.T, stdin string, args ...string) offlineRun {
	t.Helper()
	var stdout, stderr strings.Builder
	status := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return offlineRun{status, stdout.String(), stderr.String()}
}

// enterDirWith moves the test to a new directory that holds these files.
func enterDirWith(t *testing.T, files map[string]string) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
}

func textOfFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// everyday runs commands on one broker.
type everyday struct {
	t      *testing.T
	broker []string
}

func (e everyday) line(words string, rest ...string) []string {
	return slices.Concat(strings.Fields(words), e.broker, rest)
}

// want runs a command that is to succeed, and checks its output.
func (e everyday) want(pattern, words string, rest ...string) {
	e.t.Helper()
	wantOutput(e.t, toEnd(e.t, "", 0, "", e.line(words, rest...)...), pattern)
}

func wantOutput(t *testing.T, got string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(got) {
			t.Fatalf("want %s in:\n%s", pattern, got)
		}
	}
}

// untilPrinted repeats a command until its output matches, for what allot does in its own time, such as keeping history.
func untilPrinted(t *testing.T, pattern string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for {
		var output strings.Builder
		run(t.Context(), args, nil, &output, &output)
		if ctx.Err() != nil || regexp.MustCompile(pattern).MatchString(output.String()) {
			wantOutput(t, output.String(), pattern)
			return output.String()
		}
		retry.Pause(ctx, 50*time.Millisecond)
	}
}

func (e everyday) send(format string, args ...any) {
	toEnd(e.t, fmt.Sprintf(format, args...), 0, "", e.line("send")...)
}
