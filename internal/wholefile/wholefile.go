// Package wholefile writes small private files so that a power cut leaves the old
// content or the new. Each call returns once its change is on the disk.
package wholefile

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const reservedBytes = 4096

// Write gives a file this content and mode 0600, even in a folder that others can write.
// If it has both already nothing is written, so that a program can start again on a full disk.
func Write(path string, content []byte) error {
	present, err := os.ReadFile(path)
	if err == nil && bytes.Equal(present, content) {
		return os.Chmod(path, 0o600)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	return replace(path, draft, content)
}

// Draft is the file in which Reserve and WriteReserved prepare path.
func Draft(path string) string { return path + ".new" }

// Reserve takes the room for a later WriteReserved of up to 4 KiB, which then works on a full disk.
// It is of no help on a file system that never writes in place, such as Btrfs or ZFS.
func Reserve(path string) error {
	return os.WriteFile(Draft(path), make([]byte, reservedBytes), 0o600)
}

// WriteReserved replaces a file, using the room that Reserve took if there is any.
// The draft has a fixed name, so the folder must be private and the file must have one writer.
func WriteReserved(path string, content []byte) error {
	draft, err := os.OpenFile(Draft(path), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return replace(path, draft, content)
}

// replace cuts the draft to length only after writing it, so as not to give up reserved room.
func replace(path string, draft *os.File, content []byte) error {
	_, err := draft.Write(content)
	if err := cmp.Or(err, draft.Truncate(int64(len(content))), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	return SyncFolder(filepath.Dir(path))
}

// Remove deletes a file, which need not exist.
func Remove(path string) error {
	err := os.Remove(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return SyncFolder(filepath.Dir(path))
}

// SyncFolder puts the names in a folder on the disk.
func SyncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return cmp.Or(folder.Sync(), folder.Close())
}
