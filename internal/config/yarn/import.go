// Package yarn turns the queue files of Hadoop YARN's capacity and fair schedulers
// into allot's configuration, and reports what it could not carry over.
//
// An app goes to the same queue as in YARN, except in these cases:
//
//   - A parent in allot creates either leaves or parents, and a note says which. YARN creates both.
//   - A rule that may not create, and a short name, find only listed queues. The capacity scheduler also counts created ones.
//   - A fair rule that may not create and leads to a parent gives way to the next rule. YARN rejects the app.
//   - A root.default that a fair rule would create is listed, so other rules may choose it.
//   - allot finds a queue by the end of its path, such as prod.etl, where the capacity scheduler may not.
//   - A rule that goes by an app's name is left out.
package yarn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/allot/internal/config"
	"example.com/allot/schemas"
)

// MaxBytes bounds a file.
const MaxBytes = 16 << 20

// Note is a setting that was not carried over as it stands or, with no Line,
// an assumption about something that the file does not hold.
type Note struct {
	Line    int
	Setting string
	Why     string
}

func (n Note) String() string {
	text := printable(n.Setting) + ": " + printable(n.Why)
	if n.Line == 0 {
		return text
	}
	return fmt.Sprintf("line %d: %s", n.Line, text)
}

// printable keeps a file's text short, on one line, and from driving a terminal.
func printable(text string) string {
	quoted := fmt.Sprintf("%.400q", text)
	return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(quoted[1 : len(quoted)-1])
}

// Import reads a capacity-scheduler.xml or a fair-scheduler.xml, and returns YAML that
// config.Parse accepts. The notes are in the file's order. An error has a line of text
// for each mistake, which begins with name and the mistake's line.
func Import(name string, data []byte) (yaml []byte, notCarried []Note, err error) {
	top, err := readXML(data)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	d := newDraft()
	switch top.name {
	case "configuration":
		readCapacity(d, top)
	case "allocations":
		readFair(d, top)
	default:
		d.refuse(top.setting(), "expected <configuration> (capacity scheduler) or <allocations> (fair scheduler)")
	}
	if len(d.mistakes) == 0 {
		d.finish()
		yaml = d.yaml()
		d.verify(yaml)
	}
	if len(d.mistakes) > 0 {
		var all []error
		for _, mistake := range byLine(d.mistakes) {
			all = append(all, fmt.Errorf("%s: %s", name, mistake))
		}
		return nil, nil, errors.Join(all...)
	}
	return yaml, byLine(d.notes), nil
}

func byLine(notes []Note) []Note {
	return slices.SortedStableFunc(slices.Values(notes), func(a, b Note) int { return cmp.Compare(a.Line, b.Line) })
}

// verify reads the result back, and blames a refusal on the nearest queue in the XML.
func (d *draft) verify(yaml []byte) {
	_, err := config.Parse("the result", yaml)
	if err == nil {
		return
	}
	q := d.root
	if fault, ok := errors.AsType[*schemas.FieldError](err); ok {
		err = fault
		for path := fault.Path[min(1, len(fault.Path)):]; len(path) > 1 && path[0] == "queues" && q.byName[path[1]] != nil; path = path[2:] {
			q = q.byName[path[1]]
		}
	}
	d.refuse(q.setting(), "allot cannot take this: %v", err)
}

// setting is a value in the file. The zero setting is one that is not written.
type setting struct {
	line        int
	name, value string
}

func (s setting) written() bool { return s.line > 0 }

func (s setting) text() string { return strings.TrimSpace(s.value) }

func (s setting) isTrue() bool { return strings.EqualFold(s.text(), "true") }

// report gathers the notes and the mistakes, so that reading need not stop at any value.
type report struct {
	notes, mistakes []Note
	noted           map[Note]bool
	// refused has the line and name of each setting with a mistake.
	refused map[setting]bool
	// stopped is set once the file has passed a limit, past which reading on would cost without bound.
	stopped bool
}

func (r *report) note(s setting, format string, args ...any) {
	if n := (Note{s.line, s.name, fmt.Sprintf(format, args...)}); !r.noted[n] {
		r.noted[n] = true
		r.notes = append(r.notes, n)
	}
}

func (r *report) assume(name, why string) { r.note(setting{name: name}, "%s", why) }

// refuse records a setting's first mistake. Any others would follow from the value that stands in for it.
func (r *report) refuse(s setting, format string, args ...any) {
	if !r.isRefused(s) {
		r.refusePart(s, format, args...)
	}
}

// refusePart records a mistake in one of the parts of a setting, such as a rule in a list of them.
func (r *report) refusePart(s setting, format string, args ...any) {
	const most = 1000
	mistake := Note{s.line, s.name, fmt.Sprintf(format, args...)}
	if r.stopped || r.noted[mistake] {
		return
	}
	if len(r.mistakes) == most {
		mistake.Why, r.stopped = fmt.Sprintf("reading stopped here, after %d mistakes", most), true
	}
	r.noted[mistake], r.refused[setting{line: s.line, name: s.name}] = true, true
	r.mistakes = append(r.mistakes, mistake)
}

func (r *report) isRefused(s setting) bool { return r.refused[setting{line: s.line, name: s.name}] }

// stop refuses a file that passes a limit.
func (r *report) stop(s setting, format string, args ...any) {
	r.refusePart(s, format, args...)
	r.stopped = true
}
