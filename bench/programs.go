package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"strings"

	"example.com/allot/bench/core"
)

// present is the working tree.
const present = "."

// earlier returns the earlier commit's tree, which it copies the first time. That gets today's mixed load, so that both sides have the same work.
func (s *session) earlier() (tree string) {
	tree, archive := filepath.Join(s.scratch, "earlier"), filepath.Join(s.scratch, "earlier.tar")
	if exists(tree) {
		return tree
	}
	must(s.command("git", "archive", "--output", archive, "--end-of-options", s.against).Run())
	must(os.Mkdir(tree, 0o700))
	must(s.command("tar", "-xf", archive, "-C", tree).Run())
	must(os.RemoveAll(filepath.Join(tree, "bench")))
	for _, file := range []string{"bench/core/core.go", "bench/core/flow.go", "bench/core/mixed.go", "bench/core/report.go", "bench/earlier/main.go"} {
		must(os.MkdirAll(filepath.Join(tree, filepath.Dir(file)), 0o700))
		must(os.WriteFile(filepath.Join(tree, file), value(os.ReadFile(file)), 0o600))
	}
	return tree
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// build returns the binary of one of a tree's commands, such as "cmd/allot", which it builds the first time.
func (s *session) build(tree, command string) string {
	binary := filepath.Join(s.scratch, "built", strings.ReplaceAll(filepath.Join(filepath.Base(tree), command), "/", "-"))
	if exists(binary) {
		return binary
	}
	// Without its paths, a commit is found in Go's cache the next time, in whatever folder it then is.
	args := []string{"build", "-C", tree, "-trimpath", "-buildvcs=false", "-o", binary}
	if s.profiles != "" && tree == present {
		args = append(args, "-overlay", s.profilerOverlay())
	}
	must(s.command("go", append(args, "./"+command)...).Run())
	return binary
}

// profilerOverlay returns a file that has the compiler add the profiler to allot.
func (s *session) profilerOverlay() string {
	const source = `package main; import "example.com/allot/bench/profiler"; func init() { profiler.Start() }`
	added, overlay := filepath.Join(s.scratch, "profiled.go"), filepath.Join(s.scratch, "overlay.json")
	must(os.WriteFile(added, []byte(source), 0o600))
	must(os.WriteFile(overlay, value(json.Marshal(map[string]any{"Replace": map[string]string{"cmd/allot/profiled.go": added}})), 0o600))
	return overlay
}

// reporting returns a measurement by a program that prints a report.
func (s *session) reporting(binary string, flags ...string) measurement {
	return func() (report core.Report) {
		must(json.Unmarshal(value(s.command(binary, flags...).Output()), &report))
		logFigures(filepath.Base(binary)+" "+strings.Join(flags, " "), report.Figures)
		return report
	}
}

// trial returns a measurement by bench/trial.
func (s *session) trial(flags ...string) measurement {
	return s.reporting(s.build(present, "bench/trial"), flags...)
}

// checked is a trial that the checker has judged. That would disturb the timed runs, so it judges
// a run of its own. The scheduler is deterministic, and every timed run must have that run's digests.
func (s *session) checked(flags ...string) measurement {
	judged := s.trial(append([]string{"-check"}, flags...)...)()
	return deciding(judged.Digests.Bytes, s.trial(flags...))
}

// deciding holds a measurement to a digest.
func deciding(digest string, measure measurement) measurement {
	return func() core.Report {
		report := measure()
		if report.Digests.Bytes != digest {
			log.Panicf("the decisions have the digest %s, where %s is due", report.Digests.Bytes, digest)
		}
		return report
	}
}
