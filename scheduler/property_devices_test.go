package scheduler_test

import (
	"example.com/allot/schemas"
)

// nameDevices has most nodes name theirs. One that is drawn again may so gain, lose or swap devices while it is busy.
func (w *world) nameDevices(h *schemas.Heartbeat) {
	if !w.forGPUs {
		return
	}
	if w.chance(85) {
		h.Capacity["gpu"] = 1 + w.Int64N(4)
	}
	h.Devices = schemas.Devices{}
	for _, resource := range []string{"gpu", "fpga"} {
		if count := h.Capacity[resource]; count > 0 && w.chance(80) {
			h.Devices[resource] = []string{"a", "b", "c", "d", "e"}[w.IntN(2):][:count]
		}
	}
}

func (w *world) askForGPUs(r *schemas.Request) {
	if !w.forGPUs || w.chance(20) {
		return
	}
	r.Resources["vcores"], r.Resources["memory_mb"] = oneOf[int64](w.dice, 1, 1, 2), 1024
	delete(r.Resources, "gpu")
	if w.chance(60) {
		r.Resources["gpu_milli"] = oneOf[int64](w.dice, 200, 300, 400, 500, 600, 750, 1000)
	} else {
		r.Resources["gpu"] = oneOf[int64](w.dice, 1, 1, 2)
	}
}
