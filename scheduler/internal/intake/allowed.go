package intake

import (
	"cmp"
	"maps"

	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// checkAllowedIn objects to a request that its leaf could never run, however the cluster grew.
// The size is that of one container, rounded up.
func (x *Intake) checkAllowedIn(leaf *ledger.Queue, e *schemas.Request, size schemas.Resources) *objection {
	if !leaf.MayUse(e.Partition) {
		return object(schemas.RejectForbidden, "queue %s has no access to partition %q", leaf.Path, e.Partition)
	}
	most := x.l.Config.MaximumAllocation
	if name, above := firstAbove(size, 1, most); above {
		return object(schemas.RejectTooLarge, "%s %s is above the maximum_allocation of %s", resource.Written(size, name, 1), name, resource.Written(most, name, 1))
	}
	together := int64(1)
	if e.Gang {
		together = int64(max(e.Count, 1))
	}
	for q := leaf; q != nil; q = q.Parent {
		most = q.Settings.MaximumAllocation
		if name, above := firstAbove(size, 1, most); above {
			return object(schemas.RejectTooLarge, "%s %s is above the maximum_allocation of %s in queue %s", resource.Written(size, name, 1), name, resource.Written(most, name, 1), q.Path)
		}
		most = fair.FixedMax(q, e.Partition, x.l.Names)
		if name, above := firstAbove(size, together, most); above {
			return object(schemas.RejectTooLarge, "%s %s is above the max of %s of queue %s", resource.Written(size, name, together), name, resource.Written(most, name, 1), q.Path)
		}
	}
	return cmp.Or(checkUserMax(leaf, size, together), checkMaxRun(leaf, e.MaxRunSeconds))
}

// firstAbove returns the first resource, by name, of which so many containers need more than the most.
func firstAbove(size schemas.Resources, times int64, most schemas.Resources) (first string, above bool) {
	if len(most) == 0 {
		return "", false
	}
	size = size.InMilli()
	for name, limit := range most.InMilli() {
		if size[name]*times > limit && (!above || name < first) {
			first, above = name, true
		}
	}
	return first, above
}

// roundUp returns amounts in whole steps of minimum_allocation. Every container takes at least one step of memory and of vcores.
func (x *Intake) roundUp(amounts schemas.Resources) (size schemas.Resources, changed bool) {
	size = amounts
	if len(x.l.Config.MinimumAllocation) == 0 {
		return size, false
	}
	for name, step := range x.l.Config.MinimumAllocation {
		asked := amounts[name]
		fraction := name == schemas.GPU && x.l.Names.Fraction(amounts) > 0
		if step == 0 || asked == 0 && !fraction && name != schemas.MemoryMB && name != schemas.VCores {
			continue
		}
		rounded := (max(asked, 1) + step - 1) / step * step
		if rounded == asked {
			continue
		}
		if !changed {
			size, changed = maps.Clone(amounts), true
		}
		size[name] = rounded
		if fraction {
			delete(size, schemas.GPUMilli)
		}
	}
	return size, changed
}
