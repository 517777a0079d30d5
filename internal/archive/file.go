package archive

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"

	"example.com/allot/internal/archive/store"
	"example.com/allot/internal/wholefile"
	"example.com/allot/schemas"
)

const (
	// maxCopies is how many processes of one cluster can keep history in one state folder.
	maxCopies = 16
	// leastFree is well above the room at which the embedded broker, which may share the disk, stops.
	leastFree = 256 << 20
)

var (
	errInUse    = errors.New("another allot is using it")
	errReplaced = errors.New("its file was deleted or replaced")
)

// file is a store, and the lock that makes this process its only writer.
type file struct {
	path     string
	lock     *os.File
	store    *store.Store
	identity fs.FileInfo
}

func (f *follower) openFile(ctx context.Context) (*file, error) {
	if f.options.File != "" {
		return f.openAt(ctx, f.options.File)
	}
	stem, err := f.defaultStem(ctx)
	if err != nil {
		return nil, err
	}
	opened, err := f.openAt(ctx, stem+".db")
	for n := 2; n <= maxCopies && errors.Is(err, errInUse); n++ {
		opened, err = f.openAt(ctx, fmt.Sprintf("%s-%d.db", stem, n))
	}
	return opened, err
}

// defaultStem names the cluster by its journal's id, which stays when the brokers' addresses change.
func (f *follower) defaultStem(ctx context.Context) (string, error) {
	state, err := wholefile.StateHome()
	if err != nil {
		return "", fmt.Errorf("there is no folder for its file, so give --history-file: %w", err)
	}
	journal, err := f.link.Log.Describe(ctx, f.link.Name(schemas.TopicJournal))
	if err != nil {
		return "", err
	}
	cluster := sha256.Sum256([]byte(cmp.Or(journal.ID, fmt.Sprint(f.broker.Kafka, f.broker.NATS))))
	return filepath.Join(state, "allot-history", fmt.Sprintf("%s-%x", f.link.Prefix, cluster[:6])), nil
}

func (f *follower) openAt(ctx context.Context, path string) (*file, error) {
	opened := &file{path: path}
	err := opened.open(ctx, f.logger)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s (--history-file chooses another): %w", path, errors.Join(err, opened.close()))
	}
	return opened, nil
}

func (f *file) open(ctx context.Context, logger *slog.Logger) error {
	err := os.MkdirAll(filepath.Dir(f.path), 0o700)
	if err != nil {
		return err
	}
	f.lock, err = os.OpenFile(f.path+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	err = syscall.Flock(int(f.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return errInUse
	}
	if err != nil {
		return err
	}
	f.store, err = store.Open(ctx, f.path)
	if store.Damaged(err) {
		err = f.setAside(logger, err)
		if err == nil {
			f.store, err = store.Open(ctx, f.path)
		}
	}
	if err == nil {
		f.identity, err = os.Stat(f.path)
	}
	return err
}

// setAside keeps a damaged file under another name, since it may hold what the topics no longer do.
func (f *file) setAside(logger *slog.Logger, damage error) error {
	aside := f.path + ".damaged"
	logger.Warn("history's file is damaged, so it is rebuilt from the topics", "error", damage, "kept_as", aside)
	if f.store != nil {
		_ = f.store.Close() // The file is known to be bad.
		f.store = nil
	}
	for _, suffix := range []string{"-wal", "-shm", ""} {
		err := os.Rename(f.path+suffix, aside+suffix)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// check notices a file that was deleted, to which SQLite would go on writing.
func (f *file) check() error {
	now, err := os.Stat(f.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, f.identity) {
		return errReplaced
	}
	return err
}

func (f *file) bytes() (total int64) {
	for _, suffix := range []string{"", "-wal"} {
		info, err := os.Stat(f.path + suffix)
		if err == nil {
			total += info.Size()
		}
	}
	return total
}

func (f *file) close() (err error) {
	if f.store != nil {
		err = f.store.Close()
	}
	if f.lock != nil {
		err = errors.Join(err, f.lock.Close())
	}
	return err
}

// checkDisk keeps history from taking the last of a disk.
func (f *follower) checkDisk() error {
	dir := filepath.Dir(f.file.path)
	free, total, err := f.diskSpace(dir)
	needed := min(leastFree, total/4)
	if err == nil && free < needed {
		return fmt.Errorf("the disk of %s has less than %d MiB free", dir, needed>>20)
	}
	return err
}

func statDisk(dir string) (free, total uint64, _ error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(dir, &stat)
	return stat.Bavail * uint64(stat.Bsize), stat.Blocks * uint64(stat.Bsize), err
}
