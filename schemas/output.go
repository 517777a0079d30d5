package schemas

import (
	"fmt"
	"unicode/utf8"

	"example.com/allot/schemas/internal/quick"
)

// Stream is one of a container's two streams of output.
type Stream string

// The streams are kept apart, and each counts its own bytes.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// MaxOutputBytes bounds what one Output carries.
const MaxOutputBytes = 32 << 10

// Output is a record of the output topic: a part of what a container wrote. Its key is the app.
// It may be delivered twice, which its Offset shows.
type Output struct {
	// Time is by the node's clock.
	Time Time   `json:"time"`
	App  string `json:"app"`
	// Source is that of the Allocate.
	Source    string `json:"source,omitzero"`
	Request   string `json:"request"`
	Container string `json:"container"`
	// AllocatedAt is the time of the Allocate. It tells apart containers that had the same name.
	AllocatedAt Time   `json:"allocated_at"`
	Node        string `json:"node"`
	Stream      Stream `json:"stream"`
	// Offset is how many bytes the container had written to the stream before these.
	Offset int64 `json:"offset"`
	// Skipped is how many bytes just before these were left out.
	Skipped int64 `json:"skipped,omitzero"`
	// The bytes are in Text or, if they are not text, in Base64.
	Text   string `json:"text,omitzero"`
	Base64 []byte `json:"base64,omitzero"`
}

// Bytes returns what the container wrote.
func (o *Output) Bytes() []byte {
	if len(o.Base64) > 0 {
		return o.Base64
	}
	return []byte(o.Text)
}

// SetBytes puts data in the field that suits it, and may keep it.
func (o *Output) SetBytes(data []byte) {
	o.Text, o.Base64 = "", data
	if !utf8.Valid(data) {
		return
	}
	// JSON takes six bytes for a control character, so a record full of them would outgrow the topic's limit.
	text := string(data)
	if quotedSize(text) <= 2*MaxOutputBytes+len(`""`) {
		o.Text, o.Base64 = text, nil
	}
}

// AppendOutput appends o as one line of JSON, with no newline.
func AppendOutput(dst []byte, o *Output) []byte {
	return must(appendFields(appendType(dst, "output"), o, quick.Writing{Options: surely}))
}

func (o *Output) check() error {
	const maxOffset = 1 << 62
	switch {
	case o.Stream != Stdout && o.Stream != Stderr:
		return fmt.Errorf("stream: %s is neither stdout nor stderr", quote(string(o.Stream)))
	case o.Offset < 0 || o.Offset > maxOffset:
		return fmt.Errorf("offset: %d is out of range", o.Offset)
	}
	return nil
}
