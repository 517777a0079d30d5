package check

import "example.com/allot/schemas"

// wholeDevice is all of a device, in thousandths.
const wholeDevice = 1000

// device is one of a node's.
type device struct{ node, resource, name id }

// holding is the devices that an allocate gives, each with the thousandths that the container has of it.
type holding struct {
	parts map[device]int64
	// miscounted is set if they are more or fewer than its resources say.
	miscounted bool
}

// holdingOf returns nil for an allocate that neither gives nor needs a device.
func (c *Checker) holdingOf(d *schemas.Allocate) *holding {
	fraction := d.Resources[schemas.GPUMilli]
	if len(d.Devices) == 0 && fraction%wholeDevice == 0 {
		return nil
	}
	h := &holding{parts: map[device]int64{}, miscounted: fraction%wholeDevice != 0 && d.Devices[schemas.GPU] == nil}
	for resource, names := range d.Devices {
		part, count := int64(wholeDevice), d.Resources[resource]
		if resource == schemas.GPU && fraction > 0 {
			part, count = fraction, 1
		}
		for _, name := range names {
			h.parts[device{c.names.id(d.Node), c.names.id(resource), c.names.id(name)}] += part
		}
		h.miscounted = h.miscounted || int64(len(names)) != count
	}
	return h
}

func (c *Checker) noteDevices(e *schemas.Heartbeat) {
	for resource, names := range e.Devices {
		for _, name := range names {
			c.devices.id(device{c.names.id(e.Node), c.names.id(resource), c.names.id(name)})
		}
	}
}

func (a *audit) takeDevices(r *record) {
	if r.devices == nil {
		return
	}
	if r.devices.miscounted {
		a.report.fail(DeviceOnce, "seq %d gives %s other devices than its resources need", r.seq, r.container)
	}
	for d, part := range r.devices.parts {
		a.held[d] += part
		if _, named := a.seen.devices.ids[d]; !named {
			a.report.fail(DeviceOnce, "seq %d gives %s %s, which %s never named", r.seq, a.name(d.resource), a.name(d.name), a.name(d.node))
		}
		if a.held[d] > wholeDevice {
			a.report.fail(DeviceOnce, "seq %d gives %s %s of %s, which is taken", r.seq, a.name(d.resource), a.name(d.name), a.name(d.node))
		}
	}
}

func (a *audit) freeDevices(start *record) {
	if start.devices == nil {
		return
	}
	for d, part := range start.devices.parts {
		a.held[d] -= part
	}
}
