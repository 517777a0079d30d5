package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"example.com/allot/internal/agent/supervisor"
	"example.com/allot/internal/wholefile"
	"example.com/allot/schemas"
)

// logSlack is how far the log may grow past twice its size, before it is written anew.
const logSlack = 1 << 20

// entry is all that the log knows of a container, and replaces any earlier one with its key.
type entry struct {
	Key string `json:"key"`
	// Decision is as it was published. An entry without one takes the container out of the log.
	Decision string `json:"decision,omitzero"`
	// Handover is in the log before a supervisor hears of the container.
	Handover *handover `json:"handover,omitzero"`
	// Stopped is set once it may no longer start.
	Stopped bool             `json:"stopped,omitzero"`
	Outcome *schemas.Outcome `json:"outcome,omitzero"`
}

// handover says where to find out what became of a container.
type handover struct {
	supervisor.Ticket
	Supervisor string `json:"supervisor"`
	// Worker changes when the machine restarts. The slot is then no proof that the container did not start.
	Worker string `json:"worker"`
}

// group is one line of the log, and so is on the disk whole or not at all.
type group struct {
	Bookmark bookmark `json:"bookmark"`
	Entries  []entry  `json:"entries"`
}

// stateLog is the file to which an agent appends what it must remember. Each write is on the disk before the next.
type stateLog struct {
	path string
	// file is nil until the log has been written anew, and after an error. So nothing ever follows a torn line.
	file        *os.File
	size, limit int
}

// read returns the latest bookmark, which is nil if there is no log, and the entries by their keys.
func (l *stateLog) read() (at *bookmark, entries map[string]entry, _ error) {
	content, err := os.ReadFile(l.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	entries = map[string]entry{}
	for line := range bytes.Lines(content) {
		content = content[len(line):]
		var g group
		err := json.Unmarshal(line, &g)
		if err != nil && at != nil && len(content) == 0 {
			break // A crash cut the last write short, so nothing was done on the strength of it.
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s is damaged: %w", l.path, err)
		}
		at = &g.Bookmark
		for _, e := range g.Entries {
			entries[e.Key] = e
			if e.Decision == "" {
				delete(entries, e.Key)
			}
		}
	}
	return at, entries, nil
}

// appendable reports whether append may be called. If not, the next write must be a replace.
func (l *stateLog) appendable() bool { return l.file != nil && l.size < l.limit }

func (l *stateLog) append(g group) error {
	line, err := json.Marshal(g)
	if err != nil {
		return err
	}
	n, err := l.file.Write(append(line, '\n'))
	l.size += n
	if err == nil {
		err = l.file.Sync()
	}
	if err != nil {
		l.close()
	}
	return err
}

// replace makes the group all that the log holds.
func (l *stateLog) replace(g group) error {
	l.close()
	line, err := json.Marshal(g)
	if err != nil {
		return err
	}
	if err := wholefile.Write(l.path, append(line, '\n')); err != nil {
		return err
	}
	l.size, l.limit = len(line), 2*len(line)+logSlack
	l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

func (l *stateLog) close() {
	l.file.Close() // This does nothing to a nil file.
	l.file = nil
}
