package agent

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"example.com/allot/schemas"
)

// DefaultFolder returns where a node keeps its state unless told otherwise. It does not
// depend on the working directory, so a second agent for the node finds the first.
func DefaultFolder(prefix, node string) (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	if base == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		base = filepath.Join(home, ".local", "state")
	}
	sum := sha256.Sum256([]byte(prefix + " " + node))
	return filepath.Join(base, "allot", fmt.Sprintf("agent-%x", sum[:8])), nil
}

// state is the folder in which an agent keeps its bookmark, and a folder for each container.
type state struct {
	folder string
	lock   *os.File
}

func openState(folder string) (*state, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	s := &state{folder: folder}
	if err := os.MkdirAll(s.containersPath(), 0o700); err != nil {
		return nil, fmt.Errorf("state folder: %w", err)
	}
	s.lock, err = lock(filepath.Join(folder, "agent.lock"), syscall.LOCK_EX|syscall.LOCK_NB)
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
	path := filepath.Join(s.folder, "probe")
	err := os.WriteFile(path, make([]byte, 2*schemas.MaxDecisionBytes), 0o600)
	return cmp.Or(err, os.Remove(path))
}

func (s *state) bookmarkPath() string   { return filepath.Join(s.folder, "bookmark.json") }
func (s *state) containersPath() string { return filepath.Join(s.folder, "allot-containers") }

// containers returns those that an earlier agent left, oldest first.
func (s *state) containers() (containers []*container, _ error) {
	entries, err := os.ReadDir(s.containersPath())
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		c, err := loadContainer(filepath.Join(s.containersPath(), entry.Name()))
		if err != nil {
			return nil, err
		}
		if c != nil {
			containers = append(containers, c)
		}
	}
	return containers, nil
}
