package schemas

import (
	"fmt"
	"strings"
	"testing"
)

func TestSpellingsOfATime(t *testing.T) {
	const nine = "2026-03-01T09:00:00.000Z"
	for written, want := range map[string]string{
		"2026-03-01 09:00:00Z":          nine,
		"2026-03-01T10:00:00+0100":      nine,
		"2026-03-01 10:00:00+01":        nine,
		"2026-03-01 03:30:00 -0530":     nine,
		"2026-03-01T09:00Z":             nine,
		"2026-03-01 09:00:00 UTC":       nine,
		"2026-03-01T10:00:00,25+01:00":  "2026-03-01T09:00:00.250Z",
		"2026-03-01 09:00:00.250+00:00": "2026-03-01T09:00:00.250Z",
		"2026-03-01 09:00:00":           "has no time zone",
		"2026-03-01 09:00:00 CST":       "must be RFC 3339",
		"01/03/2026 09:00Z":             "must be RFC 3339",
	} {
		var read Time
		err := read.UnmarshalJSON([]byte(`"` + written + `"`))
		if got := fmt.Sprint(read, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", written, got, want)
		}
	}
}

func TestAConfigurationsWordsHaveAnyLetterCase(t *testing.T) {
	const written = `{"placement":"Spread","resource_calculator":"MEMORY","node_timeout":"Never","root":{"queues":{"q":{"policy":"FIFO","state":"STOPPED"}}}}`
	loud, err := DecodeConfig([]byte(written))
	if err != nil {
		t.Fatal(err)
	}
	plain, err := DecodeConfig([]byte(strings.ToLower(written)))
	if err != nil || loud.Hash() != plain.Hash() {
		t.Errorf("got %s and %v", loud.JSON(), err)
	}
}

func TestAnUnknownFieldGetsAHintOnlyIfOneIsNear(t *testing.T) {
	for field, want := range map[string]string{
		"trace_id":  `trace_id: unknown field; fields of your own go into "meta"`,
		"name":      `name: unknown field; fields of your own go into "meta"`,
		"maxLosses": `maxLosses: unknown field; the nearest known is "max_losses"`,
	} {
		_, err := DecodeEvent([]byte(request(`,"` + field + `":"x"`)))
		if fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	_, err := DecodeConfig([]byte(`{"users":{"bo":{"team":null}}}`))
	if want := "users.bo.team: unknown field; the known ones are groups, max_running_apps"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestMappingsThatCouldDoNothingAreRefused(t *testing.T) {
	for mapping, want := range map[string]string{
		`"queue":"a","reject":true`:     "mappings.0.reject: takes no queue",
		`"queue":"a","next_if":"full"`:  "must be unusable, missing or never",
		`"queue":"b","create":"none"`:   "is neither a leaf",
		`"queue":"a","short_name":true`: "must start with a variable",
		`"queue":"%specified"`:          "no effect without override",
	} {
		_, err := DecodeConfig([]byte(`{"root":{"create_queues":true,"queues":{"a":{}}},"mappings":[{"user":"*",` + mapping + `}]}`))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", mapping, err, want)
		}
	}
}

func TestAMappingKeepsItsStoredForm(t *testing.T) {
	const stored = `"mappings":[{"user":"*","queue":"%user","override":true}]`
	config, err := DecodeConfig([]byte("{" + stored + "}"))
	if err != nil {
		t.Fatal(err)
	}
	if got := string(config.JSON()); !strings.Contains(got, stored) {
		t.Errorf("got %s, want it to hold %s", got, stored)
	}
}

func TestAnUnknownFieldThatIsNullIsAbsent(t *testing.T) {
	for more, want := range map[string]string{
		`,"trace_id":null,"payload":{"a": null},"span":null`: `{"a": null}`,
		`,"trace_id":null,"span":1`:                          `"span"`,
		`,"trace_id":null,"count":null,"count":2`:            "duplicate",
		`,"trace_id":null}{"a":1`:                            "after top-level value",
	} {
		var read requestWire
		err := unmarshalEvent([]byte(request(more)), &read)
		got := string(read.Payload)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", more, got, want)
		}
	}
}
