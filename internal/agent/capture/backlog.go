package capture

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/go-json-experiment/json"
)

// positionsFile spares the broker a second copy of the live files after a restart. Readers do not need it.
const positionsFile = "positions.json"

// backlog knows how much of each live file the broker has.
type backlog struct {
	folder *Folder
	sent   map[string]int64 // by the file's name
	saved  []byte
}

// liveFile is a file as a scan found it.
type liveFile struct {
	name       fileName
	sent, size int64
}

func (f liveFile) unsent() int64 { return max(f.size-f.sent, 0) }

func loadBacklog(folder *Folder) *backlog {
	b := &backlog{folder: folder, saved: []byte("{}")}
	data, _ := os.ReadFile(filepath.Join(folder.path, positionsFile))
	err := json.Unmarshal(data, &b.sent)
	if err == nil {
		b.saved = data
	} else {
		b.sent = nil
	}
	return b
}

// save may fail, since the only cost is that some output is sent again.
func (b *backlog) save() {
	data, _ := json.Marshal(b.sent, json.Deterministic(true))
	if bytes.Equal(data, b.saved) {
		return
	}
	err := os.WriteFile(filepath.Join(b.folder.path, positionsFile), data, 0o600)
	if err == nil {
		b.saved = data
	}
}

// scan lists the live files, each container's in order.
func (b *backlog) scan() (files []liveFile, _ error) {
	entries, err := os.ReadDir(filepath.Join(b.folder.path, liveFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	sent := map[string]int64{}
	for _, entry := range entries {
		name, valid := parseFileName(entry.Name())
		info, err := entry.Info()
		if !valid || err != nil || !info.Mode().IsRegular() {
			continue
		}
		sent[entry.Name()] = max(b.sent[entry.Name()], 0)
		files = append(files, liveFile{name, sent[entry.Name()], info.Size()})
	}
	b.sent = sent
	slices.SortStableFunc(files, func(a, b liveFile) int { return cmp.Compare(a.name.number, b.name.number) })
	return files, nil
}

// read returns a file's next whole lines, up to limit, and how many bytes of it they settle.
func (b *backlog) read(f liveFile, limit int64) (lines []byte, size int64, _ error) {
	file, err := os.Open(b.folder.live(f.name))
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	// This comes first, or the rest of a line might be written between the two.
	final := finished(file)
	data := make([]byte, min(f.unsent()+1, limit))
	count, err := file.ReadAt(data, f.sent)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, 0, err
	}
	lines = data[:bytes.LastIndexByte(data[:count], '\n')+1]
	torn := final && count < len(data)
	tooLong := len(lines) == 0 && int64(count) == limit
	if torn || tooLong {
		return lines, int64(count), nil // Only a crash leaves either.
	}
	return lines, int64(len(lines)), nil
}

// retire moves a file out of the live folder, if it is finished and the broker has all of it.
func (b *backlog) retire(name fileName) {
	file, err := os.Open(b.folder.live(name))
	if err != nil {
		return
	}
	defer file.Close()
	if !finished(file) {
		return
	}
	// An empty file may be one whose writer has yet to lock it.
	info, err := file.Stat()
	if err != nil || info.Size() == 0 || info.Size() > b.sent[name.String()] {
		return
	}
	// If these fail, the file stays until it is swept.
	_ = os.MkdirAll(filepath.Dir(b.folder.sent(name)), 0o700)
	_ = os.Rename(b.folder.live(name), b.folder.sent(name))
}

// finished reports whether the file's writer has let go of it, or has died.
func finished(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil
}
