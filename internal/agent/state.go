package agent

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"example.com/allot/internal/agent/supervisor"
	"example.com/allot/internal/wholefile"
	"example.com/allot/schemas"
)

// DefaultFolder returns where a node keeps its state unless told otherwise. It does not
// depend on the working directory, so a second agent for the node finds the first.
func DefaultFolder(prefix, node string) (string, error) {
	base, err := wholefile.StateHome()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(prefix + " " + node))
	return filepath.Join(base, "allot", fmt.Sprintf("agent-%x", sum[:8])), nil
}

// state is the folder in which an agent keeps what the next one must know.
type state struct {
	folder string
	lock   *os.File
	log    stateLog
	// slots is nil until the disk has had room to make the file.
	slots *supervisor.Slots
}

func openState(folder string) (*state, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	s := &state{folder: folder, log: stateLog{path: filepath.Join(folder, "containers.jsonl")}}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, fmt.Errorf("state folder: %w", err)
	}
	s.lock, err = lock(s.path("agent.lock"), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("the state folder %s is in use by another agent", folder)
	}
	return s, err
}

// worker names the agent that holds this folder, and is the same for the next one until the machine restarts.
// Nothing that is stored would do, since a clone of the machine has a copy of it. But each boot has
// a random id, and within one boot no two agents can hold the same lock file.
func (s *state) worker() (string, error) {
	boot, err := bootID()
	if err != nil {
		return "", fmt.Errorf("cannot tell this machine from its clones: %w", err)
	}
	var file syscall.Stat_t
	if err := syscall.Fstat(int(s.lock.Fd()), &file); err != nil {
		return "", fmt.Errorf("%s: %w", s.lock.Name(), err)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", boot, file.Dev, file.Ino))
	return fmt.Sprintf("agent-%x", sum[:8]), nil
}

// checkRoom fails unless the disk has room for one more container of the largest size.
// It writes, since the free space that a disk reports leaves out quotas.
func (s *state) checkRoom() error {
	path := s.path("probe")
	err := os.WriteFile(path, make([]byte, 2*schemas.MaxDecisionBytes), 0o600)
	return cmp.Or(err, os.Remove(path))
}

func (s *state) path(name string) string { return filepath.Join(s.folder, name) }

// load reads what an earlier agent left: its bookmark, if it has one, and its containers, oldest first.
func (s *state) load(at *bookmark) (resumes bool, _ []*container, _ error) {
	saved, entries, err := s.log.read()
	if err != nil {
		return false, nil, err
	}
	if saved != nil {
		resumes, *at = true, *saved
	} else {
		resumes, err = readJSON(s.path(oldBookmarkFile), at)
	}
	old, oldErr := s.oldContainers()
	if err := cmp.Or(err, oldErr); err != nil {
		return false, nil, err
	}
	containers := map[string]*container{}
	for _, c := range old {
		containers[c.Key] = c
	}
	for key, e := range entries {
		if containers[key] == nil {
			containers[key], err = parseContainer(e.Decision, s.log.path)
		}
		if err != nil {
			return false, nil, err
		}
		containers[key].entry = e
	}
	return resumes, slices.SortedFunc(maps.Values(containers), func(a, b *container) int {
		return cmp.Or(cmp.Compare(a.decision.Time, b.decision.Time), cmp.Compare(a.decision.Seq, b.decision.Seq))
	}), nil
}

// openSlots does nothing if they are open.
func (s *state) openSlots(used []supervisor.Ticket) (err error) {
	if s.slots == nil {
		s.slots, err = supervisor.OpenSlots(s.folder, used)
	}
	return err
}

// clear is for a node that has drained. The next agent on the folder makes a first start.
func (s *state) clear() error {
	return cmp.Or(wholefile.Remove(s.path(oldBookmarkFile)), wholefile.Remove(s.log.path), os.RemoveAll(s.path(oldFoldersName)), supervisor.Clear(s.folder))
}

func (s *state) close() {
	if s.slots != nil {
		s.slots.Close()
	}
	s.log.close()
	s.lock.Close()
}
