package capture

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// files appends lines to one container's files. It keeps the first and the last two.
type files struct {
	folder *Folder
	name   fileName
	open   *os.File // nil until the container prints
	size   int64
}

// append writes all of a line or none of it.
func (f *files) append(line []byte) error {
	if f.open == nil || f.size >= f.folder.limits.fileBytes || f.swept() {
		err := f.next()
		if err != nil {
			return err
		}
	}
	_, err := f.open.WriteAt(line, f.size)
	if err != nil {
		return errors.Join(err, f.open.Truncate(f.size))
	}
	f.size += int64(len(line))
	f.folder.grew(int64(len(line)))
	return nil
}

func (f *files) swept() bool {
	info, err := f.open.Stat()
	return err == nil && info.Sys().(*syscall.Stat_t).Nlink == 0
}

// next makes the new file before it lets go of the old, so that the shipper always sees one of them.
func (f *files) next() error {
	name := f.name
	if f.open != nil {
		name.number++
	}
	file, err := createLocked(f.folder.live(name))
	if err != nil {
		return err
	}
	f.close()
	f.name, f.open, f.size = name, file, 0
	f.folder.grew(leastFileBytes)
	middle := fileName{name.stem, name.number - 2}
	if middle.number > 0 {
		// It is in one of the two places, unless it was swept.
		_ = os.Remove(f.folder.live(middle))
		_ = os.Remove(f.folder.sent(middle))
	}
	return nil
}

func (f *files) close() {
	if f.open != nil {
		f.open.Close()
	}
}

func createLocked(path string) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	file, err := os.OpenFile(path, flags, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		_ = os.MkdirAll(filepath.Dir(path), 0o700) // If it fails, so does the next line.
		file, err = os.OpenFile(path, flags, 0o600)
	}
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(path))
	}
	return file, nil
}
