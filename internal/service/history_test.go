package service

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// awaitAnswer asks until the answer to a path has some text, and returns it.
func awaitAnswer(t *testing.T, s *Service, path, want string) string {
	t.Helper()
	deadline, last := time.After(time.Minute), ""
	for !strings.Contains(last, want) {
		select {
		case <-deadline:
			t.Fatalf("%s answers %q, want %q", path, last, want)
		case <-time.After(10 * time.Millisecond):
		}
		response, err := http.Get("http://" + s.HTTPAddress() + path)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		if errors.Join(err, response.Body.Close()) == nil {
			last = string(body)
		}
	}
	return last
}

func TestServeIsReadyWhateverBecomesOfHistory(t *testing.T) {
	for name, c := range map[string]struct {
		file           string
		off            bool
		answer, metric string
	}{
		"kept":       {answer: `"lag_ms":0,"lag_records":0}`, metric: "\nallot_history_stalled 0\n"},
		"unwritable": {file: filepath.Join(os.DevNull, "h.db"), answer: "cannot open", metric: "\nallot_history_stalled 1\n"},
		"off":        {off: true, answer: "switched off", metric: "allot_leader"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := Options{DataDir: t.TempDir(), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", NoHistory: c.off}
			options.History.File = c.file
			s, err := Open(t.Context(), options)
			if err != nil {
				t.Fatal(err)
			}
			ctx, stop := context.WithCancel(t.Context())
			ended := make(chan error, 1)
			go func() { ended <- s.Run(ctx) }()
			defer func() {
				stop()
				err := errors.Join(<-ended, s.Close())
				if err != nil {
					t.Error(err)
				}
			}()
			awaitAnswer(t, s, "/api/v1/history", c.answer)
			awaitAnswer(t, s, "/readyz", "ok\n")
			metrics := awaitAnswer(t, s, "/metrics", c.metric)
			_, err = os.Stat(filepath.Join(options.DataDir, historyFile))
			if (err == nil) != (name == "kept") || strings.Contains(metrics, "allot_history_lag_seconds") == c.off {
				t.Errorf("the file or the series are not as they should be: %v", err)
			}
		})
	}
}
