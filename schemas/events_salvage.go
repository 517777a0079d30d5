package schemas

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const byteOrderMark = "\uFEFF"

// outcomeStands ends the message about an invalid outcome that counts.
const outcomeStands = " (the outcome stands all the same)"

// remains is what can still be read of a record that may be broken.
type remains struct {
	eventType string
	// fields holds the values that say what the record is about. One that is
	// given twice, differently, is nil.
	fields map[string]jsontext.Value
}

// survey reads a record's outermost fields, as far as it is JSON.
func survey(data []byte) remains {
	fields := map[string]jsontext.Value{}
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if start, err := dec.ReadToken(); err != nil || start.Kind() != '{' {
		return remains{}
	}
	for {
		token, err := dec.ReadToken()
		if err != nil || token.Kind() != '"' {
			break
		}
		name := token.String()
		value, err := dec.ReadValue()
		if err != nil {
			break
		}
		switch name {
		case "type", "time", "meta", "app", "source", "id", "node", "worker", "cell", "route",
			"container", "status", "message", "run_ms", "allocated_at", "exit_code", "signal", "peak_memory_mb":
			if earlier, repeated := fields[name]; repeated && !bytes.Equal(earlier, value) {
				value = nil
			}
			fields[name] = value.Clone()
		}
	}
	return remains{eventType: textOf(fields["type"]), fields: fields}
}

func (r remains) hasWrongTime() bool {
	written := r.fields["time"]
	return written != nil && new(Time).UnmarshalJSON(written) != nil
}

// typeFault says why a record has no known type.
func (r remains) typeFault(data []byte) *FieldError {
	if len(bytes.TrimSpace(data)) == 0 {
		return problemf("the record is empty; an event is one JSON object")
	}
	var whole jsontext.Value
	if err := json.Unmarshal(data, &whole); err != nil {
		return explain(err)
	}
	switch stated := r.fields["type"]; {
	case whole.Kind() != '{':
		return problemf("an event is one JSON object, not %s", kindName(whole.Kind()))
	case stated == nil || isNull(stated):
		return at("type", problemf("is required"))
	case stated.Kind() != '"':
		return at("type", problemf("%v", mustBe("a string", stated)))
	}
	return at("type", problemf("unknown type %s%s", quote(r.eventType), suggest(r.eventType, eventTypes())))
}

// refuse describes the fault, and adds all that the event's sender needs for an answer.
func (r remains) refuse(fault *FieldError) *EventError {
	refusal := &EventError{Message: fault.Error()}
	var when *Time
	if json.Unmarshal(r.fields["time"], &when) == nil {
		refusal.Time = when
	}
	var meta Meta
	if json.Unmarshal(r.fields["meta"], &meta, strictly) == nil && checkMeta(meta) == nil {
		refusal.Meta = meta
	}
	app, id, node := r.name("app"), r.name("id"), r.name("node")
	switch r.eventType {
	case "request":
		if app != "" && id != "" {
			refusal.App, refusal.ID = app, id
		}
	case "heartbeat":
		refusal.Node, refusal.Worker = node, r.name("worker")
	case "cancel", "update":
		refusal.Order, refusal.App, refusal.ID = r.eventType, app, id
		refusal.Source = r.source()
	case "finish":
		refusal.Order, refusal.App = r.eventType, app
		refusal.Source = r.source()
	case "drain", "resume":
		refusal.Order, refusal.Node = r.eventType, node
	case "evacuate":
		refusal.Order, refusal.Cell = r.eventType, r.name("cell")
	case "config":
		refusal.Order = r.eventType
	case "outcome", "":
		refusal.Outcome = r.outcome()
	}
	refusal.Route = r.route()
	if refusal.Outcome != nil {
		refusal.Message += outcomeStands
	}
	return refusal
}

// name returns a field's value if that is a valid name, and otherwise nothing.
func (r remains) name(field string) string {
	if name := textOf(r.fields[field]); checkName(name) == nil {
		return name
	}
	return ""
}

func (r remains) source() string {
	if name := textOf(r.fields["source"]); ValidSourceName(name) {
		return name
	}
	return ""
}

// route returns what can be read of the route of an event that may have one, without Moved.
func (r remains) route() *Route {
	var read struct {
		Router string `json:"router"`
		Seq    uint64 `json:"seq"`
	}
	if topicOf(r.eventType) != TopicRequests || json.Unmarshal(r.fields["route"], &read) != nil {
		return nil
	}
	route := &Route{Router: read.Router, Seq: read.Seq}
	if checkRoute(route, nil) != nil {
		return nil
	}
	return route
}

// outcome returns nil unless both the container and the status can be read.
func (r remains) outcome() *Outcome {
	w := outcomeWire{Outcome: Outcome{Container: textOf(r.fields["container"]), Status: Status(textOf(r.fields["status"]))}}
	if _, fault := w.settle(); fault != nil {
		return nil
	}
	var message string
	if json.Unmarshal(r.fields["message"], &message, jsontext.AllowInvalidUTF8(true)) == nil {
		w.Message = cutMessage(message)
	}
	var runMS *int64
	if json.Unmarshal(r.fields["run_ms"], &runMS, strictly) == nil && ifSet(runMS, checkRunMS) == nil {
		w.RunMS = runMS
	}
	var allocatedAt *Time
	if json.Unmarshal(r.fields["allocated_at"], &allocatedAt, strictly) == nil {
		w.AllocatedAt = allocatedAt
	}
	// Each of these is left out if it is what made the event invalid.
	for _, name := range []string{"exit_code", "signal", "peak_memory_mb"} {
		exit := w.Exit
		if json.Unmarshal(fmt.Appendf(nil, "{%q:%s}", name, r.fields[name]), &exit, strictly) == nil && exit.check() == nil {
			w.Exit = exit
		}
	}
	return &w.Outcome
}
