package scheduler_test

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// edited returns a copy of an event, a decision or a rollup with some of its texts set, as far as it has such fields.
func edited[T any](record T, texts map[string]string) T {
	original := reflect.ValueOf(record).Elem()
	clone := reflect.New(original.Type())
	clone.Elem().Set(original)
	for name, text := range texts {
		if field := clone.Elem().FieldByName(name); field.IsValid() {
			field.SetString(text)
		}
	}
	return clone.Interface().(T)
}

// textOf returns nothing for a field that the record lacks.
func textOf(record any, name string) string {
	if field := reflect.ValueOf(record).Elem().FieldByName(name); field.IsValid() {
		return field.String()
	}
	return ""
}

// fromSource deals a run's apps out to the main topic and two sources, so that all three use each name.
func (w *world) fromSource(input scheduler.Input) scheduler.Input {
	if !w.hasSources {
		return input
	}
	if e, configures := input.Event.(*schemas.Configure); configures {
		anything := schemas.Source{Queues: []string{"root"}, Users: []string{schemas.Everyone}}
		e.Config.Sources = map[string]schemas.Source{"s1": anything, "s2": anything}
	}
	number, err := strconv.Atoi(strings.TrimPrefix(textOf(input.Event, "App"), "app"))
	if err != nil {
		return input
	}
	texts, source := map[string]string{"App": fmt.Sprint("app", number/3)}, []string{"", "s1", "s2"}[number%3]
	switch input.Event.(type) {
	case *schemas.Cancel, *schemas.Update, *schemas.Finish:
		if byOperator := len(w.inputs)%2 == 0; byOperator {
			texts["Source"], source = source, ""
		}
	}
	input.Event, input.Source = edited(input.Event, texts), source
	return input
}

// The twin knows no sources. It is shown each source's app as one with a name of its own.

func twinName(app schemas.AppName) string {
	return strings.TrimSuffix(app.Name+"@"+app.Source, "@")
}

func realName(twinName string) schemas.AppName {
	name, source, _ := strings.Cut(twinName, "@")
	return schemas.AppName{Source: source, Name: name}
}

func inputsForTwin(inputs []scheduler.Input) (shown []scheduler.Input) {
	for _, input := range inputs {
		if source := cmp.Or(input.Source, textOf(input.Event, "Source")); source != "" {
			name := twinName(schemas.AppName{Source: source, Name: textOf(input.Event, "App")})
			input.Event = edited(input.Event, map[string]string{"App": name})
		}
		shown = append(shown, input)
	}
	return shown
}

func recordsForTwin[T any](records []T) (shown []T) {
	for _, record := range records {
		if app := schemas.AppOf(record); app.Source != "" {
			record = edited(record, map[string]string{"App": twinName(app), "Name": twinName(app)})
		}
		shown = append(shown, record)
	}
	return shown
}
