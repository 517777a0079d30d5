package quick

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Beyond these the scanner gives up. Looking for a repeated name takes time by the square of their number.
const mostLevels, mostNames = 64, 128

// scanner passes over JSON and checks it as the library does. Each method reports whether it succeeded.
type scanner struct {
	data []byte
	at   int
	// spaced says that some white space has been passed over.
	spaced bool
	// unescaped is room for the text of the last value that had escapes.
	unescaped []byte
}

// peek passes over white space, and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; !isSpace(c) {
			return c
		}
		s.spaced = true
	}
	return 0
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

func (s *scanner) ended() bool { return s.peek() == 0 && s.at == len(s.data) }

// take passes over mark, if that is next.
func (s *scanner) take(mark byte) bool {
	if s.peek() != mark {
		return false
	}
	s.at++
	return true
}

// word passes over true, false or null. White space must have been passed over.
func (s *scanner) word(word string) bool {
	end := s.at + len(word)
	if end > len(s.data) || string(s.data[s.at:end]) != word {
		return false
	}
	s.at = end
	return true
}

// text returns what a string says. That is a part of the data, or else it is put into room, which may be nil.
func (s *scanner) text(room *[]byte) (_ []byte, ok bool) {
	if s.peek() != '"' {
		return nil, false
	}
	data, start := s.data, s.at
	end := start + 1 + plainPrefix(data[start+1:])
	if end < len(data) && data[end] == '"' {
		s.at = end + 1
		return data[start+1 : end], true
	}
	for ; end < len(data) && data[end] != '"'; end++ {
		if data[end] == '\\' {
			end++
		}
	}
	if room == nil {
		room = new([]byte)
	}
	s.at = min(end+1, len(data))
	text, err := jsontext.AppendUnquote((*room)[:0], data[start:s.at])
	*room = text
	return text, err == nil
}

// name returns the name of an object's next member, and passes over the colon.
func (s *scanner) name() (_ []byte, ok bool) {
	name, ok := s.text(nil)
	return name, ok && s.take(':')
}

// number returns the bytes of one. White space must have been passed over.
func (s *scanner) number() (_ []byte, ok bool) {
	start := s.at
	s.word("-")
	ok = s.word("0") || s.digits()
	if s.word(".") {
		ok = ok && s.digits()
	}
	if s.word("e") || s.word("E") {
		_ = s.word("+") || s.word("-")
		ok = ok && s.digits()
	}
	return s.data[start:s.at], ok
}

func (s *scanner) digits() bool {
	start := s.at
	for s.at < len(s.data) && s.data[s.at]-'0' <= 9 {
		s.at++
	}
	return s.at > start
}

// raw returns the bytes of any value.
func (s *scanner) raw() (_ []byte, ok bool) {
	s.peek()
	start := s.at
	ok = s.skip(0)
	return s.data[start:s.at], ok
}

func (s *scanner) skip(level int) (ok bool) {
	switch s.peek() {
	case '"':
		_, ok = s.text(&s.unescaped)
	case '{':
		ok = level < mostLevels && s.skipObject(level+1)
	case '[':
		ok = level < mostLevels && s.list(func() bool { return s.skip(level + 1) })
	case 't', 'f', 'n':
		ok = s.word("true") || s.word("false") || s.word("null")
	default:
		_, ok = s.number()
	}
	return ok
}

func (s *scanner) skipObject(level int) bool {
	names := make([][]byte, 0, 8)
	return s.object(func(name []byte) bool {
		fresh := isFresh(name, names)
		names = append(names, name)
		return fresh && s.skip(level)
	})
}

func isFresh(name []byte, earlier [][]byte) bool {
	return len(earlier) < mostNames && !slices.ContainsFunc(earlier, func(other []byte) bool { return bytes.Equal(name, other) })
}

// object has member read the value of each name. It does not look for repeated names.
func (s *scanner) object(member func(name []byte) bool) bool {
	if !s.take('{') {
		return false
	}
	for more := s.peek() != '}'; more; more = s.take(',') {
		name, ok := s.name()
		if !ok || !member(name) {
			return false
		}
	}
	return s.take('}')
}

// list has item read each value.
func (s *scanner) list(item func() bool) bool {
	if !s.take('[') {
		return false
	}
	for more := s.peek() != ']'; more; more = s.take(',') {
		if !item() {
			return false
		}
	}
	return s.take(']')
}

// Find returns the text of one of an object's own members, or nil. It reads no further than that, and may return a part of data.
func Find(data []byte, name string) (text []byte) {
	s := scanner{data: data}
	s.object(func(member []byte) bool {
		if string(member) != name {
			return s.skip(0)
		}
		if found, ok := s.text(nil); ok {
			text = found
		}
		return false
	})
	return text
}

// Compact drops the white space of valid JSON, in place.
func Compact(value []byte) []byte {
	has := func(space byte) bool { return bytes.IndexByte(value, space) >= 0 }
	if !has(' ') && !has('\n') && !has('\t') && !has('\r') {
		return value
	}
	compact, inText, escaped := value[:0], false, false
	for _, c := range value {
		if inText || !isSpace(c) {
			compact = append(compact, c)
		}
		inText = inText != (c == '"' && !escaped)
		escaped = c == '\\' && !escaped
	}
	return compact
}

// plainBytes has a 'y' for each byte that is plain, since one look-up is quicker than three comparisons.
const plainBytes = "nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn" + // control characters
	"yynyyyyyyyyyyyyyyyyyyyyyyyyyyyyy" + // space to ?, but for the quote
	"yyyyyyyyyyyyyyyyyyyyyyyyyyyynyyy" + // @ to _, but for the backslash
	"yyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyn" + // ` to ~, and then delete
	"nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn" + // the rest is not ASCII
	"nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn"

// IsPlain reports whether text is printable ASCII that JSON needs no escape for.
func IsPlain[T string | []byte](text T) bool { return plainLength(text) == len(text) }

// plainLength returns how many bytes at the start of text are plain.
func plainLength[T string | []byte](text T) int {
	for i := range len(text) {
		if plainBytes[text[i]] == 'n' {
			return i
		}
	}
	return len(text)
}

// plainPrefix is plainLength, eight bytes at a time.
func plainPrefix(data []byte) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	at := 0
	for ; at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at:])
		// Each part sets the high bit of some bytes: those below a space, quotes, backslashes, and those from delete on.
		// A carry can set others too, but only after the first such byte.
		special := (word - ' '*ones) | ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones) | (word + ones) | word
		if special&highBits != 0 {
			return at + bits.TrailingZeros64(special&highBits)/8
		}
	}
	return at + plainLength(data[at:])
}
