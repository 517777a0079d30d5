package ledger

import (
	"example.com/allot/internal/wire"
)

// Sight is what is stored of a running container whose worker has sent no word of it.
// It is 0 once a word has come, and for any container that was never under start_timeout and never late.
type Sight uint8

// These numbers are stored.
const (
	// Awaited means that start_timeout applies to it.
	Awaited Sight = 1 << iota
	// Unseen means that the word is late, which people are shown.
	Unseen
)

// SetSight changes what is stored of a running container's worker having seen it.
func (l *Ledger) SetSight(c *Container, sight Sight) { l.do(opSighted, &sighted{c, sight}) }

// sighted is a snapshot's record too.
type sighted struct {
	container *Container
	sight     Sight
}

func (e *sighted) code(c *codec) {
	c.container(&e.container, true)
	wire.Int(&c.Codec, &e.sight)
	c.expect(func() bool { return e.sight <= Awaited|Unseen }, "a known sight")
}

func (e *sighted) apply(l *Ledger) {
	c := e.container
	a := l.PartitionApp(c.Charged).App
	l.preserve(a)
	more := oneIf(e.sight&Unseen != 0) - oneIf(c.Sight&Unseen != 0)
	a.Sights += oneIf(e.sight != 0) - oneIf(c.Sight != 0)
	a.Unseen += more
	l.Node(c.Node).Unseen += more
	l.Unseen += more
	c.Sight = e.sight
}

// awaitUnseen follows a reload that turns start_timeout on. Of the other containers that run, nothing stored says whether they were seen.
func (l *Ledger) awaitUnseen() {
	for n := range l.nodes.All {
		for c := range l.RunningOn(n) {
			if c.Sight == Unseen {
				(&sighted{c, Unseen | Awaited}).apply(l)
			}
		}
	}
}

// writeSights follows an app's record.
func (c *codec) writeSights(a *App) {
	if a.Sights == 0 {
		return
	}
	for r := range c.l.Requests(a) {
		for container := range c.l.Containers(r) {
			if container.Sight != 0 {
				c.tag(tagSight)
				(&sighted{container, container.Sight}).code(c)
			}
		}
	}
}
