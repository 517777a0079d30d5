package schemas

import "cmp"

// checkRunLimits checks a queue's max_run and default_max_run. The max_run that it inherits is nil if there is none.
func (q *Queue) checkRunLimits(inheritedMaxRun *Duration) *FieldError {
	most := *cmp.Or(q.MaxRun, inheritedMaxRun, new(Never))
	withinMaxRun := func(d Duration) *FieldError {
		if d > most {
			return problemf("%v is above the queue's max_run of %v", d, most)
		}
		return nil
	}
	return cmp.Or(
		at("max_run", ifSet(q.MaxRun, checkRunLimit)),
		at("default_max_run", ifSet(q.DefaultMaxRun, checkRunLimit)),
		at("default_max_run", ifSet(q.DefaultMaxRun, withinMaxRun)),
	)
}

// checkRunLimit allows what a request's max_run_seconds can be.
func checkRunLimit(d Duration) *FieldError {
	switch {
	case d == Never:
		return nil
	case d%Second != 0:
		return problemf("must be a whole number of seconds, not %v", d)
	}
	return inRange(d, Second, MaxSeconds*Second)
}

// checkUserMax refuses one under which no container could start.
func (t *treeCheck) checkUserMax(most Resources) *FieldError {
	holdsOneStep := func(name string) *FieldError {
		everyContainerTakesSome := name == MemoryMB || name == VCores
		if least := t.config.MinimumAllocation[name]; everyContainerTakesSome && most[name] < least {
			return problemf("%d is below minimum_allocation (%d)", most[name], least)
		}
		return nil
	}
	return cmp.Or(checkResources(most, 0), countResources(t.resources, most), eachEntry(most, holdsOneStep, anything))
}
