package limits

import (
	"testing"

	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

func TestQueueMastersCountsReachInWholeSteps(t *testing.T) {
	gauge := NewGauge(schemas.CalculatorMemory, resource.Of(262144), resource.Of(1024))
	leaf := Leaf{Gauge: &gauge, Min: 65536, Max: 229900}
	// Hadoop's answer: half of 224 steps, and the odd 524 MB add no step.
	if got := leaf.QueueMasters(schemas.One/2, leaf.Max); got != 114688 {
		t.Errorf("got %d, want 114688", got)
	}
}
