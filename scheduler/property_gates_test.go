package scheduler_test

import (
	"fmt"

	"example.com/allot/schemas"
)

// keepBack gives some requests parents, a not_before or a max_running. It has dice of its own, so that two runs in three stay as they are.
func (w *world) keepBack(r *schemas.Request) {
	d := w.gateDice
	for w.gated && d.chance(35) {
		switch d.IntN(5) {
		case 0:
			r.NotBefore = w.now.Add(d.seconds(0, 1, 2, 5, 30))
		case 1:
			r.MaxRunning = (1 + d.IntN(3)) * count(!r.Gang)
		default:
			parent := fmt.Sprint("r", len(w.sent)+1+d.IntN(3))
			siblings := filter(w.sent, func(other *schemas.Request) bool { return other.App == r.App })
			if len(siblings) > 0 && d.chance(80) {
				parent = oneOf(d, siblings[max(len(siblings)-3, 0):]...).ID
			}
			r.After = append(r.After, schemas.Parent{ID: parent, On: oneOf(d, "", "", schemas.OnEnded, schemas.OnEnded, schemas.OnFailed)})
		}
	}
}
