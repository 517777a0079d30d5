package history

import "example.com/allot/schemas"

// Ages counts apps by the minute in which they began, so that a rollup need not visit each. The zero Ages is empty.
type Ages map[schemas.Time]int

// Add counts an app that began at a time, or with times -1 ceases to.
func (x *Ages) Add(since schemas.Time, times int) {
	if *x == nil {
		*x = Ages{}
	}
	minute := since / schemas.Time(schemas.Minute)
	(*x)[minute] += times
	if (*x)[minute] == 0 {
		delete(*x, minute)
	}
}

// At returns the counts by age.
func (x *Ages) At(now schemas.Time) (ages schemas.AppAges) {
	for minute, apps := range *x {
		switch age := now/schemas.Time(schemas.Minute) - minute; {
		case age < 60:
			ages.From0 += apps
		case age < 300:
			ages.From60 += apps
		case age < 1440:
			ages.From300 += apps
		default:
			ages.From1440 += apps
		}
	}
	return ages
}
