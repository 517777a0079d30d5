package scheduler

// place starts containers one at a time, each for the request that is first at that
// moment, until none can start or the round's budget is spent.
func (s *Scheduler) place() {
	for again := true; again && !s.budgetSpent(); {
		again = false
		for _, p := range s.partitions {
			if !p.declared {
				// Only requests have named it, so it has never had a node.
				continue
			}
			before := s.seq
			permitted := s.permitMasters(p)
			s.placeIn(p)
			// A master's permit or start can free what its app asks of a partition that has had its turn.
			again = again || p.name != "" && (permitted || s.seq > before)
		}
		for _, p := range s.partitions {
			for p.lends && !s.budgetSpent() && s.lend(p) {
				// A borrower that has ceased to wait may have been holding others back.
				again = true
			}
		}
		// Users who have ceased to wait leave a larger master limit to the rest.
		for _, p := range s.partitions {
			again = s.permitMasters(p) || again
		}
		// What is stopping counts as room in a plan to preempt.
		again = again || s.stopOverruns()
	}
	for _, p := range s.partitions {
		if p.preemptEffort < preemptEffort {
			p.preemptEffort = 0
		}
	}
	// Placing gives no app a reason to end or to lose its admission.
	s.clearReviews()
}

func (s *Scheduler) placeIn(p *partition) {
	for !s.budgetSpent() {
		c := s.first(search{partition: p, reserving: true})
		// A request reserves only when one after it is about to take room.
		if c.act == actReserve && s.first(search{partition: p}).act == actNone {
			c = choice{}
		}
		switch c.act {
		case actNone:
			if !s.yieldToNeedy(p) && !s.yieldToMasters(p) && !s.yieldInStall(p) && !s.preempt(p) {
				return
			}
		case actReserve:
			if c.request.holdsHeadroom() || !s.holdHeadroomBefore(c.request) {
				for _, b := range *c.berths {
					s.reserve(c.request, b.node, false)
				}
			}
		case actUnreserve:
			s.unreserve(c.reservation)
		case actStart:
			yielded := c.reservation != nil && c.reservation.weak() && s.yieldToNeedy(p)
			if !yielded && (c.request.promise != nil || !s.holdHeadroomBefore(c.request)) {
				s.start(c)
			}
		}
	}
}

// start places a container, which takes the place of one of its request's promises wherever that was, or else a whole gang.
func (s *Scheduler) start(c choice) {
	r := c.request
	if r.gang != nil {
		s.releaseAll(r)
		for index, b := range *c.berths {
			s.placing = placed{request: r, index: index, node: b.node, locality: b.distance.locality(), backfills: c.backfillsOn(b.node)}
			s.do(&s.placing)
		}
		return
	}
	// A promise that ends frees room that the search did not see.
	packs := c.packs && len(c.node.partition.promised) == 0
	if r.promise != nil {
		s.direct.releasePromise(r, c.node)
	}
	s.placing = placed{request: r, index: c.index, node: c.node, locality: c.distance.locality(), backfills: c.backfillsOn(c.node)}
	if s.do(&s.placing); packs { // after the effect, which clears filling
		c.node.partition.filling = filling{shape: r.shape, node: c.node}
		if c.personal {
			c.node.partition.filling.user = r.app.user
		}
	}
}
