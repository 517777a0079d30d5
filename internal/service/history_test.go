package service

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// awaitText asks until the answer to a path has some text, and returns that answer.
func (s *served) awaitText(path, want string) (got string) {
	s.Helper()
	s.await(want, func() (string, bool) {
		got = s.answer(path)
		return got, strings.Contains(got, want)
	})
	return got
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
			options := Options{DataDir: t.TempDir(), NoHistory: c.off}
			options.History.File = c.file
			s := launch(t, options)
			s.awaitText("/api/v1/history", c.answer)
			s.awaitText("/readyz", "ok\n")
			metrics := s.awaitText("/metrics", c.metric)
			_, err := os.Stat(filepath.Join(options.DataDir, historyFile))
			if (err == nil) != (name == "kept") || strings.Contains(metrics, "allot_history_lag_seconds") == c.off {
				t.Errorf("the file or the series are not as they should be: %v", err)
			}
		})
	}
}
