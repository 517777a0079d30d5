package transcript

import (
	"strings"
	"testing"

	"example.com/allot/schemas"
)

func part(container, text string) *schemas.Output {
	record := &schemas.Output{Container: container, Stream: schemas.Stdout}
	record.SetBytes([]byte(text))
	return record
}

func TestPrinter(t *testing.T) {
	long := strings.Repeat("x", maxHeldBytes)
	for name, c := range map[string]struct {
		labelled       bool
		records        []*schemas.Output
		stdout, stderr string
	}{
		"streams stay apart": {
			records: []*schemas.Output{part("a", "one\ttwo\n\nthree"), {Container: "a", Stream: schemas.Stderr, Text: "oops\n"}},
			stdout:  "one\ttwo\n\nthree\n", stderr: "oops\n",
		},
		"nothing is obeyed": {
			records: []*schemas.Output{part("a", "\x1b[2J\x1b]0;x\a\b\u009b\u202e\u2028\x00\x7f\x9b\xff\n")},
			stdout:  `\x1b[2J\x1b]0;x\a\b\u009b\u202e\u2028\x00\x7f\x9b\xff` + "\n",
		},
		"a character may span records": {
			records: []*schemas.Output{part("a", "5\xe2"), part("a", "\x82"), part("a", "\xac \xc2"), part("a", "\x9b \xe2")},
			stdout:  `5€ \u009b \xe2` + "\n",
		},
		"labelled lines stay whole": {
			labelled: true, records: []*schemas.Output{part("a", "on"), part("b", "two\nthr"), part("a", "e\n")},
			stdout: "[b] two\n[a] one\n[b] thr\n",
		},
		"a line cannot forge a label": {
			labelled: true, records: []*schemas.Output{part("a", "x\r[b] y\r"), part("a", "\n\r\n[b] z\r\r\n")},
			stdout: "[a] x\n[a] [b] y\n[a] \n[a] [b] z\n",
		},
		"nor can a name": {
			labelled: true, records: []*schemas.Output{part("b] a", "x\n"), part("\x1b\n", "y\n")},
			stdout: `["b] a"] x` + "\n" + `["\x1b\n"] y` + "\n",
		},
		"an endless line is cut": {
			labelled: true, records: []*schemas.Output{part("a", long), part("a", "y")},
			stdout: "[a] " + long + "\n[a] y\n",
		},
		"a second container brings labels": {
			records: []*schemas.Output{part("a", "one"), part("b", "two\n"), part("a", "three\n")},
			stdout:  "one\n[b] two\n[a] three\n",
		},
		"a gap is marked": {
			labelled: true, records: []*schemas.Output{part("a", "head"), {Container: "a", Stream: schemas.Stdout, Skipped: 7, Text: "tail\n"}},
			stdout: "[a] head\nallot: 7 bytes are left out here, of the stdout of a\n[a] tail\n",
		},
		"a name that is used again is told apart": {
			labelled: true, records: []*schemas.Output{part("a", "old"), {Container: "a", AllocatedAt: 1000, Stream: schemas.Stdout, Text: "new\n"}},
			stdout: "[a] old\n[a] new\n", stderr: "allot: what follows of a is from another run, allocated at 1970-01-01T00:00:01.000Z\n",
		},
	} {
		var stdout, stderr strings.Builder
		printer := NewPrinter(&stdout, &stderr, c.labelled)
		for _, record := range c.records {
			_ = printer.Print(record) // A Builder takes everything.
		}
		_ = printer.Flush()
		if stdout.String() != c.stdout || stderr.String() != c.stderr {
			t.Errorf("%s: got %.200q and %q", name, &stdout, &stderr)
		}
	}
}
