// Package statefile reads and writes the file of `allot state save`.
//
// The first line is "allot state 1", a space, and the SHA-256 in hex of all that follows the line.
// That is the type stored as one JSON object, compressed with gzip. Every later version
// must restore it, as in internal/engine/testdata/states.
package statefile

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"example.com/allot/internal/journal"
	"example.com/allot/internal/wholefile"
	"example.com/allot/schemas"
)

const (
	version = 1
	// A file's first line has the version, and the SHA-256 of all that follows the line.
	opening   = "allot state %d "
	firstLine = opening + "%x\n"
	// openingBytes is enough to tell a state file from any other.
	openingBytes = 32
)

// Why a file cannot be read.
var (
	ErrForeign = errors.New("it is not a file that `allot state save` wrote")
	ErrDamaged = errors.New("it is damaged or cut short")
	ErrNewer   = errors.New("it was saved by a newer version of allot; restore it with that version")
)

// State is all that a cluster needs to go on from one moment.
type State struct {
	Prefix  string
	Journal journal.Copy
	// Final says that the cluster has decided nothing since. Only then is there any of the rest.
	Final bool
	// Decisions, in order of seq, and Rejects were published, but a worker or a source may have yet to get them.
	Decisions, Rejects [][]byte
	Unread             []Input
}

// Input is the events of one topic that allot had not read, in the order in which it would have.
type Input struct {
	Topic  schemas.Topic `json:"topic"`
	Events []Event       `json:"events"`
}

// Event is a record as its producer wrote it.
type Event struct {
	Key         []byte `json:"key,omitzero"`
	Value       []byte `json:"value"`
	Traceparent []byte `json:"traceparent,omitzero"`
}

// stored is a State with each round as the journal encodes it.
type stored struct {
	Prefix    string   `json:"prefix"`
	Final     bool     `json:"final"`
	Sum       []byte   `json:"sum,omitzero"`
	Pieces    [][]byte `json:"pieces,omitzero"`
	Rounds    [][]byte `json:"rounds"`
	Decisions [][]byte `json:"decisions,omitzero"`
	Rejects   [][]byte `json:"rejects,omitzero"`
	Unread    []Input  `json:"unread,omitzero"`
}

// CheckWritable finds out, before a cluster is stopped for it, whether Write could make the file.
func CheckWritable(path string) error {
	present, err := os.Lstat(path)
	if err == nil && !present.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file", path)
	}
	probe, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	return cmp.Or(probe.Close(), os.Remove(probe.Name()))
}

// Write makes a file that only its owner can read, whole or not at all.
func Write(path string, state *State) error {
	s := stored{Prefix: state.Prefix, Final: state.Final, Decisions: state.Decisions, Rejects: state.Rejects, Unread: state.Unread}
	if snapshot := state.Journal.Snapshot; snapshot != nil {
		s.Sum, s.Pieces = snapshot.Sum.Encode(), snapshot.Pieces
	}
	for i := range state.Journal.Rounds {
		s.Rounds = append(s.Rounds, state.Journal.Rounds[i].Encode())
	}
	var body bytes.Buffer
	compressed := gzip.NewWriter(&body)
	if err := cmp.Or(json.MarshalWrite(compressed, s), compressed.Close()); err != nil {
		return err
	}
	content := fmt.Appendf(nil, firstLine, version, sha256.Sum256(body.Bytes()))
	return wholefile.Write(path, append(content, body.Bytes()...))
}

// Read returns a file's state only if all of the file is as it was written.
func Read(path string) (*State, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	state, err := read(bufio.NewReader(file))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return state, nil
}

func read(file *bufio.Reader) (*State, error) {
	start, err := file.Peek(openingBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var found int
	if _, err := fmt.Sscanf(string(start), opening, &found); err != nil {
		return nil, ErrForeign
	}
	if found > version {
		return nil, fmt.Errorf("format %d: %w", found, ErrNewer)
	}
	content, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	_, body, _ := bytes.Cut(content, []byte("\n"))
	if !bytes.HasPrefix(content, fmt.Appendf(nil, firstLine, version, sha256.Sum256(body))) {
		return nil, ErrDamaged
	}
	state, err := decode(body)
	if err != nil {
		return nil, Explain(err)
	}
	return state, nil
}

// Explain says of a file what an error from reading its content means.
func Explain(err error) error {
	if errors.Is(err, journal.ErrNewer) || errors.Is(err, json.ErrUnknownName) {
		return fmt.Errorf("%w (%s)", ErrNewer, err.Error())
	}
	return fmt.Errorf("%w (%s)", ErrDamaged, err.Error())
}

func decode(body []byte) (*State, error) {
	text, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	var s stored
	if err := json.UnmarshalRead(text, &s, json.RejectUnknownMembers(true)); err != nil {
		return nil, err
	}
	state := &State{Prefix: s.Prefix, Final: s.Final, Decisions: s.Decisions, Rejects: s.Rejects, Unread: s.Unread}
	if s.Sum != nil {
		sum, err := journal.DecodeRound(s.Sum)
		if err != nil {
			return nil, err
		}
		state.Journal.Snapshot = &journal.Snapshot{Sum: sum, Pieces: s.Pieces}
	}
	for _, data := range s.Rounds {
		round, err := journal.DecodeRound(data)
		if err != nil {
			return nil, err
		}
		state.Journal.Rounds = append(state.Journal.Rounds, round)
	}
	return state, nil
}
