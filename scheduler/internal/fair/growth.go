package fair

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/share"
	"example.com/allot/schemas"
)

// MaxGrows reports whether a queue's own max of a resource is a part of the partition, short of all of it. The cluster need not have the resource.
func MaxGrows(q *ledger.PartitionQueue, resourceName string) bool {
	if resourceName == schemas.GPUMilli {
		resourceName = schemas.GPU
	}
	bound, own := maxOf(q.Queue, q.Partition.Name, resourceName, 1)
	_, fixed := bound.Fixed()
	return own && !fixed && bound != share.Everything()
}

// FactorCaps reports whether a user_limit_factor bounds a leaf's users, or will once its partition has nodes.
func FactorCaps(q *ledger.PartitionQueue) bool {
	return q.Queue.Settings.UserLimitFactor != nil && settingsIn(q.Queue, q.Partition.Name).Min != nil
}
