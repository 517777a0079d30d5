package ledger

import (
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/devices"
	"example.com/allot/schemas"
)

// NameDevices follows StateNode, if the heartbeat names other devices than the node had.
func (l *Ledger) NameDevices(n *Node, named schemas.Devices) {
	l.do(opDevicesNamed, &devicesNamed{n, named})
}

type devicesNamed struct {
	node  *Node
	named schemas.Devices
}

func (e *devicesNamed) code(c *codec) {
	c.node(&e.node)
	wire.Map(&c.Codec, &e.named, wire.Strings)
}

func (e *devicesNamed) apply(l *Ledger) {
	l.ensureDevices(e.node).Name(e.named)
	l.noteNode(NodeChanged, e.node)
}

func (l *Ledger) ensureDevices(n *Node) *devices.Table[ContainerID] {
	if n.Devices == nil {
		n.Devices, l.hasDevices = devices.NewTable[ContainerID](), true
	}
	return n.Devices
}

// GiveDevices directly follows a container's Start, and completes its allocate.
func (l *Ledger) GiveDevices(c *Container, given schemas.Devices) {
	l.do(opDevicesGiven, &devicesGiven{devicesHeld{c, given}})
}

type devicesGiven struct{ devicesHeld }

func (e *devicesGiven) code(c *codec) {
	e.devicesHeld.code(c)
	c.expect(func() bool { return c.l.output.LastAllocate() != nil }, "an allocate before it")
}

func (e *devicesGiven) apply(l *Ledger) {
	e.devicesHeld.apply(l)
	l.output.LastAllocate().Devices = e.names
}

// devicesHeld is the snapshot's record of what a container was given.
type devicesHeld struct {
	container *Container
	names     schemas.Devices
}

func (e *devicesHeld) code(c *codec) {
	c.container(&e.container, true)
	wire.Map(&c.Codec, &e.names, wire.Strings)
}

func (e *devicesHeld) apply(l *Ledger) {
	c := e.container
	fraction := l.Names.Fraction(l.Shape(l.RequestOf(c)).Resources) % devices.Whole
	l.ensureDevices(l.Node(c.Node)).Give(c.ID, devices.Holding{Names: e.names, Fraction: fraction})
}

// writeNamedDevices follows a node's record.
func (c *codec) writeNamedDevices(n *Node) {
	if named := n.Devices.Named(); len(named) > 0 {
		c.tag(tagNamedDevices)
		(&devicesNamed{n, named}).code(c)
	}
}

// writeHeldDevices follows an app's record.
func (c *codec) writeHeldDevices(a *App) {
	if !c.l.hasDevices || a.Running == 0 {
		return
	}
	for r := range c.l.Requests(a) {
		for held := range c.l.Containers(r) {
			if names := c.l.DevicesOf(held); names != nil {
				c.tag(tagHeldDevices)
				(&devicesHeld{held, names}).code(c)
			}
		}
	}
}

// DevicesOf returns the devices that a container holds, or nil. Only read them.
func (l *Ledger) DevicesOf(c *Container) schemas.Devices {
	if !c.Running {
		return nil
	}
	return l.Node(c.Node).Devices.Holding(c.ID).Names
}

func (l *Ledger) findGPU() { l.GPU = max(slices.Index(l.Names, schemas.GPU), 0) }

// beginFractions has every share and bound worked out again, since those of GPUs are no longer rounded to whole ones.
func (l *Ledger) beginFractions() {
	l.HasFractions = true
	for _, p := range l.Partitions {
		p.Version++
	}
}
