package compact

import (
	"strings"
	"testing"
)

func TestAGangTakesFewRacksAndThenFewNodes(t *testing.T) {
	// A node's name is its rack, its slots and perhaps a letter.
	for _, test := range []struct {
		nodes string
		count int
		want  string
	}{
		{"a3y a3x a2 a1", 7, "a3x a3x a3x a3y a3y a3y a1"},
		{"a3 a2 a1", 2, "a2 a2"},
		{"a1x a1y b4", 2, "b4 b4"},
		{"a3x a3y b2x b2y c3", 4, "b2x b2x b2y b2y"},
		{"a2 a1 b2 c1", 4, "a2 a2 a1 c1"},
		{"b1x b1y a1x a1y", 2, "a1x a1y"},
	} {
		var bins []Bin[string]
		for name := range strings.FieldsSeq(test.nodes) {
			bins = append(bins, Bin[string]{Node: name, Rack: name[:1], Slots: int(name[1] - '0')})
		}
		if got := strings.Join(Lay(bins, test.count, strings.Compare), " "); got != test.want {
			t.Errorf("%d on %s: got %s, want %s", test.count, test.nodes, got, test.want)
		}
	}
}
