// Package wholefile writes small private files that are never seen half written.
package wholefile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
)

// Write gives a file this content and mode 0600. If it has both already nothing is written,
// so that a program can start again on a full disk.
func Write(path string, content []byte) error {
	present, err := os.ReadFile(path)
	if err == nil && bytes.Equal(present, content) {
		return os.Chmod(path, 0o600)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
