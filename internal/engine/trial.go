package engine

import (
	"context"
	"slices"
	"sort"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

const (
	// maxCulprits bounds the search, during which nothing is scheduled. Past it, all that are still suspect are set aside.
	maxCulprits = 8
	appsPerPage = 10_000
)

// trial repeats a round that failed, each time on a new copy of the state.
// If a copy cannot be made, err is set and every later round counts as passed, so that the search ends.
type trial struct {
	ctx     context.Context
	options Options
	batch   scheduler.Batch
	// setAside has the apps that were held back already.
	setAside []schemas.AppName
	err      error
}

func (t *trial) onCopy(do func(*scheduler.Scheduler)) (passed bool) {
	var past *history
	if t.err == nil {
		past, t.err = recoverState(t.ctx, t.options)
	}
	if t.err != nil {
		return true
	}
	defer past.close()
	defer func() { passed = recover() == nil }()
	do(past.sched)
	return true
}

// passesWithout reports whether the round passes once some more apps are set aside.
func (t *trial) passesWithout(apps ...schemas.AppName) bool {
	return t.onCopy(func(s *scheduler.Scheduler) {
		s.SetAsideApps(slices.Concat(t.setAside, apps)...)
		t.options.Round(s, t.batch)
	})
}

// suspect returns the round's event, if it has one from a topic and passes without it. Otherwise later trials have no event.
func (t *trial) suspect(fromTopic bool) schemas.Event {
	inputs := t.batch.Inputs
	t.batch.Inputs = nil
	if !fromTopic || len(inputs) != 1 || !t.passesWithout() {
		return nil
	}
	t.batch.Inputs = inputs
	return inputs[0].Event
}

// culprits finds, by halving, the apps that must be set aside for the round to pass.
func (t *trial) culprits() (culprits []schemas.AppName) {
	suspects := t.apps()
	passesWithoutFirst := func(first int) bool { return t.passesWithout(slices.Concat(culprits, suspects[:first])...) }
	if !passesWithoutFirst(len(suspects)) {
		return nil
	}
	for len(suspects) > 0 && !passesWithoutFirst(0) {
		if len(culprits) == maxCulprits {
			return append(culprits, suspects...)
		}
		last := sort.Search(len(suspects)-1, func(i int) bool { return passesWithoutFirst(i + 1) })
		culprits, suspects = append(culprits, suspects[last]), suspects[:last]
	}
	return culprits
}

// apps lists those that are not yet set aside.
func (t *trial) apps() (apps []schemas.AppName) {
	listed := map[schemas.AppName]bool{}
	for _, app := range t.setAside {
		listed[app] = true
	}
	t.onCopy(func(s *scheduler.Scheduler) {
		for filter, more := (scheduler.Filter{Limit: appsPerPage}), true; more; {
			page := s.Apps(filter)
			for _, rollup := range page.Items {
				app := schemas.AppOf(rollup)
				if !listed[app] {
					listed[app], apps = true, append(apps, app)
				}
			}
			filter.From, more = page.Next, page.Next > 0
		}
	})
	return apps
}
