package schemas

import (
	"bytes"
	"encoding/base64"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// frameBytes is what Schema Registry's serializers put first: a zero, and the schema's id.
const frameBytes = 5

// Unframe returns the JSON object of a record in Schema Registry's framing, and any other record as it is.
func Unframe(data []byte) []byte {
	if len(data) > frameBytes && data[0] == 0 && bytes.HasPrefix(bytes.TrimSpace(data[frameBytes:]), []byte("{")) {
		return data[frameBytes:]
	}
	return data
}

// cloudEvent has the attributes of a structured CloudEvent that allot reads. It may have any others.
type cloudEvent struct {
	Version     jsontext.Value `json:"specversion"`
	Type        jsontext.Value `json:"type"`
	Data        jsontext.Value `json:"data"`
	DataBase64  jsontext.Value `json:"data_base64"`
	Time        jsontext.Value `json:"time"`
	Traceparent jsontext.Value `json:"traceparent"`
}

// unwrap returns a record's event, and the CloudEvent around it, if any. With a fault, it returns what it could find.
func unwrap(data []byte) (event []byte, around cloudEvent, _ *FieldError) {
	data = bytes.TrimPrefix(Unframe(data), []byte(byteOrderMark))
	if len(data) > 0 && data[0] == 0 {
		return data, around, problemf("the record begins as Schema Registry's framing does, but no JSON object follows; allot reads neither Avro nor Protobuf")
	}
	if !bytes.Contains(data, []byte(`"specversion"`)) {
		return data, around, nil
	}
	err := json.Unmarshal(data, &around)
	hasData := isGiven(around.Data) || isGiven(around.DataBase64)
	// A plain event may have the word in its payload, or as an unknown field.
	if !isGiven(around.Version) || !hasData && newWire(textOf(around.Type)) != nil {
		return data, cloudEvent{}, nil
	}
	event, fault := around.event()
	if err != nil {
		fault = explain(err)
	}
	return event, around, fault
}

func isGiven(value jsontext.Value) bool { return len(value) > 0 && !isNull(value) }

// event also reads the forms that the SDKs write when they are given the event as text or as bytes.
func (c cloudEvent) event() ([]byte, *FieldError) {
	switch {
	case isGiven(c.Data) && isGiven(c.DataBase64):
		return c.Data, at("data_base64", problemf("cannot stand beside data"))
	case isGiven(c.DataBase64):
		event, err := base64.StdEncoding.DecodeString(textOf(c.DataBase64))
		return event, at("data_base64", refuseIf(err != nil, "must be Base64"))
	case c.Data.Kind() == '"':
		return []byte(textOf(c.Data)), nil
	}
	return c.Data, at("data", refuseIf(!isGiven(c.Data), "is required: a CloudEvent's data is the event"))
}

// lend gives an event the time and trace that only its CloudEvent has. It returns why that time is of no use.
func (c cloudEvent) lend(event Event) *FieldError {
	if trace := textOf(c.Traceparent); trace != "" && len(trace) <= MaxTraceparentBytes {
		AddMeta(event, MetaTraceparent, trace)
	}
	if _, timed := event.At(); timed || !isGiven(c.Time) {
		return nil
	}
	when := new(Time)
	if err := when.UnmarshalJSON(c.Time); err != nil {
		return at("time", problemf("%v", err))
	}
	event.(interface{ setTime(*Time) }).setTime(when)
	return nil
}

func (t *Timed) setTime(when *Time) { t.Time = when }
