package yarn

import (
	"cmp"

	"example.com/allot/schemas"
)

// lifetimes is a queue's limits on how long an app lasts, as YARN inherits them.
type lifetimes struct {
	// most and usual are the maximum and the default, in seconds. One that is 0 or less is no limit.
	most, usual int64
	// usualIsWritten is set at and below a queue that has a default of its own.
	usualIsWritten bool
	// inheritedDefault is the default_max_run that allot hands to the queue's children, or nil.
	inheritedDefault *schemas.Duration
}

// readLifetimes writes only the keys in which allot's inheritance would not give the queue what YARN's does.
func (f *capacityFile) readLifetimes(q, parent *capacityQueue) {
	maximum, usual := f.of(q, "maximum-application-lifetime"), f.of(q, "default-application-lifetime")
	q.lifetimes = parent.lifetimes.child(f.lifetime(maximum), f.lifetime(usual))
	own := &q.lifetimes
	if own.most > 0 && own.usual > own.most {
		f.refuse(usual, "%d seconds is above the maximum-application-lifetime of %d in %s", own.usual, own.most, q.path)
		return
	}

	maxRun, defaultMaxRun := runLimit(own.most), runLimit(own.usual)
	if maxRun != runLimit(parent.lifetimes.most) {
		q.MaxRun = &maxRun
	}
	if defaultMaxRun != min(*cmp.Or(own.inheritedDefault, &maxRun), maxRun) {
		q.DefaultMaxRun, own.inheritedDefault = &defaultMaxRun, &defaultMaxRun
	}

	const counts = "counts each container's run, where YARN counts the app's whole life from its submission"
	if f.lifetime(maximum) > 0 {
		f.note(maximum, "became max_run, which %s; a request for more is rejected, where YARN shortens it", counts)
	}
	if f.lifetime(usual) > 0 {
		f.note(usual, "became default_max_run, which %s", counts)
	}
}

// lifetime returns -1, as YARN does, for one that is not written.
func (f *capacityFile) lifetime(s setting) int64 {
	if !s.written() {
		return -1
	}
	return f.whole(s)
}

// child returns the lifetimes of a child from its own two. One that is below 0 is inherited, and 0 lifts the parent's.
func (x lifetimes) child(most, usual int64) lifetimes {
	if most >= 0 {
		x.most = most
	}
	switch {
	case usual >= 0:
		x.usual, x.usualIsWritten = usual, true
	case x.usualIsWritten:
		// YARN takes the lower even if the maximum is none, and so drops the default there.
		x.usual = min(x.usual, x.most)
	default:
		x.usual = x.most
	}
	if x.usual <= 0 {
		x.usual = x.most
	}
	return x
}

func runLimit(seconds int64) schemas.Duration {
	if seconds <= 0 || seconds > schemas.MaxSeconds {
		return schemas.Never
	}
	return schemas.Duration(seconds) * schemas.Second
}
