package scheduler_test

import "example.com/allot/schemas"

// timeStarts gives most configurations of some runs a start_timeout. It has dice of its own, so that the other runs stay as they are.
func (w *world) timeStarts(config *schemas.Config) *schemas.Config {
	if w.timesStarts && w.startDice.chance(75) {
		config.StartTimeout = new(w.startDice.seconds(2, 4, 20))
	}
	return config
}

// confirmStarts has every node but the first say that it has started some of its containers.
func (w *world) confirmStarts() {
	for _, a := range w.running {
		if w.timesStarts && a.Node != "n0" && w.startDice.chance(40) {
			w.send(&schemas.Outcome{Container: a.Container, Status: schemas.StatusStarted})
		}
	}
}
