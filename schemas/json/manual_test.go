package json

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"example.com/allot/internal/config"
	"example.com/allot/schemas"
)

const (
	eventsPage        = "../../docs/events.md"
	configurationPage = "../../docs/configuration.md"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// documentedFields returns what the manual's tables say of each field, by Go type and key.
func documentedFields(t *testing.T) map[string]map[string]string {
	typesUnder := map[string][]string{
		"From submitters": {"Request", "Cancel", "Update", "Finish"},

		"request": {"Request"}, "cancel": {"Cancel"}, "update": {"Update"}, "finish": {"Finish"}, "heartbeat": {"Heartbeat"}, "outcome": {"Outcome"},
		"config": {"Configure"}, "drain": {"Drain"}, "resume": {"Resume"},
		"evacuate": {"Evacuate"}, "lease": {"Lease"}, "route": {"Route", "Moved"},
		"Queues": {"Queue"}, "Users and mappings": {"User", "Mapping"}, "The cluster": {"Config"},
		"Partitions": {"Partition"}, "Faults": {"Faults"}, "Budgets": {"Budgets"}, "Sources": {"Source"},
	}
	row := regexp.MustCompile("^\\| `(\\w+)` \\| [^|]+ \\| ([^|]+) \\|$")
	fields := map[string]map[string]string{}
	var current []string
	for line := range strings.SplitSeq(readFile(t, eventsPage)+readFile(t, configurationPage), "\n") {
		if strings.HasPrefix(line, "##") {
			heading := strings.TrimLeft(line, "# ")
			current = typesUnder[heading]
			delete(typesUnder, heading)
			for _, name := range current {
				if fields[name] == nil {
					fields[name] = map[string]string{}
				}
			}
		} else if cells := row.FindStringSubmatch(line); cells != nil {
			for _, name := range current {
				fields[name][cells[1]] = cells[2]
			}
		}
	}
	if len(typesUnder) > 0 {
		t.Fatalf("the manual has lost these sections: %v", typesUnder)
	}
	return fields
}

func examples(t *testing.T, page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)\n```").FindAllStringSubmatch(readFile(t, page), -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s examples", page, language)
	}
	return blocks
}

func TestRecordsInTheManualAreReal(t *testing.T) {
	events, decisions, output, invalid := compile(t, "events"), compile(t, "decisions"), compile(t, "output"), compile(t, "invalid")
	for line := range strings.SplitSeq(strings.Join(examples(t, eventsPage, "json"), "\n"), "\n") {
		if d, err := schemas.DecodeDecision([]byte(line)); err == nil {
			if written := string(schemas.AppendDecision(nil, d)); written != line || decisions(line) != nil {
				t.Errorf("%s\nis written as %s: %v", line, written, decisions(line))
			}
		} else if record, err := schemas.DecodeOutput([]byte(line)); err == nil {
			if written := string(schemas.AppendOutput(nil, record)); written != line || output(line) != nil {
				t.Errorf("%s\nis written as %s: %v", line, written, output(line))
			}
		} else if record, err := schemas.DecodeInvalid([]byte(line)); err == nil {
			if _, err := schemas.DecodeEvent([]byte(record.Raw)); err == nil || err.Error() != record.Error || invalid(line) != nil {
				t.Errorf("%s: the error is %v: %v", line, err, invalid(line))
			}
		} else if _, err := schemas.DecodeEvent([]byte(line)); err != nil || events(line) != nil {
			t.Errorf("%s: %v: %v", line, err, events(line))
		}
	}
}

func TestConfigurationsInTheManualAreValid(t *testing.T) {
	validate := compile(t, "config")
	texts := []string{readFile(t, "../../deploy/allot.yaml")}
	for _, page := range []string{configurationPage, "../../docs/scheduling.md", "../../docs/clients.md"} {
		texts = append(texts, examples(t, page, "yaml")...)
	}
	for _, text := range texts {
		parsed, err := config.Parse("example", []byte(text))
		if err == nil {
			err = validate(string(parsed.JSON()))
		}
		if err != nil {
			t.Errorf("%s\n%v", text, err)
		}
	}
}
