package display

import (
	"errors"
	"strings"
	"testing"

	"example.com/allot/schemas"
)

func TestUnseenContainersAreShown(t *testing.T) {
	var out strings.Builder
	err := errors.Join(
		Explanation(&out, &schemas.Explanation{App: "holds", Running: 3, Unseen: 2, UnseenOn: []string{"n1", "n2"}}),
		Explanation(&out, &schemas.Explanation{App: "waits", Waiting: []schemas.Wait{{Request: "r", Reason: schemas.WaitBusy, Unseen: 1}}}),
		Nodes(&out, []schemas.ListedNode{{Running: 3, Unseen: 2}}),
	)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"Unseen: 2 containers", "Look at n1, n2.", "start_timeout", "held by 1 container of", "3 (2 unseen)"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &out)
		}
	}
}
