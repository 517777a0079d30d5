// Package transcript prints containers' output for people. It is text to show, never to obey:
// no control character gets through, and where lines are labelled, each has its own container's label.
package transcript

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/allot/internal/cli/display"
	"example.com/allot/schemas"
)

// Printer writes each stream of a container to the same stream of its own. It is not safe for concurrent use.
type Printer struct {
	stdout, stderr io.Writer
	labelled       bool
	// allocated has each container that has been seen, since a name can be used again.
	allocated map[string]schemas.Time
	// unfinished has the streams that are in the middle of a line.
	unfinished map[streamID]*line
}

type streamID struct {
	container string
	stream    schemas.Stream
}

// NewPrinter returns a Printer. One that is not labelled starts to label when it meets a second container.
func NewPrinter(stdout, stderr io.Writer, labelled bool) *Printer {
	return &Printer{stdout: stdout, stderr: stderr, labelled: labelled, allocated: map[string]schemas.Time{}, unfinished: map[streamID]*line{}}
}

// Print writes a record, after a mark if bytes are missing before it.
func (p *Printer) Print(record *schemas.Output) error {
	err := p.meet(record)
	if err != nil {
		return err
	}
	id := streamID{record.Container, record.Stream}
	l := cmp.Or(p.unfinished[id], p.newLine(id))
	var text bytes.Buffer
	if record.Skipped > 0 {
		l.finish(&text)
		text.WriteString(Mark(record) + "\n")
	}
	l.add(&text, record.Bytes())
	p.unfinished[id] = l
	if l.idle() {
		delete(p.unfinished, id)
	}
	_, err = text.WriteTo(p.writer(id))
	return err
}

// Mark words the gap before a record.
func Mark(record *schemas.Output) string {
	return fmt.Sprintf("allot: %d bytes are left out here, of the %s of %s", record.Skipped, record.Stream, plainName(record.Container))
}

// meet deals with a container's first record.
func (p *Printer) meet(record *schemas.Output) error {
	at, seen := p.allocated[record.Container]
	if seen && at == record.AllocatedAt {
		return nil
	}
	var err error
	if !p.labelled && len(p.allocated) > 0 {
		p.labelled = true
		err = p.Flush()
	}
	p.allocated[record.Container] = record.AllocatedAt
	if !seen {
		return err
	}
	return cmp.Or(err, p.End(record.Container),
		display.Linef(p.stderr, "allot: what follows of %s is from another run, allocated at %s", plainName(record.Container), record.AllocatedAt))
}

func (p *Printer) newLine(id streamID) *line {
	if !p.labelled {
		return &line{}
	}
	return &line{label: "[" + plainName(id.container) + "] "}
}

// plainName quotes a name that could pass for the end of a label, or that has something to escape.
func plainName(name string) string {
	quoted := strconv.Quote(name)
	if strings.ContainsAny(name, "[] ") || quoted != `"`+name+`"` {
		return quoted
	}
	return name
}

func (p *Printer) writer(id streamID) io.Writer {
	if id.stream == schemas.Stderr {
		return p.stderr
	}
	return p.stdout
}

// End finishes the last lines of a container that will print no more.
func (p *Printer) End(container string) error {
	return cmp.Or(p.finish(streamID{container, schemas.Stdout}), p.finish(streamID{container, schemas.Stderr}))
}

// Break lets the caller write a line of its own. A labelled line is held until it is whole, so it needs none.
func (p *Printer) Break() error {
	if p.labelled {
		return nil
	}
	return p.Flush()
}

// Flush finishes every line.
func (p *Printer) Flush() (err error) {
	byContainer := func(a, b streamID) int { return cmp.Compare(a.container, b.container) }
	for _, id := range slices.SortedFunc(maps.Keys(p.unfinished), byContainer) {
		err = cmp.Or(err, p.End(id.container))
	}
	return err
}

func (p *Printer) finish(id streamID) error {
	l := p.unfinished[id]
	if l == nil {
		return nil
	}
	delete(p.unfinished, id)
	var text bytes.Buffer
	l.finish(&text)
	_, err := text.WriteTo(p.writer(id))
	return err
}
