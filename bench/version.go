package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"example.com/allot/bench/core"
)

// version is a tree of allot's source that is measured.
type version struct{ name, tree string }

// resolve returns the short hash of a commit.
func resolve(name string) (string, error) {
	hash, err := exec.Command("git", "rev-parse", "--verify", "--short", "--end-of-options", name+"^{commit}").Output()
	if err != nil {
		return "", fmt.Errorf("git knows no commit %q here: %w", name, err)
	}
	return strings.TrimSpace(string(hash)), nil
}

// checkOut copies a commit's tree, and puts today's loads in the place of its own, so that both sides are given the same work.
func (s *session) checkOut(commit string) *version {
	tree, archive := filepath.Join(s.scratch, commit), filepath.Join(s.scratch, commit+".tar")
	must(os.Mkdir(tree, 0o700))
	must(s.command("git", "archive", "--output", archive, commit).Run())
	must(s.command("tar", "-xf", archive, "-C", tree).Run())
	must(os.RemoveAll(filepath.Join(tree, "bench")))
	for _, folder := range []string{"bench/core", "bench/waiting", "bench/trial"} {
		must(os.CopyFS(filepath.Join(tree, folder), os.DirFS(folder)))
	}
	prepare := unpacedTrial
	if _, err := os.Stat(filepath.Join(tree, "internal/heap")); err == nil {
		prepare = pacedTrial
	}
	must(os.WriteFile(filepath.Join(tree, "bench/trial/present.go"), []byte(prepare), 0o600))
	return &version{name: commit, tree: tree}
}

// One of these replaces bench/trial/present.go, so that a commit's garbage collector is paced as it was in that commit's allot.
const (
	unpacedTrial = `package main
import "example.com/allot/bench/core"
func prepare() func(core.Trial, core.Options) (core.Report, error) { return core.Trial.Run }`

	pacedTrial = `package main
import ("example.com/allot/bench/core"; "example.com/allot/internal/heap")
func prepare() func(core.Trial, core.Options) (core.Report, error) { heap.Pace(); return core.Trial.Run }`
)

// build returns the binary of one of a version's commands, such as "cmd/allot", which it builds the first time.
func (s *session) build(v *version, command string) string {
	binary := filepath.Join(s.scratch, path.Base(command)+"-"+v.name)
	if _, err := os.Stat(binary); err != nil {
		// Without its paths, a commit is found in Go's cache the next time, in whatever folder it then is.
		must(s.command("go", "build", "-C", v.tree, "-trimpath", "-buildvcs=false", "-o", binary, "./"+command).Run())
	}
	return binary
}

// trial returns a measurement by bench/trial with those flags, or nil if there is no such version.
func (s *session) trial(v *version, flags ...string) measurement {
	if v == nil {
		return nil
	}
	binary := s.build(v, "bench/trial")
	return func() (report core.Report) {
		must(json.Unmarshal(value(s.command(binary, flags...).Output()), &report))
		log.Print(v.name, " ", strings.Join(flags, " "), ": ", report.Figures)
		return report
	}
}

// checked is a trial of the working tree. The checker would disturb the timed runs, so it judges
// a run of its own. The scheduler is deterministic, and every timed run must have that run's digests.
func (s *session) checked(flags ...string) measurement {
	judged := s.trial(s.present, append([]string{"-check"}, flags...)...)()
	return deciding(judged.Digests.Bytes, s.trial(s.present, flags...))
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
