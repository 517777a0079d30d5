package scheduler_test

import (
	"maps"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

func describeDevices(devices schemas.Devices) (text string) {
	for _, resource := range slices.Sorted(maps.Keys(devices)) {
		text += " with " + resource + " " + strings.Join(devices[resource], ",")
	}
	return text
}

// devicesFor returns the first devices that are free. Containers that were given none count as holding the very first.
func (t *twin) devicesFor(r *twinRequest, n *twinNode) schemas.Devices {
	given := schemas.Devices{}
	for i, resource := range resourceNames() {
		if r.size[i] == 0 || n.Devices[resource] == nil {
			continue
		}
		free := filter(n.Devices[resource], func(name string) bool {
			return find(t.containers, func(c *twinContainer) bool { return c.node == n && slices.Contains(c.devices[resource], name) }) == nil
		})
		unnamed := t.running(func(c *twinContainer) bool { return c.node == n && c.devices[resource] == nil })[i]
		given[resource] = free[unnamed:][:r.size[i]]
	}
	return given
}
