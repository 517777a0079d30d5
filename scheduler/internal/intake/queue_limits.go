package intake

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/schemas"
)

// checkMaxRun objects to a max_run_seconds that a leaf does not allow.
func checkMaxRun(leaf *ledger.Queue, seconds int64) *objection {
	if schemas.Duration(seconds)*schemas.Second <= leaf.MaxRun {
		return nil
	}
	return object(schemas.RejectTooLarge, "max_run_seconds: %d is above the max_run of %v (%d seconds) in queue %s",
		seconds, leaf.MaxRun, int64(leaf.MaxRun/schemas.Second), leaf.Path)
}

// checkUserMax objects if the containers that start together are more than one user may hold in a leaf.
func checkUserMax(leaf *ledger.Queue, size schemas.Resources, together int64) *objection {
	name, above := firstAbove(size, together, leaf.UserMax)
	if !above {
		return nil
	}
	return object(schemas.RejectTooLarge, "%s %s is above the user_max of %s in queue %s", resource.Written(size, name, together), name, resource.Written(leaf.UserMax, name, 1), leaf.Path)
}

// withDefaultMaxRun gives a request that states no time limit that of its leaf, if that has one.
func withDefaultMaxRun(leaf *ledger.Queue, e *schemas.Request, prepared *terms.Request) *terms.Request {
	limit := leaf.DefaultMaxRun()
	if e.MaxRunSeconds > 0 || limit == schemas.Never {
		return prepared
	}
	return prepared.WithMaxRun(limit)
}
