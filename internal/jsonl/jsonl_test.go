package jsonl_test

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"example.com/allot/internal/jsonl"
)

// readAll gives each line as "number:text", or "number!error", and the error that ended the input.
func readAll(t *testing.T, in io.Reader) (lines []string, err error) {
	t.Helper()
	reader := jsonl.NewReader(in)
	for {
		line, err := reader.Next()
		switch {
		case err != nil:
			return lines, err
		case len(line.Text) > jsonl.MaxLineBytes+2:
			t.Fatalf("kept %d bytes of line %d", len(line.Text), line.Number)
		case line.Err != nil:
			lines = append(lines, fmt.Sprintf("%d!%v", line.Number, line.Err))
		default:
			lines = append(lines, fmt.Sprintf("%d:%.8s", line.Number, line.Text))
		}
	}
}

func gzipped(text string) string {
	var packed strings.Builder
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, text) // A Builder takes all that it is given.
	_ = packer.Close()
	return packed.String()
}

func TestAGzippedFileThatIsCutShortIsAnError(t *testing.T) {
	whole := gzipped("a\nb\n")
	if _, err := readAll(t, strings.NewReader(whole[:len(whole)-4])); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

func TestLines(t *testing.T) {
	longest := strings.Repeat("x", jsonl.MaxLineBytes)
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"empty":            {"", nil},
		"no final newline": {"a\nb", []string{"1:a", "2:b"}},
		"windows":          {"\ufeffa\r\n\r\n \t\r\nb\r\n", []string{"1:a", "4:b"}},
		"lone CR":          {"a\rb\r\rc\r", []string{"1:a", "2:b", "4:c"}},
		"UTF-16":           {"\xff\xfea\x00\r\x00\n\x00\xe9\x00", []string{"1:a", "2:é"}},
		"one byte":         {"a", []string{"1:a"}},
		"gzipped":          {gzipped("\ufeffa\r\nb"), []string{"1:a", "2:b"}},
		"invalid UTF-8":    {"\ufeffa\xff\n", []string{"1:a\xff"}},
		"at the limit":     {longest + "\r\nb", []string{"1:xxxxxxxx", "2:b"}},
		"past the limit":   {"a\n" + longest + longest + "\nb", []string{"1:a", "2!the line is longer than 16 MiB", "3:b"}},
		"just past it":     {longest + "x", []string{"1!the line is longer than 16 MiB"}},
	} {
		if got, err := readAll(t, strings.NewReader(c.text)); !errors.Is(err, io.EOF) || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}

func TestAFailedReadIsNotAnEnd(t *testing.T) {
	broken := errors.New("broken")
	got, err := readAll(t, io.MultiReader(strings.NewReader("whole\npar"), iotest.ErrReader(broken)))
	if !errors.Is(err, broken) || !slices.Equal(got, []string{"1:whole"}) {
		t.Errorf("got %q and %v", got, err)
	}
}
