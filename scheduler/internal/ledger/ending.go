package ledger

import (
	"cmp"
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/faults"
	"example.com/allot/scheduler/internal/history"
	"example.com/allot/schemas"
)

// Fate is what becomes of a container's index when an attempt ends.
type Fate uint8

// These numbers are stored.
const (
	Succeeded Fate = iota
	Failed
	Cancelled
	// Retried costs one of the request's retries, and RetriedAfterLoss one of its max_losses.
	Retried
	RetriedAfterLoss
	// RetriedForFree is for a container that allot itself stopped.
	RetriedForFree
)

// RunsAgain reports whether the index waits for another attempt.
func (f Fate) RunsAgain() bool { return f >= Retried }

// Ending is how an attempt ended, and what follows from that.
type Ending struct {
	Status  schemas.Status
	Message string
	// Loss is set if allot has given up on the container.
	Loss  schemas.LossReason
	Fate  Fate
	RunMS int64
	Exit  schemas.Exit
}

// End frees a running container.
func (l *Ledger) End(c *Container, how Ending) {
	e := ended{container: c, Ending: how, waitMS: c.WaitMS}
	e.code(l.write(extendedIf(how.Exit != schemas.Exit{}, opEndedWithTimes, opEndedWithExit)))
	e.apply(l)
}

type ended struct {
	container *Container
	Ending
	// extended is false only for one that the first release stored, whose end must stay as it was.
	extended bool
	waitMS   int64
}

func (e *ended) code(c *codec) {
	c.container(&e.container, true)
	wire.String(&c.Codec, &e.Status)
	wire.String(&c.Codec, &e.Message)
	wire.String(&c.Codec, &e.Loss)
	wire.Int(&c.Codec, &e.Fate)
	e.extended = c.extended
	if e.extended {
		wire.Int(&c.Codec, &e.RunMS)
		wire.Int(&c.Codec, &e.waitMS)
	}
	if c.third {
		codeExit(&c.Codec, &e.Exit)
	}
	c.expect(func() bool { return e.Fate <= RetriedForFree }, "a known fate")
}

func codeExit(c *wire.Codec, exit *schemas.Exit) {
	exited := exit.ExitCode != nil
	wire.Bool(c, &exited)
	if exited && c.Reading {
		exit.ExitCode = new(int64)
	}
	if exited {
		wire.Int(c, exit.ExitCode)
	}
	wire.String(c, &exit.Signal)
	wire.Int(c, &exit.PeakMemoryMB)
}

func (e *ended) apply(l *Ledger) {
	c := e.container
	r, charged, n := l.RequestOf(c), l.PartitionApp(c.Charged), l.Node(c.Node)
	a, heldMS := charged.App, int64(l.Now-c.Since)
	l.preserve(a)
	if !e.extended {
		e.RunMS = heldMS
	}
	e.decide(l, r, charged, n, heldMS)

	l.tally(a, n, e.Status, e.Loss)
	l.followStreak(c, a.User, n, e.Status, e.Loss)
	for q := charged.Queue; q != nil; q = q.Parent {
		q.Counters.CountEnd(e.Status, l.Shape(r).Size, heldMS)
	}
	// The members of a gang end together, so only one of them counts towards the user's run-time history.
	ranItsCourse := c.Stop == 0 && e.Loss == "" && (!r.Gang || c.Index == 0)
	if q := a.Queue; q.Policy == schemas.PolicyShortFirst && ranItsCourse && l.TermsOf(c).Expected > 0 {
		q.Habits = cmp.Or(q.Habits, new(history.Habits))
		q.Habits.Learn(a.User.Name, l.TermsOf(c).Expected, schemas.Duration(e.RunMS))
	}

	l.accountContainer(r, charged, false)
	l.vacate(r, c, charged, n)
	c.Running, c.Since = false, l.Now
	switch lost := e.Status == schemas.StatusLost; {
	case r.Gang:
		c.hasPast = true
		l.Gang(r).avoid(n, lost)
		l.adjourn(r)
	case e.Fate.RunsAgain() || lost && e.Fate == Failed:
		// A lost container is kept even without a retry, as it may yet report success.
		c.hasPast, c.WasLost = true, lost
		l.pasts.At(c.ID).add(e.Fate, lost, c, n)
	default:
		l.dropContainer(r, c)
	}
	switch e.Fate {
	case Succeeded:
		r.succeeded++
	case Failed:
		r.failed++
	case Cancelled:
		r.cancelled++
	default:
		l.sendBackIfFailed(r, e.Fate)
		l.requeue(r, c)
		l.addWaiting(r, l.Owner(r), 1)
	}
	if r.Traits&HasGate != 0 {
		l.Gate(r).DropTerms(c.Index)
		// Its place under max_running may have come free.
		l.addWaiting(r, l.Owner(r), 0)
	}
	l.recount(a)
}

func (e *ended) decide(l *Ledger, r *Request, charged *PartitionApp, n *Node, heldMS int64) {
	a := charged.App
	d := l.output.Ends.Next()
	d.Container, d.Request = l.containerNames(a, r, e.container)
	d.App, d.Queue, d.User, d.Node = a.Name, a.Queue.Path, a.User.Name, n.Name
	d.Source, d.Inherited = a.Reader(d.Request)
	d.Resources, d.Status, d.Message, d.RunMS = l.Shape(r).Resources, e.Status, e.Message, e.RunMS
	d.Exit, d.Route = e.Exit, a.Route()
	d.WillRetry = e.Fate.RunsAgain() || r.Gang && l.Gang(r).Reruns && !r.Cancelled
	if e.extended {
		d.HeldMS, d.WaitMS, d.Partition, d.Kind = heldMS, e.waitMS, charged.Queue.Partition.Name, l.Kind(r)
	}
	if r.hasExtras {
		extras := l.copyExtras(r)
		d.Tags, d.Meta = extras.Tags, extras.Meta
	}
	if e.Loss != "" {
		l.decide(&schemas.Lost{Container: d.Container, Node: d.Node, App: d.App, Source: d.Source, Inherited: d.Inherited, Request: d.Request, Reason: e.Loss})
	}
	l.decide(d)
}

// add notes the end of an attempt on a node.
func (p *Past) add(fate Fate, lost bool, c *Container, n *Node) {
	p.Losses += int32(oneIf(lost))
	p.Failures += int32(oneIf(fate == Retried))
	p.avoid(n, lost || fate == Retried && c.Stop == 0)
}

func (p *Past) avoid(n *Node, blamed bool) {
	if blamed && !slices.Contains(p.FailedOn, n) {
		p.FailedOn = append(p.FailedOn, n)
	}
}

// SucceedLate takes the word of a lost container that it succeeded. Its end has been
// published as lost and stays so, but its index does not run again.
func (l *Ledger) SucceedLate(c *Container) { l.do(opSucceededLate, &succeededLate{c}) }

type succeededLate struct{ container *Container }

func (e *succeededLate) code(c *codec) { c.container(&e.container, false) }

func (e *succeededLate) apply(l *Ledger) {
	c := e.container
	r, waited := l.RequestOf(c), c.Requeued
	l.preserve(l.Owner(r).App)
	r.succeeded++
	if waited {
		l.unqueue(r, c)
	} else {
		r.failed--
	}
	l.dropContainer(r, c)
	l.addWaiting(r, l.Owner(r), -oneIf(waited))
}

// MarkSlow notes that a container's worker finds it slow.
func (l *Ledger) MarkSlow(c *Container) { l.do(opSlowed, &slowed{c}) }

type slowed struct{ container *Container }

func (e *slowed) code(c *codec) { c.container(&e.container, true) }

func (e *slowed) apply(l *Ledger) {
	c := e.container
	a, n := l.PartitionApp(c.Charged).App, l.Node(c.Node)
	l.preserve(a)
	c.Slow = true
	a.Tallies.Change(n, func(t *faults.Tally) { t.Slow++ })
	n.Totals.Slow++
	l.noteNode(NodeCounted, n)
}

// Stop tells a running container's worker to end it, unless it has been told. It stays charged until it has ended.
func (l *Ledger) Stop(c *Container, reason Stop) {
	if c.Stop != 0 {
		return
	}
	// The worker is told whole seconds, so the grace is rounded up.
	graceSeconds := int64((l.Config.StopGrace + schemas.Second - 1) / schemas.Second)
	l.do(opStopped, &stopped{c, reason, graceSeconds})
}

type stopped struct {
	container    *Container
	reason       Stop
	graceSeconds int64
}

func (e *stopped) code(c *codec) {
	c.container(&e.container, true)
	c.stop(&e.reason)
	wire.Int(&c.Codec, &e.graceSeconds)
}

func (e *stopped) apply(l *Ledger) {
	c := e.container
	r, charged := l.RequestOf(c), l.PartitionApp(c.Charged)
	l.preserve(charged.App)
	c.Stop, c.GraceEnds = e.reason, l.Now.Add(schemas.Duration(e.graceSeconds)*schemas.Second)
	charged.Queue.addStopping(l.Node(c.Node), l.Shape(r).Size, 1)
	l.noteContainer(ContainerStopping, r, c)
	if e.reason == StopOverran {
		r.Overran = true
		l.noteRequest(RequestChanged, r, none)
	}
	d := &schemas.Stop{App: charged.App.Name, Node: l.Node(c.Node).Name, Reason: e.reason.Status(), GraceSeconds: e.graceSeconds}
	d.Container, d.Request = l.containerNames(charged.App, r, c)
	d.Source, d.Inherited = charged.App.Reader(d.Request)
	l.decide(d)
}

// Gang is the state of a request whose containers start together, and run again together.
// Its members are counted as they end, as if for good, and counted afresh if it runs again.
type Gang struct {
	// Broken is set from the first end that is not a success. Reruns says that the gang then runs again.
	Broken, Reruns bool
	// Provisional says that what broke it was no loss, and SpentRetry that this has cost a retry.
	Provisional, SpentRetry bool
	// blamed is what that end added to FailedOn.
	blamed  []*Node
	Meeting Meeting
	Past
}

// Gang returns the state of a request that is a gang.
func (l *Ledger) Gang(r *Request) *Gang { return &l.detailsOf(r).gang }

// BreakGang notes the end, just ahead, of the member that decides whether its gang runs again.
// If the gang is broken already, this end takes the place of the first.
func (l *Ledger) BreakGang(c *Container, fate Fate, lost bool) {
	l.do(opGangBroken, &gangBroken{c, fate, lost})
}

type gangBroken struct {
	container *Container
	fate      Fate
	lost      bool
}

func (e *gangBroken) code(c *codec) {
	c.container(&e.container, true)
	wire.Int(&c.Codec, &e.fate)
	wire.Bool(&c.Codec, &e.lost)
}

func (e *gangBroken) apply(l *Ledger) {
	c := e.container
	l.preserve(l.PartitionApp(c.Charged).App)
	g := l.Gang(l.RequestOf(c))
	l.sendBackIfFailed(l.RequestOf(c), e.fate)
	g.Broken, g.Reruns = true, e.fate.RunsAgain()
	g.Failures -= int32(oneIf(g.SpentRetry))
	g.Provisional, g.SpentRetry = !e.lost, !e.lost && e.fate == Retried
	g.FailedOn = slices.DeleteFunc(g.FailedOn, func(n *Node) bool { return slices.Contains(g.blamed, n) })
	earlier := len(g.FailedOn)
	g.add(e.fate, e.lost, c, l.Node(c.Node))
	g.blamed = slices.Clone(g.FailedOn[earlier:])
}

// Regroup has all of a gang wait again, those that had succeeded too.
func (l *Ledger) Regroup(r *Request) { l.do(opRegrouped, &regrouped{r}) }

type regrouped struct{ request *Request }

func (e *regrouped) code(c *codec) { c.request(&e.request) }

func (e *regrouped) apply(l *Ledger) {
	r := e.request
	l.preserve(l.Owner(r).App)
	g := l.Gang(r)
	*g = Gang{Past: g.Past}
	r.failed = 0
	for c := range l.Containers(r) {
		c.Since = l.Now
		l.requeue(r, c)
	}
	l.addWaiting(r, l.Owner(r), int(r.Count))
}
