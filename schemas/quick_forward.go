package schemas

import (
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// This file has the quick paths of a router, which writes requests and reads the three results that every task brings.

// appendRequestQuickly writes a request that has only the usual fields, to the library's bytes. It returns nil for any other.
func appendRequestQuickly(dst []byte, r *Request) []byte {
	if !r.isUsual() {
		return nil
	}
	o := line(appendType(dst, "request"))
	if r.Time != nil {
		o = append(must(r.Time.AppendText(append(o.key("time"), '"'))), '"')
	}
	o = o.text("app", r.App).text("id", r.ID).text("user", r.User).resources(r.Resources).
		textIfAny("queue", r.Queue).wholeIfAny("count", int64(r.Count)).textIfAny("kind", r.Kind).
		wholeIfAny("priority", int64(r.Priority)).textIfAny("partition", r.Partition)
	if len(r.Nodes) > 0 {
		o = o.key("nodes").texts(r.Nodes)
	}
	o = o.wholeIfAny("retries", int64(r.Retries)).wholeIfAny("expected_seconds", r.ExpectedSeconds).stringsIfAny("tags", r.Tags)
	if r.Payload != nil {
		var err error
		o, err = jsontext.AppendFormat(o.key("payload"), r.Payload, exactly)
		if err != nil {
			return nil
		}
	}
	return append(o.stringsIfAny("meta", r.Meta).route(r.Route), '}')
}

func (r *Request) isUsual() bool {
	return len(r.Require)+len(r.Racks)+len(r.AvoidNodes)+len(r.After) == 0 && r.Cells == nil &&
		r.RelaxLocality == nil && r.RetryDelaySeconds == nil && r.MaxLosses == nil && !r.Gang && r.Within == "" &&
		r.MaxRunSeconds == 0 && r.MaxWaitSeconds == 0 && r.NotBefore == 0 && r.MaxRunning == 0 &&
		(r.Route == nil || r.Route.Moved == nil) && (r.Time == nil || *r.Time >= 0 && *r.Time <= MaxTime) && r.isUTF8()
}

// isUTF8 leaves it to the library to refuse text that is not.
func (r *Request) isUTF8() bool {
	valid := allUTF8(r.App, r.ID, r.User, r.Queue, r.Kind, r.Partition) && allUTF8(r.Nodes...)
	for name := range r.Resources {
		valid = valid && allUTF8(name)
	}
	for _, entries := range [...]map[string]string{r.Tags, r.Meta} {
		for key, value := range entries {
			valid = valid && allUTF8(key, value)
		}
	}
	return valid && (r.Route == nil || allUTF8(r.Route.Router))
}

func allUTF8(texts ...string) bool {
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return false
		}
	}
	return true
}

func (o line) wholeIfAny(name string, value int64) line {
	if value == 0 {
		return o
	}
	return o.whole(name, value)
}

func (o line) via(v *Via) line { return o.textIfAny("cell", v.Cell).route(v.Route) }

func (o line) route(r *Route) line {
	if r == nil {
		return o
	}
	o = append(o, `,"route":{"router":`...).quoted(r.Router)
	if r.Seq != 0 {
		o = strconv.AppendUint(o.key("seq"), r.Seq, 10)
	}
	if r.Moved != nil {
		o = append(o.key("moved"), must(json.Marshal(r.Moved, surely))...)
	}
	return append(o, '}')
}

func (p *plain) route() *Route {
	r := new(Route)
	for name := range p.members {
		switch string(name) {
		case "router":
			r.Router = p.text()
		case "seq":
			r.Seq = uint64(p.digits(longDigits))
		default:
			p.require(false)
		}
	}
	return r
}

// readResultQuickly reads an accept, an end or a done whose fields are in allot's own order, and plain. It returns nil for all else.
func readResultQuickly(data []byte) Decision {
	p := &plain{rest: data}
	var d Decision
	switch {
	case p.follows(`{"type":"accept"`):
		d = p.accept()
	case p.follows(`{"type":"end"`):
		d = p.end()
	case p.follows(`{"type":"done"`):
		d = p.done()
	}
	if string(p.rest) != "}" {
		return nil
	}
	return d
}

func (p *plain) accept() *Accept {
	d := &Accept{
		Header: p.head(), App: p.textOf("app"), Source: p.textOf("source"), Request: p.textOf("request"), Queue: p.textOf("queue"),
		Duplicate: p.flagOf("duplicate"), User: p.textOf("user"), Count: p.countOf("count"), Partition: p.textOf("partition"),
	}
	if p.field("resources") {
		d.Resources = p.resources()
	}
	d.Tags, d.NewApp, d.Meta, d.Via = p.stringsOf("tags"), p.flagOf("new_app"), p.stringsOf("meta"), p.via()
	return d
}

func (p *plain) end() *End {
	d := &End{
		Header: p.head(), Container: p.textOf("container"), App: p.textOf("app"), Source: p.textOf("source"),
		Request: p.textOf("request"), Queue: p.textOf("queue"), User: p.textOf("user"), Node: p.textOf("node"),
	}
	if p.field("resources") {
		d.Resources = p.resources()
	}
	d.Status, d.Message, d.RunMS = Status(p.textOf("status")), p.textOf("message"), p.wholeOf("run_ms")
	d.WillRetry, d.Tags, d.HeldMS, d.WaitMS = p.flagOf("will_retry"), p.stringsOf("tags"), p.wholeOf("held_ms"), p.wholeOf("wait_ms")
	d.Partition, d.Kind = p.textOf("partition"), p.textOf("kind")
	if p.field("exit_code") {
		d.ExitCode = new(p.digits(longDigits))
	}
	d.Signal, d.PeakMemoryMB, d.Meta, d.Via = p.textOf("signal"), p.wholeOf("peak_memory_mb"), p.stringsOf("meta"), p.via()
	p.require(d.Kind != "")
	return d
}

func (p *plain) done() *Done {
	return &Done{
		Header: p.head(), App: p.textOf("app"), Source: p.textOf("source"), Request: p.textOf("request"),
		Succeeded: p.countOf("succeeded"), Failed: p.countOf("failed"), Cancelled: p.countOf("cancelled"), Expired: p.countOf("expired"),
		Queue: p.textOf("queue"), User: p.textOf("user"), Tags: p.stringsOf("tags"), Meta: p.stringsOf("meta"), Via: p.via(),
	}
}

func (p *plain) head() Header {
	seq := p.wholeOf("seq")
	p.require(p.field("time"))
	at, usual := p.usualTime()
	p.require(usual)
	return Header{Seq: uint64(seq), Time: at}
}

func (p *plain) via() Via {
	v := Via{Cell: p.textOf("cell")}
	if p.field("route") {
		v.Route = p.route()
	}
	return v
}

// follows passes over text, if that is next.
func (p *plain) follows(text string) bool {
	if len(p.rest) < len(text) || string(p.rest[:len(text)]) != text {
		return false
	}
	p.rest = p.rest[len(text):]
	return true
}

// field passes over a field's name, if that is next.
func (p *plain) field(name string) bool {
	before := p.rest
	if p.follows(`,"`) && p.follows(name) && p.follows(`":`) {
		return true
	}
	p.rest = before
	return false
}

// textOf, like those below it, reads a field if that is next, and otherwise returns zero.
func (p *plain) textOf(name string) string {
	if !p.field(name) {
		return ""
	}
	return p.text()
}

func (p *plain) wholeOf(name string) int64 {
	if !p.field(name) {
		return 0
	}
	return p.digits(longDigits)
}

func (p *plain) countOf(name string) int {
	count := p.wholeOf(name)
	p.require(count <= math.MaxInt32)
	return int(count)
}

func (p *plain) flagOf(name string) bool {
	if !p.field(name) || p.follows("false") {
		return false
	}
	p.require(p.follows("true"))
	return true
}

func (p *plain) stringsOf(name string) map[string]string {
	if !p.field(name) {
		return nil
	}
	return p.strings()
}

func (p *plain) strings() map[string]string {
	entries := map[string]string{}
	for key := range p.members {
		entries[string(key)] = p.text()
	}
	return entries
}
