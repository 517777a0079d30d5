package statefile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"example.com/allot/internal/journal"
	"example.com/allot/internal/testkit/must"
)

func written(t *testing.T) (path string, state *State) {
	state = &State{
		Prefix: "p", Final: true, Decisions: [][]byte{[]byte("d")}, Rejects: [][]byte{[]byte("r")},
		Journal: journal.Copy{
			Snapshot: &journal.Snapshot{Sum: journal.Round{Number: 4, Seq: 9}, Pieces: [][]byte{{1}, {2}}},
			Rounds:   []journal.Round{{Number: 5, Seq: 10, Effects: []byte{3}}},
		},
		Unread: []Input{{Topic: "requests", Events: []Event{{Key: []byte{0xff}, Value: []byte{0, 0xfe}, Traceparent: []byte{0xfd}}}}},
	}
	path = filepath.Join(t.TempDir(), "state")
	must.OK(t, os.WriteFile(path, []byte("an earlier file that all may read"), 0o644))
	must.OK(t, Write(path, state))
	return path, state
}

func TestAFileIsPrivateAndGivesItsStateBack(t *testing.T) {
	path, want := written(t)
	got, err := Read(path)
	must.OK(t, err)
	info, err := os.Stat(path)
	must.OK(t, err)
	if !reflect.DeepEqual(got, want) || info.Mode() != 0o600 {
		t.Errorf("a file of mode %v gives %+v, want %+v", info.Mode(), got, want)
	}
}

func readBytes(content []byte) error {
	_, err := read(bufio.NewReader(bytes.NewReader(content)))
	return err
}

func TestAFileThatIsCutOrChangedAnywhereIsRefused(t *testing.T) {
	path, _ := written(t)
	content, err := os.ReadFile(path)
	must.OK(t, err)
	for i := range content {
		changed := bytes.Clone(content)
		changed[i] ^= 1
		for _, wrong := range [][]byte{content[:i], changed, append(bytes.Clone(content), content[i])} {
			if err := readBytes(wrong); !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrForeign) {
				t.Fatalf("at byte %d: got %v", i, err)
			}
		}
	}
}

func TestAFileOfANewerVersionIsNotCalledDamaged(t *testing.T) {
	for version, text := range map[int]string{2: `{}`, 1: `{"later":1}`} {
		var body bytes.Buffer
		compressed := gzip.NewWriter(&body)
		_, err := compressed.Write([]byte(text))
		must.OK(t, errors.Join(err, compressed.Close()))
		content := fmt.Appendf(nil, "allot state %d %x\n%s", version, sha256.Sum256(body.Bytes()), &body)
		if err := readBytes(content); !errors.Is(err, ErrNewer) {
			t.Errorf("version %d with %s: got %v", version, text, err)
		}
	}
}
