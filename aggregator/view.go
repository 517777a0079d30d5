package aggregator

import (
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// View is the scheduler's state after one round. Nothing in it ever changes,
// so any number of readers may share it without stopping the scheduler.
type View struct {
	// Seq is that of the last decision.
	Seq      uint64
	Clusters []*schemas.ClusterRollup
	Queues   []*schemas.QueueRollup
	Stats    scheduler.Stats
	// Forgotten counts the ended requests and finished apps that were forgotten early.
	Forgotten int64
	// Partitions are those that the configuration names.
	Partitions map[string]schemas.Partition
}

// Capture takes a View, between rounds. Its cost grows with the number of queues.
func Capture(source Source) *View {
	return &View{
		Seq: source.Seq(), Clusters: source.Clusters(), Queues: source.Queues(), Stats: source.Stats(),
		Forgotten: source.Forgotten(), Partitions: source.Config().Partitions,
	}
}
