// Package secrets reads passwords, tokens and certificates from files and commands,
// and follows the files as they change. No error quotes a secret, a path or a command,
// in case a secret was given in the place of one.
package secrets

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
)

// maxFileBytes is several times a system's bundle of authorities.
const maxFileBytes = 4 << 20

// File is a path, with the flag that gave it.
type File struct{ Flag, Path string }

func (f File) read() (string, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return "", f.unreadable(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return "", f.unreadable(err)
	}
	if len(text) > maxFileBytes {
		return "", fmt.Errorf("%s: the file is larger than %d MiB", f.Flag, maxFileBytes>>20)
	}
	return strings.TrimPrefix(string(text), "\ufeff"), nil
}

func (f File) unreadable(err error) error {
	return fmt.Errorf("%s: cannot read the file: %w", f.Flag, errors.Unwrap(err))
}

// isStream reports whether the file is one that can be read only once, such as a shell's <(command).
func (f File) isStream() bool {
	info, err := os.Stat(f.Path)
	return err == nil && !info.Mode().IsRegular()
}

// Line follows a file of one line.
func Line(file File, logger *slog.Logger) (func() string, error) {
	return follow([]File{file}, logger, func(texts []string) (string, error) {
		lines := strings.FieldsFunc(texts[0], func(r rune) bool { return r == '\r' || r == '\n' })
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
		if len(lines) != 1 || strings.Contains(lines[0], "\x00") {
			return "", fmt.Errorf("%s: the file must hold one line of UTF-8 text", file.Flag)
		}
		return lines[0], nil
	})
}

// follow returns a function that gives what the files now hold or, while that is of no use, what they last held.
// It opens them by name and compares their text, since a link may be swapped, and a time of change may be kept.
func follow[T any](files []File, logger *slog.Logger, parse func(texts []string) (T, error)) (func() T, error) {
	f := &follower[T]{files: files, logger: logger, parse: parse}
	if _, err := f.load(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(files, File.isStream) {
		return func() T { return f.value }, nil
	}
	return f.current, nil
}

type follower[T any] struct {
	files  []File
	logger *slog.Logger
	parse  func(texts []string) (T, error)

	mu      sync.Mutex
	texts   []string // from which value was made
	value   T
	problem string // the last that was logged
}

func (f *follower[T]) load() (changed bool, err error) {
	texts := make([]string, len(f.files))
	for i, file := range f.files {
		texts[i], err = file.read()
		if err != nil {
			return false, err
		}
	}
	if slices.Equal(texts, f.texts) {
		return false, nil
	}
	value, err := f.parse(texts)
	if err != nil {
		return false, err
	}
	f.texts, f.value = texts, value
	return true, nil
}

func (f *follower[T]) current() T {
	f.mu.Lock()
	defer f.mu.Unlock()
	changed, err := f.load()
	switch {
	case err == nil:
		f.problem = ""
	case err.Error() != f.problem:
		f.problem = err.Error()
		f.logger.Warn("a file has changed and is of no use, so what it last held stays in use", "error", err)
	}
	if changed {
		f.logger.Info("a file has changed, and was read again", "flag", f.files[0].Flag)
	}
	return f.value
}
