package check

import "example.com/allot/schemas"

// unseen checks the end of a container that was lost for want of a word from its worker.
// The topics do not say whether a word came in time, so that is left to the checks of healthy nodes.
func (a *audit) unseen(start, end *record) {
	if !a.lostUnseen[end.container] {
		return
	}
	delete(a.lostUnseen, end.container)
	held := schemas.Duration(end.time - start.time)
	switch least := a.seen.leastStartTimeout; {
	case held < least:
		a.report.fail(UnseenInTime, "seq %d frees %s after %v, and no start_timeout was below %v", end.seq, end.container, held, least)
	case a.name(end.word) != string(schemas.StatusLost) || end.times != nil && end.times.runMS != 0:
		a.report.fail(UnseenInTime, "seq %d does not end %s as lost without having run", end.seq, end.container)
	}
}
