package schemas

import (
	"bytes"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// readQuickly reads a request, an outcome or a heartbeat that is written plainly: with the usual
// fields, ASCII strings without escapes and unsigned whole numbers. That is twice as fast as the
// library's reflection. It returns nil for all else, so only the library ever says what is wrong.
func readQuickly(eventType, data []byte) wire {
	p := &plain{rest: data}
	var w wire
	switch string(eventType) {
	case "request":
		w = p.request()
	case "outcome":
		w = p.outcome()
	case "heartbeat":
		w = p.heartbeat()
	}
	if p.skipSpace(); p.failed || !p.typed || len(p.rest) > 0 || len(data) > MaxEventBytes {
		return nil
	}
	return w
}

func (p *plain) request() wire {
	w := new(requestWire)
	for name := range p.members {
		switch string(name) {
		case "app":
			w.App = p.text()
		case "id":
			w.ID = p.text()
		case "user":
			w.User = p.text()
		case "resources":
			w.Resources = p.resources()
		case "queue":
			w.Request.Queue, w.Queue = p.text(), &w.Request.Queue
		case "count":
			w.Request.Count, w.Count = int(p.whole()), &w.Request.Count
		case "kind":
			w.Request.Kind, w.Kind = p.text(), &w.Request.Kind
		case "priority":
			w.Priority = int(p.whole())
		case "retries":
			w.Retries = int(p.whole())
		case "expected_seconds":
			w.Request.ExpectedSeconds, w.ExpectedSeconds = p.whole(), &w.Request.ExpectedSeconds
		case "nodes":
			w.Nodes = p.texts()
		case "payload":
			w.Payload = p.value().Clone()
		case "route":
			w.Route = p.route()
		default:
			p.common(name, "request", &w.Timed, &w.Meta)
		}
	}
	return w
}

func (p *plain) outcome() wire {
	w := new(outcomeWire)
	for name := range p.members {
		switch string(name) {
		case "container":
			w.Container = p.text()
		case "status":
			w.Status = Status(p.text())
		case "run_ms":
			w.RunMS = new(p.whole())
		case "exit_code":
			w.ExitCode = new(p.whole())
		case "signal":
			w.Signal = p.text()
		case "peak_memory_mb":
			w.PeakMemoryMB = p.whole()
		case "allocated_at":
			w.AllocatedAt = p.time()
		default:
			p.common(name, "outcome", &w.Timed, &w.Meta)
		}
	}
	return w
}

func (p *plain) heartbeat() wire {
	w := new(heartbeatWire)
	for name := range p.members {
		switch string(name) {
		case "node":
			w.Node = p.text()
		case "capacity":
			w.Capacity = p.resources()
		case "rack":
			w.Rack = p.text()
		case "address":
			w.Address = p.text()
		case "partition":
			w.Partition = p.text()
		case "running":
			w.Running = p.texts()
		case "worker":
			w.Worker = p.text()
		default:
			p.common(name, "heartbeat", &w.Timed, &w.Meta)
		}
	}
	return w
}

func (p *plain) common(name []byte, eventType string, timed *Timed, meta *Meta) {
	switch string(name) {
	case "type":
		p.typed = string(p.quoted()) == eventType
	case "meta":
		*meta = p.strings()
	case "time":
		timed.Time = p.time()
	default:
		p.require(false)
	}
}

func (p *plain) time() *Time {
	if t, usual := p.usualTime(); usual {
		return &t
	}
	value, t := p.value(), new(Time)
	p.require(!isNull(value) && t.UnmarshalJSON(value) == nil)
	return t
}

// usualTime reads a time that is written as allot writes it, and otherwise reads nothing.
func (p *plain) usualTime() (_ Time, usual bool) {
	const length = len(`"2030-01-31T09:00:00.000Z"`)
	if len(p.rest) < length || p.rest[0] != '"' || string(p.rest[length-2:length]) != `Z"` {
		return 0, false
	}
	var instant time.Time
	err := instant.UnmarshalText(p.rest[1 : length-1])
	if err != nil || instant.UnixMilli() < 0 {
		return 0, false
	}
	p.rest = p.rest[length:]
	return Time(instant.UnixMilli()), true
}

// plain reads JSON until it meets something that is not plain. From then on it reads only zeros.
type plain struct {
	rest          []byte
	typed, failed bool
}

func (p *plain) require(condition bool) {
	if !condition {
		p.rest, p.failed = nil, true
	}
}

func (p *plain) skipSpace() {
	for len(p.rest) > 0 && (p.rest[0] == ' ' || p.rest[0] == '\n' || p.rest[0] == '\t' || p.rest[0] == '\r') {
		p.rest = p.rest[1:]
	}
}

// takes passes over mark, if that is next.
func (p *plain) takes(mark byte) bool {
	if p.skipSpace(); len(p.rest) == 0 || p.rest[0] != mark {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

// members yields each name of an object that has some, for the loop's body to read its value.
func (p *plain) members(yield func([]byte) bool) {
	var seen [12][]byte
	p.require(p.takes('{'))
	for count := 0; count == 0 || p.takes(','); count++ {
		name := p.quoted()
		for _, earlier := range seen[:count] {
			p.require(!bytes.Equal(name, earlier))
		}
		if p.require(count < len(seen) && p.takes(':')); p.failed || !yield(name) {
			return
		}
		seen[count] = name
	}
	p.require(p.takes('}'))
}

func (p *plain) quoted() []byte {
	p.require(p.takes('"'))
	end := bytes.IndexByte(p.rest, '"')
	if p.require(end >= 0 && isPlain(p.rest[:end])); p.failed {
		return nil
	}
	text := p.rest[:end]
	p.rest = p.rest[end+1:]
	return text
}

func (p *plain) text() string { return word(p.quoted()) }

// word spares the commonest texts an allocation.
func word(text []byte) string {
	switch string(text) {
	case MemoryMB:
		return MemoryMB
	case VCores:
		return VCores
	case string(StatusSucceeded):
		return string(StatusSucceeded)
	default:
		return string(text)
	}
}

func (p *plain) texts() []string {
	texts := []string{}
	if p.require(p.takes('[')); p.takes(']') {
		return texts
	}
	for more := true; more; more = p.takes(',') {
		texts = append(texts, p.text())
	}
	p.require(p.takes(']'))
	return texts
}

// A number of intDigits is an int on any machine, and one of longDigits an int64.
const intDigits, longDigits = 9, 18

func (p *plain) whole() int64 { return p.digits(intDigits) }

func (p *plain) digits(mostDigits int) (n int64) {
	p.skipSpace()
	digits := 0
	for ; digits < len(p.rest) && p.rest[digits]-'0' <= 9; digits++ {
		n = n*10 + int64(p.rest[digits]-'0')
	}
	if p.require(digits == 1 || digits > 1 && digits <= mostDigits && p.rest[0] != '0'); !p.failed {
		p.rest = p.rest[digits:]
	}
	return n
}

func (p *plain) resources() Resources {
	amounts := Resources{}
	for name := range p.members {
		amounts[word(name)] = p.whole()
	}
	return amounts
}

// value returns any JSON, which the library then checks.
func (p *plain) value() jsontext.Value {
	p.skipSpace()
	end, inText := 0, false
	for depth := 0; end < len(p.rest) && (inText || depth > 0 || p.rest[end] != ',' && p.rest[end] != '}'); end++ {
		switch c := p.rest[end]; {
		case c == '"':
			inText = !inText
		case inText && c == '\\':
			end++
		case inText:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	value := jsontext.Value(bytes.TrimRight(p.rest[:min(end, len(p.rest))], " \t\r\n"))
	p.rest = p.rest[len(value):]
	p.require(value.IsValid())
	return value
}
