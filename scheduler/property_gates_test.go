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

// amend holds, releases and changes some of the latest requests, or cancels some of their indexes.
func (w *world) amend() {
	d := w.gateDice
	for w.gated && len(w.sent) > 0 && d.chance(50) {
		r := oneOf(d, w.sent[max(len(w.sent)-8, 0):]...)
		meta := schemas.Meta{schemas.MetaCorrelation: fmt.Sprint(len(w.inputs))}
		if d.chance(25) {
			w.send(&schemas.Cancel{App: r.App, ID: r.ID, Indexes: []int{d.IntN(r.Count), d.IntN(r.Count + 1)}, KeepRunning: d.chance(30), Meta: meta})
			continue
		}
		w.send(&schemas.Update{
			App: r.App, ID: oneOf(d, "", r.ID), Meta: meta, Held: oneOf(d, nil, new(true), new(false), new(false)),
			Priority: oneOf(d, nil, nil, new(d.IntN(5)-1)), MaxRunSeconds: oneOf(d, nil, nil, new(1+d.Int64N(20))),
		})
	}
}
