package scheduler_test

// place predicts all of a round's placement.
func (t *twin) place() {
	for again := true; again; {
		again = false
		for _, p := range t.partitions() {
			again = t.permitMasters(p) || again
			for t.preemptFirst(p) {
				again = true
			}
			for t.step(p) {
				again = true
				if len(t.predicted) > 5000 {
					panic("placing does not end")
				}
			}
		}
		for _, p := range filter(t.partitions(), t.lends) {
			for t.lend(p) {
				again = true
			}
		}
		for _, p := range t.partitions() {
			again = t.permitMasters(p) || again
		}
		again = again || t.stopOverruns()
	}
}
