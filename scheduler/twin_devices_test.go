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

const wholeDevice = 1000

// unitOf is how much of an amounts makes one of a resource.
func unitOf(i int) int64 {
	if i == gpuAt {
		return wholeDevice
	}
	return 1
}

// grain is what shares and bounds are rounded to.
func (t *twin) grain(i int) int64 {
	if t.hasFractions {
		return 1
	}
	return unitOf(i)
}

func (r *twinRequest) isFraction() bool { return r.size[gpuAt]%wholeDevice != 0 }

func noContainer(*twinContainer) bool        { return false }
func everyContainer(*twinContainer) bool     { return true }
func isNoMaster(c *twinContainer) bool       { return !c.request.master() }
func noReservation(*twinReservation) bool    { return false }
func everyReservation(*twinReservation) bool { return true }

// twinDevice is one of a node's, and the thousandths of it that are free.
type twinDevice struct {
	name string
	free int64
}

// spare lists a node's devices of one resource. Containers that were given none count as holding the first that nobody was given.
func (t *twin) spare(n *twinNode, i int, gone func(*twinContainer) bool) (spare []*twinDevice) {
	resource := resourceNames()[i]
	unnamed := t.running(func(c *twinContainer) bool { return c.node == n && c.devices[resource] == nil && !gone(c) })[i] / unitOf(i)
	for _, name := range n.Devices[resource] {
		d := &twinDevice{name, wholeDevice}
		holders := filter(t.containers, func(c *twinContainer) bool { return c.node == n && slices.Contains(c.devices[resource], name) })
		for _, c := range holders {
			d.free -= int64(count(!gone(c))) * min(c.request.size[i]*wholeDevice/unitOf(i), wholeDevice)
		}
		if len(holders) == 0 && unnamed > 0 {
			d.free, unnamed = 0, unnamed-1
		}
		spare = append(spare, d)
	}
	return spare
}

// takeDevices takes so many thousandths from the fullest devices that have room, and returns their names, or else nil and takes nothing.
func takeDevices(spare []*twinDevice, amount int64) (names []string) {
	part := min(amount, wholeDevice)
	roomy := filter(spare, func(d *twinDevice) bool { return d.free >= part })
	if int64(len(roomy)) < amount/part {
		return nil
	}
	slices.SortStableFunc(roomy, func(a, b *twinDevice) int { return int(a.free - b.free) })
	for _, d := range roomy[:amount/part] {
		d.free -= part
		names = append(names, d.name)
	}
	return names
}

// spareGPUs gives some reservations their room, the largest first. One that does not fit takes the emptiest GPUs whole.
func (t *twin) spareGPUs(n *twinNode, gone func(*twinContainer) bool, kept func(*twinReservation) bool) (spare []*twinDevice, allFit bool) {
	spare, allFit = t.spare(n, gpuAt, gone), true
	reservations := filter(t.reservationsOn(n), func(res *twinReservation) bool { return kept(res) && res.request.size[gpuAt] > 0 })
	slices.SortFunc(reservations, func(a, b *twinReservation) int { return int(b.request.size[gpuAt] - a.request.size[gpuAt]) })
	for _, res := range reservations {
		if wanted := res.request.size[gpuAt]; spare != nil && takeDevices(spare, wanted) == nil {
			allFit = false
			for range roundUp(wanted, wholeDevice) / wholeDevice {
				slices.MaxFunc(spare, func(a, b *twinDevice) int { return int(a.free - b.free) }).free = 0
			}
		}
	}
	return spare, allFit
}

// roomIf is the room that containers of a size could use, if some containers had ended and some reservations had theirs.
// No GPU has any until those reservations fit.
func (t *twin) roomIf(n *twinNode, size amounts, gone func(*twinContainer) bool, kept func(*twinReservation) bool) amounts {
	room := t.freeWithout(n, gone).plus(t.reserved(func(res *twinReservation) bool { return res.node == n && kept(res) }), -1)
	if wanted := size[gpuAt]; wanted > 0 && n.Devices["gpu"] != nil || wanted%wholeDevice != 0 {
		var usable int64
		for spare, allFit := t.spareGPUs(n, gone, kept); allFit && takeDevices(spare, wanted) != nil; {
			usable += wanted
		}
		room[gpuAt] = min(room[gpuAt], usable)
	}
	return room
}

// roomForOne is the room beside the reservations, with no more GPU than one container could use.
func (t *twin) roomForOne(n *twinNode) amounts {
	room := t.room(n)
	if n.Devices["gpu"] == nil {
		return room
	}
	var whole, largest int64
	spare, allFit := t.spareGPUs(n, noContainer, everyReservation)
	for _, d := range filter(spare, func(*twinDevice) bool { return allFit }) {
		whole, largest = whole+d.free/wholeDevice*wholeDevice, max(largest, d.free)
	}
	room[gpuAt] = min(room[gpuAt], max(whole, largest))
	return room
}

// holds reports whether a node would have room for its reservations and one more of a size, if some containers had ended.
func (t *twin) holds(n *twinNode, gone func(*twinContainer) bool, more amounts) bool {
	spare, allFit := t.spareGPUs(n, gone, everyReservation)
	return t.reservedOn(n).plus(more, 1).fits(t.freeWithout(n, gone)) && allFit && (spare == nil || more[gpuAt] == 0 || takeDevices(spare, more[gpuAt]) != nil)
}

// devicesFor returns those that a container gets. A fraction keeps off what is reserved, if it can.
func (t *twin) devicesFor(r *twinRequest, n *twinNode) schemas.Devices {
	given := schemas.Devices{}
	for i, resource := range resourceNames() {
		if r.size[i] == 0 || n.Devices[resource] == nil {
			continue
		}
		if i == gpuAt && r.isFraction() {
			spare, _ := t.spareGPUs(n, noContainer, everyReservation)
			given[resource] = takeDevices(spare, r.size[i])
		}
		if given[resource] == nil {
			given[resource] = takeDevices(t.spare(n, i, noContainer), r.size[i]*wholeDevice/unitOf(i))
		}
	}
	return given
}
