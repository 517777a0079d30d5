package logs

import (
	"fmt"
	"testing"

	"example.com/allot/schemas"
)

func TestOutputIsOfTheSourceInItsIDOrOfOneThatInheritedIt(t *testing.T) {
	records := []*schemas.Output{
		{Container: "a/main/0.0"}, {Container: "a/red/0.0@red", Source: "red"}, {Container: "a/plain/0.0@red"}, {Container: "a/old/0.0", Source: "red"},
	}
	for source, want := range map[string]string{"": "[0 3]", "red": "[1 2 3]", "blue": "[]"} {
		var seen []int
		for i, record := range records {
			if len(Names{{App: "a", Source: source}}.ofOutput(record)) > 0 {
				seen = append(seen, i)
			}
		}
		if fmt.Sprint(seen) != want {
			t.Errorf("the source %q sees %v, want %s", source, seen, want)
		}
	}
}
