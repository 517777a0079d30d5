package schemas

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// GPU is the resource that counts GPUs.
const GPU = "gpu"

// Past one of these limits a heartbeat is refused. They keep an allocate within MaxDecisionBytes.
const (
	// MaxDevices bounds the devices of one node, of all resources together.
	MaxDevices = 256
	// MaxDeviceBytes has room for the UUID of a GPU, or of a part of one.
	MaxDeviceBytes = 64
)

// Devices gives the names of devices by resource. Each device is one unit of its resource.
type Devices map[string][]string

// settleDevices checks a heartbeat's devices, and counts them into its capacity where that leaves their resource out.
func settleDevices(h *Heartbeat) *FieldError {
	count := 0
	for _, names := range h.Devices {
		count += len(names)
	}
	if count > MaxDevices {
		return problemf("lists %d devices; the limit is %d", count, MaxDevices)
	}
	if len(h.Devices) > MaxResources {
		return problemf("names %d resources; the limit is %d", len(h.Devices), MaxResources)
	}
	if fault := eachEntry(h.Devices, checkName, checkDeviceNames); fault != nil {
		return fault
	}
	if len(h.Devices) == 0 || h.Capacity == nil {
		return nil
	}
	// Other events may have the same maps.
	h.Capacity, h.Devices = maps.Clone(h.Capacity), maps.Clone(h.Devices)
	for _, resource := range slices.Sorted(maps.Keys(h.Devices)) {
		listed := int64(len(h.Devices[resource]))
		if stated, has := h.Capacity[resource]; has && stated != listed {
			return at(resource, problemf("lists %d, and the capacity has %d", listed, stated))
		}
		if listed == 0 {
			delete(h.Devices, resource)
		} else {
			h.Capacity[resource] = listed
		}
	}
	return nil
}

func checkDeviceNames(names []string) *FieldError {
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return problemf("lists %s twice", quote(name))
		}
	}
	return eachItem(names, checkDeviceName)
}

// checkDeviceName keeps a name to what can stand in a variable's list, between commas.
func checkDeviceName(name string) *FieldError {
	return cmp.Or(
		refuseIf(name == "", "must not be empty"),
		checkText(name, MaxDeviceBytes),
		refuseIf(strings.Trim(name, plainNameBytes+".:/") != "", "may hold only letters, digits and -_.:/"),
	)
}

// NumberedDevices returns the names of so many devices: 0, 1 and so on.
func NumberedDevices(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	return names
}
