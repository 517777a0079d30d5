package quick

import (
	"bytes"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestPlainBytesArePrintableAndNeedNoEscape(t *testing.T) {
	for c := range 256 {
		want := c >= ' ' && c <= '~' && c != '"' && c != '\\'
		if IsPlain([]byte{byte(c)}) != want {
			t.Errorf("byte %#x: want %v", c, want)
		}
	}
}

func TestPlainBytesAreCountedAlikeEightAtATime(t *testing.T) {
	for pair := range 1 << 16 {
		for at := range 10 {
			text := []byte("~ !#[]~ !#[]")
			text[at], text[at+1] = byte(pair), byte(pair>>8)
			if got, want := plainPrefix(text), plainLength(text); got != want {
				t.Fatalf("%q: got %d, want %d", text, got, want)
			}
		}
	}
}

func FuzzScanningMatchesTheLibrary(f *testing.F) {
	const sample = ` {"a b": [-0.10e+3, 2E-1, true, false, null, "\\", "\" \u00e9 é"], "a": {}, "ab": [[]]}` + "\n"
	for i := range len(sample) {
		f.Add([]byte(sample[:i] + sample[i+1:]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, want := scanner{data: data}, jsontext.Value(bytes.Clone(data))
		valid := s.skip(0) && s.ended()
		withinLimits := len(data) < 2*mostLevels
		if valid != want.IsValid() && (valid || withinLimits) {
			t.Fatalf("%q is taken for valid: %v", data, valid)
		}
		if valid && (want.Compact() != nil || !bytes.Equal(Compact(bytes.Clone(data)), want) || s.spaced != (len(want) < len(data))) {
			t.Fatalf("%q is compacted wrongly", data)
		}
	})
}
