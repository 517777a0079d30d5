package scheduler

// SetAside names the apps whose waiting work may not start, reserve or preempt, and whose time limits are
// not enforced, in place of those that were named before. What they run goes on. It is meant for work on which
// the scheduler fails. It is not stored, so a scheduler that recovers from the same journal tries them again.
func (s *Scheduler) SetAside(apps ...string) {
	for _, a := range s.setAside {
		if s.apps.get(a.handle) == a {
			s.markSetAside(a, false)
		}
	}
	s.setAside = nil
	for _, name := range apps {
		if a := s.appsByName[name]; a != nil {
			s.markSetAside(a, true)
			s.setAside = append(s.setAside, a)
		}
	}
}

func (s *Scheduler) markSetAside(a *app, aside bool) {
	a.setAside = aside
	for _, r := range a.openRequests() {
		r.reorder()
		// Timers that fell due meanwhile were dropped.
		s.watchWait(r)
		for _, t := range r.tasks {
			if t != nil && t.node != nil {
				s.watchRunTime(t)
			}
		}
	}
	a.recount()
	s.appChanged(a)
	s.pending.placing = true
}
