package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// A NATS server that has failed to write a stream never writes it again. So this file
// refuses writes shortly before the disk is full, and restarts the server if one fails all the same.

const (
	diskInterval = 250 * time.Millisecond
	// maxMargin is how much of a large disk is left free. A small one keeps a sixteenth.
	maxMargin = 64 << 20
	// reserveFile is deleted to make room for recovery, so that a server can start on a full disk and say so.
	reserveFile  = "reserve"
	reserveBytes = 1 << 20
)

// DiskSpace returns the free and the total bytes of the file system that holds dir.
type DiskSpace func(dir string) (free, total uint64, err error)

func statDisk(dir string) (free, total uint64, _ error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(dir, &stat)
	return stat.Bavail * uint64(stat.Bsize), stat.Blocks * uint64(stat.Bsize), err
}

// Health returns why the server takes no writes, or nil. It is safe for concurrent use.
func (s *Server) Health() error {
	if problem := s.problem.Load(); problem != nil {
		return *problem
	}
	return nil
}

func (s *Server) watchDisk(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(diskInterval):
			s.report(s.checkDisk())
		}
	}
}

func (s *Server) report(problem error) {
	before := s.problem.Swap(&problem)
	wasHealthy := before == nil || *before == nil
	switch {
	case problem != nil && wasHealthy:
		s.options.Logger.Error("the embedded broker takes no writes for now, and keeps all that it has", "cause", problem)
	case problem == nil && !wasHealthy:
		s.options.Logger.Info("the embedded broker takes writes again")
	}
}

// checkDisk allows or refuses writes, and returns the reason if it refuses them.
func (s *Server) checkDisk() error {
	if failure := s.log.writeFailure(); failure != nil {
		s.report(s.cannotWrite(failure))
		s.shutDown()
		if err := s.run(); err != nil {
			return err
		}
	}
	problem := s.checkRoom()
	return errors.Join(problem, s.refuseWrites(problem != nil))
}

func (s *Server) checkRoom() error {
	free, total, err := s.options.DiskSpace(s.options.Dir)
	if err != nil {
		return s.cannotWrite(err)
	}
	needed := min(total/16, maxMargin)
	if s.Health() != nil {
		needed *= 2 // Otherwise each write would fill it again.
	}
	if free < needed {
		return fmt.Errorf("the disk of the data folder %s is full: it has %d KiB free, and needs %d KiB", s.options.Dir, free>>10, needed>>10)
	}
	// Only a write shows a quota, or a disk that has become read-only.
	if !s.reserved {
		if err := writeReserve(s.options.Dir); err != nil {
			return s.cannotWrite(err)
		}
		s.reserved = true
	}
	return nil
}

func (s *Server) cannotWrite(cause error) error {
	return fmt.Errorf("the disk of the data folder %s is full or cannot be written: %w", s.options.Dir, cause)
}

// refuseWrites sets a limit that no record fits, or lifts it. Reads go on, and so does the lease, which is in memory.
func (s *Server) refuseWrites(refuse bool) error {
	account := s.nats.Load().GlobalAccount()
	if !refuse {
		return account.UpdateJetStreamLimits(nil)
	}
	return account.UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": {
		MaxStore: 1, MaxMemory: -1, MaxStreams: -1, MaxConsumers: -1, MaxAckPending: -1, MemoryMaxStreamBytes: -1, StoreMaxStreamBytes: -1,
	}})
}

// freeReserve deletes the reserve, and fails unless its room can then be written.
// A server that ran out of room while it recovered could come up without some of its streams.
func (s *Server) freeReserve() error {
	s.reserved = false
	if err := writeReserve(s.options.Dir); err != nil {
		return s.cannotWrite(err)
	}
	return os.Remove(filepath.Join(s.options.Dir, reserveFile))
}

// writeReserve writes the reserve anew, or leaves none.
func writeReserve(dir string) error {
	path := filepath.Join(dir, reserveFile)
	file, err := os.OpenFile(path, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	// A file system that compresses would set no room aside for zeros.
	_, err = io.CopyN(file, rand.Reader, reserveBytes)
	err = errors.Join(err, file.Close())
	if err != nil {
		_ = os.Remove(path) // The first error is the one to report.
	}
	return err
}
