package grants

import (
	"testing"

	"example.com/allot/schemas"
)

func TestOnlyWhatNoOtherSourceMayTouchIsOnesOwn(t *testing.T) {
	var x Index
	x.Follow(&schemas.Config{Sources: map[string]schemas.Source{
		"a": {Queues: []string{"prod", "root.prod.etl"}, Users: []string{"ana"}},
		"b": {Queues: []string{"prod.web", "production"}, Users: []string{schemas.Everyone}},
	}})
	for path, want := range map[string]string{"root": "", "root.prod": "", "root.prod.etl": "a", "root.prod.web": "", "root.production.x": "b"} {
		if got := x.OnlyIn(path); got != want {
			t.Errorf("%s is of %q, want %q", path, got, want)
		}
	}
	for user, want := range map[string]string{"ana": "", "bo": "b"} {
		if got := x.OnlyFor(user, "root.prod.web"); got != want {
			t.Errorf("%s is of %q, want %q", user, got, want)
		}
	}
}
