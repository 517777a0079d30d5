package supervisor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"

	"example.com/allot/internal/agent/process"
	"example.com/allot/schemas"
)

const (
	slotBytes = 4096
	// maxMessage lets an outcome fit its slot even if each character is written as six.
	maxMessage = 500
	// leastID keeps a ticket's id apart from any limit that a person would set.
	leastID = 1 << 61
)

// Progress is what a slot holds. A supervisor writes it before it starts the container, and again at each step.
type Progress struct {
	ID      uint64           `json:"id"`
	Leader  process.Identity `json:"leader,omitzero"`
	Outcome *schemas.Outcome `json:"outcome,omitzero"`
}

// Slots is a file with a fixed place for each container that has been given to a supervisor.
// The agent makes the place, so a supervisor only overwrites, which works on a full disk.
type Slots struct {
	file *os.File
	// free and count are kept only by the agent.
	free  []int
	count int
}

func slotsPath(state string) string { return filepath.Join(state, "slots") }

// OpenSlots opens the file in a state folder, given the tickets that are in use.
func OpenSlots(state string, used []Ticket) (*Slots, error) {
	file, err := os.OpenFile(slotsPath(state), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	s, taken := &Slots{file: file}, map[int]bool{}
	for _, ticket := range used {
		taken[ticket.Slot], s.count = true, max(s.count, ticket.Slot+1)
	}
	for slot := range s.count {
		if !taken[slot] {
			s.free = append(s.free, slot)
		}
	}
	return s, nil
}

// Close leaves the file in place.
func (s *Slots) Close() error { return s.file.Close() }

// Take returns a new ticket, with room on the disk for its outcome.
func (s *Slots) Take() (Ticket, error) {
	if len(s.free) == 0 {
		if err := s.grow(); err != nil {
			return Ticket{}, err
		}
	}
	last := len(s.free) - 1
	ticket := Ticket{ID: leastID + rand.Uint64N(leastID), Slot: s.free[last]}
	s.free = s.free[:last]
	return ticket, nil
}

func (s *Slots) grow() error {
	if _, err := s.file.WriteAt(make([]byte, slotBytes), int64(s.count)*slotBytes); err != nil {
		return err
	}
	s.free = append(s.free, s.count)
	s.count++
	return nil
}

// Release lets a ticket's slot be used again.
func (s *Slots) Release(ticket Ticket) { s.free = append(s.free, ticket.Slot) }

// Read returns nil if the ticket's container has not been started.
func (s *Slots) Read(ticket Ticket) (*Progress, error) {
	content := make([]byte, slotBytes)
	_, err := s.file.ReadAt(content, int64(ticket.Slot)*slotBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err == nil && len(bytes.Trim(content, "\x00")) == 0 {
		return nil, nil
	}
	line, _, _ := bytes.Cut(content, []byte("\n"))
	sum, text, _ := bytes.Cut(line, []byte(" "))
	var progress Progress
	whole := string(sum) == checksum(text) && json.Unmarshal(text, &progress) == nil
	if !whole {
		// A write was cut short or is under way, or the slot is missing, so the container may have started.
		return &Progress{ID: ticket.ID}, nil
	}
	if progress.ID != ticket.ID {
		return nil, nil
	}
	return &progress, nil
}

// Write replaces what a slot holds. It does not wait for the disk.
func (s *Slots) Write(slot int, progress Progress) error {
	text, err := json.Marshal(progress)
	if err != nil {
		return err
	}
	_, err = s.file.WriteAt(fmt.Appendf(nil, "%s %s\n", checksum(text), text), int64(slot)*slotBytes)
	return err
}

func checksum(text []byte) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE(text)) }
