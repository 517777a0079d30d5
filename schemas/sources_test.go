package schemas

import (
	"reflect"
	"strings"
	"testing"
)

func TestContainerIDsAreReadAsTheyAreWritten(t *testing.T) {
	longest := strings.Repeat("n", MaxNameBytes)
	for text, id := range map[string]ContainerID{
		"etl/maps/3.1":          {App: "etl", Request: "maps", Index: 3, Attempt: 1},
		"etl/maps/3.1@team-a":   {Source: "team-a", App: "etl", Request: "maps", Index: 3, Attempt: 1},
		"a/b/0.0@team-a/r/0.0":  {App: "a/b/0.0@team-a", Request: "r"},
		"etl/0.0@team-a/0.0@b2": {Source: "b2", App: "etl", Request: "0.0@team-a"},
		longest + "/" + longest + "/999999.2000000@" + longest[:MaxSourceBytes]: {
			Source: longest[:MaxSourceBytes], App: longest, Request: longest, Index: MaxCount - 1, Attempt: 2 * MaxRetries,
		},
	} {
		if got, ok := ParseContainerID(text); !ok || got != id || id.String() != text || checkContainer(text) != nil {
			t.Errorf("%s is read as %+v, written as %s, and checked as %v", text, got, id, checkContainer(text))
		}
	}
	for _, text := range []string{"", "a/0.0", "/r/0.0", "a//0.0", "a/r/0", "a/r/00.0", "a/r/+1.0", "a/r/0.0@", "a/r/0.0@s@t", "a/r/0@s.0"} {
		if id, ok := ParseContainerID(text); ok {
			t.Errorf("%q is read as %+v", text, id)
		}
	}
}

func TestEveryRecordOfAnAppGivesItsSource(t *testing.T) {
	for _, record := range []any{
		new(Allocate), new(Stop), new(Lost), new(Reserve), new(Unreserve), new(Accept),
		new(Reject), new(Answer), new(Progress), new(End), new(Done), new(AppRollup),
	} {
		fields := reflect.ValueOf(record).Elem()
		fields.FieldByName("Source").SetString("team-a")
		if SourceOf(record) != "team-a" || AppOf(record).Source != "team-a" {
			t.Errorf("%T is for %q, and of %+v", record, SourceOf(record), AppOf(record))
		}
		fields.FieldByName("Inherited").SetBool(true)
		if SourceOf(record) != "team-a" || AppOf(record).Source != "" {
			t.Errorf("an inherited %T is for %q, and of %+v", record, SourceOf(record), AppOf(record))
		}
	}
}

func TestAnAppsRollupKeyHasItsSource(t *testing.T) {
	named := RollupHeader{Name: "etl"}
	for want, r := range map[string]*AppRollup{
		"app@a/etl":  {RollupHeader: named, Source: "a"},
		"app/@a/etl": {RollupHeader: RollupHeader{Name: "@a/etl"}},
		"app/etl":    {RollupHeader: named, Source: "a", Inherited: true},
	} {
		if got := RollupKey(r); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
