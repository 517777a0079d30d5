package service

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"example.com/allot/internal/config"
	"example.com/allot/schemas"
)

// logLines passes on each line of a log.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestOnlyAWholeValidFileIsPassedOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, signals, log := filepath.Join(t.TempDir(), "allot.yaml"), make(chan os.Signal), make(logLines, 100)
		write := func(text string) {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		w := newWatcher(path, signals, slog.New(slog.NewTextHandler(log, nil)))
		// want waits, and checks the stop_grace of the file passed on meanwhile, which is 0 for none.
		want := func(wait time.Duration, grace schemas.Duration, logged string) {
			t.Helper()
			var got schemas.Duration
			select {
			case file := <-w.Changes():
				got = file.Config.StopGrace / schemas.Second
			case <-time.After(wait):
			}
			var lines string
			for range len(log) {
				lines += <-log
			}
			if got != grace || !strings.Contains(lines, logged) || strings.Count(lines, "\n") != min(len(logged), 1) {
				t.Fatalf("got stop_grace %d and log %q, want %d and %q", got, lines, grace, logged)
			}
		}
		const half = "root: {create_queues: true}\n"

		write(half)
		time.AfterFunc(config.QuietTime/2, func() { write(half + "stop_grace: 1s\n") })
		if file, err := w.First(t.Context()); err != nil || file.Config.StopGrace != schemas.Second {
			t.Fatalf("at the start, got %+v and %v", file, err)
		}
		go w.Run(t.Context())
		want(time.Minute+config.QuietTime/2, 0, "")

		for _, unfinished := range []string{"", half} {
			write(unfinished)
			want(config.QuietTime, 0, "")
		}
		write(half + "stop_grace: 2s\n")
		want(time.Minute, 2, "")

		write("\uFEFF\r\n")
		want(time.Minute, 0, "is empty")
		write(half + "stop_graze: 3s\n")
		want(time.Minute, 0, "line 2")
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
		want(time.Minute, 0, "no such file")

		write(half + "stop_grace: 4s\n")
		signals <- syscall.SIGHUP
		want(time.Millisecond, 4, "")
	})
}
