package capture

import (
	"os"
	"path/filepath"
	"slices"
	"time"
)

// leastFileBytes is what even a small file counts for, which bounds the number of files too.
const leastFileBytes = 64 << 10

// slackBytes is the room that a sweep leaves, for what is written until the next one has ended.
func (f *Folder) slackBytes() int64 { return f.limits.folderBytes / 4 }

// grew starts a sweep when one is due, so that the folder is bounded even while no agent runs.
func (f *Folder) grew(bytes int64) {
	if f.grown.Add(bytes) < f.slackBytes()/2 {
		return
	}
	started := f.sweeping.CompareAndSwap(false, true)
	if !started {
		return
	}
	f.grown.Store(0)
	go func() {
		defer f.sweeping.Store(false)
		f.sweep(time.Now())
	}()
}

// sweep removes the files that are too old, and those for which there is no room. Unsent output has
// the first claim on the room, and then the newest. What cannot be removed is left for the next sweep.
func (f *Folder) sweep(now time.Time) {
	room := f.limits.folderBytes - f.slackBytes()
	for _, part := range []string{liveFolder, sentFolder} {
		folder := filepath.Join(f.path, part)
		for _, file := range newestFirst(folder) {
			room -= max(file.Size(), leastFileBytes)
			if room < 0 || now.Sub(file.ModTime()) > f.limits.age {
				_ = os.Remove(filepath.Join(folder, file.Name()))
			}
		}
	}
}

func newestFirst(folder string) (files []os.FileInfo) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files
}
