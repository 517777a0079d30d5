package schemas

import (
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// appendQuickly writes the four decisions that every task brings, several times as fast as
// the library's reflection does, and to the same bytes. It returns nil for any other.
func appendQuickly(dst []byte, decision Decision) []byte {
	switch d := decision.(type) {
	case *Allocate:
		return append(line(dst).allocate(d), '}')
	case *Accept:
		return append(line(dst).accept(d), '}')
	case *End:
		return append(line(dst).end(d), '}')
	case *Done:
		return append(line(dst).done(d), '}')
	}
	return nil
}

func (o line) allocate(d *Allocate) line {
	o = o.head("allocate", &d.Header).text("container", d.Container).app(d.App, d.Source, d.Inherited).text("request", d.Request).
		whole("index", int64(d.Index)).whole("attempt", int64(d.Attempt)).
		text("queue", d.Queue).text("user", d.User).text("kind", d.Kind).text("node", d.Node).
		resources(d.Resources).text("locality", string(d.Locality)).whole("wait_ms", d.WaitMS)
	if d.Payload != nil {
		o = must(jsontext.AppendFormat(o.key("payload"), d.Payload, surely))
	}
	if len(d.Devices) > 0 {
		o = appendMap(o.key("devices"), d.Devices, line.texts)
	}
	return o.textIfAny("gang_leader", d.GangLeader).member(d.Gang).textIfAny("worker", d.Worker).stringsIfAny("meta", d.Meta)
}

func (o line) accept(d *Accept) line {
	o = o.head("accept", &d.Header).app(d.App, d.Source, d.Inherited).text("request", d.Request).text("queue", d.Queue)
	if d.Duplicate {
		o = o.flag("duplicate", true)
	}
	o = o.textIfAny("user", d.User)
	if d.Count != 0 {
		o = o.whole("count", int64(d.Count))
	}
	o = o.textIfAny("partition", d.Partition)
	if len(d.Resources) > 0 {
		o = o.resources(d.Resources)
	}
	o = o.stringsIfAny("tags", d.Tags)
	if d.NewApp {
		o = o.flag("new_app", true)
	}
	return o.stringsIfAny("meta", d.Meta).via(&d.Via)
}

func (o line) end(d *End) line {
	o = o.head("end", &d.Header).text("container", d.Container).app(d.App, d.Source, d.Inherited).text("request", d.Request).
		text("queue", d.Queue).text("user", d.User).text("node", d.Node).resources(d.Resources).
		text("status", string(d.Status)).textIfAny("message", d.Message).
		whole("run_ms", d.RunMS).flag("will_retry", d.WillRetry).stringsIfAny("tags", d.Tags)
	if d.Kind != "" {
		o = o.whole("held_ms", d.HeldMS).whole("wait_ms", d.WaitMS).text("partition", d.Partition).text("kind", d.Kind)
	}
	if d.ExitCode != nil {
		o = o.whole("exit_code", *d.ExitCode)
	}
	o = o.textIfAny("signal", d.Signal)
	if d.PeakMemoryMB != 0 {
		o = o.whole("peak_memory_mb", d.PeakMemoryMB)
	}
	return o.stringsIfAny("meta", d.Meta).via(&d.Via)
}

func (o line) done(d *Done) line {
	o = o.head("done", &d.Header).app(d.App, d.Source, d.Inherited).text("request", d.Request).
		whole("succeeded", int64(d.Succeeded)).whole("failed", int64(d.Failed)).whole("cancelled", int64(d.Cancelled))
	if d.Queue != "" {
		o = o.whole("expired", int64(d.Expired)).text("queue", d.Queue).text("user", d.User)
	}
	o = o.textIfAny("cause", d.Cause)
	if d.Skipped {
		o = o.flag("skipped", true)
	}
	return o.stringsIfAny("tags", d.Tags).stringsIfAny("meta", d.Meta).via(&d.Via)
}

// line is a JSON object that is being written.
type line []byte

func (o line) head(recordType string, h *Header) line {
	o = strconv.AppendUint(line(appendType(o, recordType)).key("seq"), h.Seq, 10)
	return append(must(h.Time.AppendText(append(o.key("time"), '"'))), '"')
}

func (o line) app(name, source string, inherited bool) line {
	o = o.text("app", name).textIfAny("source", source)
	if inherited {
		return o.flag("inherited", true)
	}
	return o
}

func (o line) key(name string) line { return append(append(append(o, ',', '"'), name...), '"', ':') }

func (o line) text(name, value string) line { return o.key(name).quoted(value) }

func (o line) textIfAny(name, value string) line {
	if value == "" {
		return o
	}
	return o.text(name, value)
}

func (o line) stringsIfAny(name string, entries map[string]string) line {
	if len(entries) == 0 {
		return o
	}
	return appendMap(o.key(name), entries, line.quoted)
}

func (o line) whole(name string, value int64) line { return o.key(name).number(value) }

func (o line) flag(name string, value bool) line { return strconv.AppendBool(o.key(name), value) }

func (o line) resources(amounts Resources) line {
	// Most containers have just these two, and two look-ups cost less than listing and sorting a map's keys.
	memory, hasMemory := amounts[MemoryMB]
	cores, hasCores := amounts[VCores]
	if len(amounts) == 2 && hasMemory && hasCores {
		o = append(o, `,"resources":{"`+MemoryMB+`":`...).number(memory)
		return append(o.whole(VCores, cores), '}')
	}
	return appendMap(o.key("resources"), amounts, line.number)
}

func (o line) number(value int64) line { return strconv.AppendInt(o, value, 10) }

func (o line) texts(list []string) line {
	o = append(o, '[')
	for i, text := range list {
		if i > 0 {
			o = append(o, ',')
		}
		o = o.quoted(text)
	}
	return append(o, ']')
}

func (o line) quoted(text string) line {
	if isPlain(text) {
		return append(append(append(o, '"'), text...), '"')
	}
	o, _ = jsontext.AppendQuote(o, text) // it replaces bad UTF-8, and only then has an error
	return o
}

func appendMap[V any](o line, entries map[string]V, appendValue func(line, V) line) line {
	keys := make([]string, 0, 4)
	for key := range entries {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	o = append(o, '{')
	for i, key := range keys {
		if i > 0 {
			o = append(o, ',')
		}
		o = appendValue(append(o.quoted(key), ':'), entries[key])
	}
	return append(o, '}')
}

// plainBytes has a 'y' for each byte that is plain, since one look-up is quicker than three comparisons.
const plainBytes = "nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn" + // control characters
	"yynyyyyyyyyyyyyyyyyyyyyyyyyyyyyy" + // space to ?, but for the quote
	"yyyyyyyyyyyyyyyyyyyyyyyyyyyynyyy" + // @ to _, but for the backslash
	"yyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyn" + // ` to ~, and then delete
	"nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn" + // the rest is not ASCII
	"nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn"

// isPlain reports whether text is printable ASCII that JSON needs no escape for.
func isPlain[T string | []byte](text T) bool {
	for i := range len(text) {
		if plainBytes[text[i]] == 'n' {
			return false
		}
	}
	return true
}
