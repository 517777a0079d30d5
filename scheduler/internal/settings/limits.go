package settings

import (
	"cmp"
	"maps"

	"example.com/allot/schemas"
)

// Limits bounds how long a queue's containers run, and how much of it one user holds.
type Limits struct {
	// MaxRun is schemas.Never where there is none, and so is defaultMaxRun.
	MaxRun, defaultMaxRun schemas.Duration
	// UserMax is empty where there is none. Do not change it.
	UserMax schemas.Resources
}

func noLimits() Limits { return Limits{MaxRun: schemas.Never, defaultMaxRun: schemas.Never} }

// child returns the limits of a child that has some settings of its own.
func (x *Limits) child(own *schemas.Queue) Limits {
	child := Limits{MaxRun: *cmp.Or(own.MaxRun, &x.MaxRun), defaultMaxRun: *cmp.Or(own.DefaultMaxRun, &x.defaultMaxRun), UserMax: x.UserMax}
	if len(own.UserMax) > 0 {
		child.UserMax = schemas.Resources{}
		maps.Copy(child.UserMax, x.UserMax)
		maps.Copy(child.UserMax, own.UserMax)
	}
	return child
}

// DefaultMaxRun returns the time limit of a request that states none, or schemas.Never.
func (x *Limits) DefaultMaxRun() schemas.Duration { return min(x.defaultMaxRun, x.MaxRun) }

// HasUserMax reports whether any amount bounds what one user holds.
func (x *Limits) HasUserMax() bool { return len(x.UserMax) > 0 }
