package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"example.com/allot/internal/agent/process"
	"example.com/allot/internal/agent/supervisor"
	"example.com/allot/internal/wholefile"
)

// The first release kept its bookmark in a file, and gave each container a folder and a supervisor of its own.
// These are read so that an upgrade loses nothing, and are never made.
const (
	oldBookmarkFile = "bookmark.json"
	oldFoldersName  = "allot-containers"
	// oldDecisionFile is the allocate. A folder without it is half made or half removed.
	oldDecisionFile = "decision.json"
	// oldOrdersFile is a named pipe. A line on it is a grace in milliseconds, and stops the handler.
	oldOrdersFile = "orders"
	// oldLockFile is held for just as long as the supervisor lives.
	oldLockFile = "lock"
	// oldStartedFile is there before the handler starts, and then gets its process.
	oldStartedFile = "started.json"
	oldOutcomeFile = "outcome.json"
)

// oldFolder is the path of a container's folder.
type oldFolder string

func (f oldFolder) path(file string) string { return filepath.Join(string(f), file) }

// oldContainers returns those that have folders, and removes the folders that have no decision.
func (s *state) oldContainers() (containers []*container, _ error) {
	entries, err := os.ReadDir(s.path(oldFoldersName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		c, err := oldFolder(filepath.Join(s.path(oldFoldersName), entry.Name())).load()
		if err != nil {
			return nil, err
		}
		if c != nil {
			containers = append(containers, c)
		}
	}
	return containers, nil
}

func (f oldFolder) load() (*container, error) {
	raw, err := os.ReadFile(f.path(oldDecisionFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, os.RemoveAll(string(f))
	}
	if err != nil {
		return nil, err
	}
	c, err := parseContainer(strings.TrimSpace(string(raw)), f.path(oldDecisionFile))
	if err != nil {
		return nil, err
	}
	c.oldFolder = f
	return c, nil
}

// remove takes the decision first: with it, but without the other files, the handler would run again.
func (f oldFolder) remove() error {
	if err := wholefile.Remove(f.path(oldDecisionFile)); err != nil {
		return err
	}
	return os.RemoveAll(string(f))
}

// supervised reports whether a supervisor lives. With wait, it returns only once none does.
func (f oldFolder) supervised(wait bool) (bool, error) {
	how := syscall.LOCK_SH
	if !wait {
		how |= syscall.LOCK_NB
	}
	file, err := lock(f.path(oldLockFile), how)
	switch {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return true, nil
	case isDiskFull(err):
		return false, nil // The lock file had yet to be made, so nobody holds it.
	case err != nil:
		return false, err
	}
	return false, file.Close()
}

// stop orders the supervisor to end the handler within grace.
func (f oldFolder) stop(grace time.Duration) error {
	orders, err := os.OpenFile(f.path(oldOrdersFile), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err == nil {
		defer orders.Close()
		_, err = fmt.Fprintln(orders, grace.Milliseconds())
	}
	if errors.Is(err, syscall.ENXIO) || errors.Is(err, syscall.EPIPE) {
		return nil // The supervisor has ended.
	}
	return err
}

// progress returns what a slot would hold, and so nil if the container has not been started.
func (f oldFolder) progress() (*supervisor.Progress, error) {
	var progress supervisor.Progress
	hasOutcome, err := readJSON(f.path(oldOutcomeFile), &progress.Outcome)
	if hasOutcome || err != nil {
		return &progress, err
	}
	var leader struct {
		PID   int    `json:"pid"`
		Birth string `json:"birth"`
	}
	started, err := readJSON(f.path(oldStartedFile), &leader)
	if !started {
		return nil, err
	}
	boot, err := bootID()
	if ticks, sameBoot := strings.CutPrefix(leader.Birth, boot+"/"); sameBoot {
		birth, _ := strconv.ParseUint(ticks, 10, 64) // No process matches 0.
		progress.Leader = process.Identity{PID: leader.PID, Birth: birth}
	}
	return &progress, err
}

func readJSON(path string, into any) (found bool, _ error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return false, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return true, nil
}
