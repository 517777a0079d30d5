package scheduler_test

import (
	"fmt"
	"maps"
	"slices"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// run is the whole input of a scheduler.
type run []scheduler.Batch

// world plays the nodes, users and operators of a generated run, which answer what the scheduler decides.
type world struct {
	dice
	s   *scheduler.Scheduler
	now schemas.Time
	// A wide run has hundreds of events a round, and more sizes than the scheduler has bits for.
	wide bool
	// unstored allows what only the leader hears: lists of what runs, heartbeats that others overtook, and for how long a queue has starved.
	unstored bool
	// In a cursed run, most work is one user's, small and plentiful, and some nodes or all fail it at once.
	cursed []string
	// In a gated run some work is kept back.
	gated    bool
	gateDice dice
	// In a run that times starts, there is a start_timeout.
	timesStarts bool
	startDice   dice
	// A run with sources has two, which use the same names as the main topic.
	hasSources bool
	// routers is nil unless the run has some.
	routers *routers
	// In a run for GPUs, most nodes have some and most requests want some.
	forGPUs bool
	// A maintained run has planned drains, and many time limits.
	maintained bool
	// These are percentages, drawn for each run so that some runs have much of one thing and none of another.
	masters, picky, partitioned, failing, trouble, gangs, timed int

	nodes   []*schemas.Heartbeat
	muted   map[string]bool
	apps    []*schemas.Request // the first of each
	sent    []*schemas.Request
	running []*schemas.Allocate
	gone    []*schemas.Allocate
	inputs  []scheduler.Input
}

// generate returns the run of a seed. After a panic, its own or the scheduler's, it returns an error and the run so far.
func generate(seed int, unstored bool) (batches run, err error) {
	d := newDice(seed)
	w := &world{
		dice: d, s: scheduler.New(1), now: 1000, wide: seed%32 == 0, forGPUs: seed%3 == 2, maintained: seed%3 == 2, unstored: unstored, muted: map[string]bool{},
		masters: oneOf(d, 0, 10, 35), picky: oneOf(d, 0, 10, 30), partitioned: oneOf(d, 0, 0, 40),
		failing: oneOf(d, 5, 30, 70), trouble: oneOf(d, 0, 10, 40), gangs: oneOf(d, 0, 15, 50), timed: oneOf(d, 0, 60, 100, 100),
	}
	w.gated, w.gateDice = seed%3 == 2, newDice(-seed)
	w.timesStarts, w.startDice = seed%5 == 3, newDice(seed<<20)
	w.hasSources = seed%4 == 2
	if seed%7 == 1 || seed%7 == 4 {
		w.routers = &routers{dice: newDice(seed << 10)}
	}
	defer w.s.Close()
	defer panicAsError(&err)
	w.configure()
	rounds := 10 + d.IntN(40)
	for range 1 + d.IntN(5) + w.ifWide(6) {
		w.addNode()
	}
	if w.wide {
		rounds = 6
	}
	if seed%4 == 1 {
		w.cursed = []string{"n0", "n1", "n2"}[:1+d.IntN(3)]
	}
	for round := range rounds {
		for range d.IntN(8) + w.ifWide(oneOf(d, 0, 170)) {
			w.act()
		}
		if w.maintained && w.chance(20) {
			w.planDrains()
		}
		w.amend()
		w.route()
		w.failOnCursedNodes()
		w.confirmStarts()
		w.beat()
		b := scheduler.Batch{Now: w.now, HeardUntil: w.now, Inputs: w.inputs, Relisten: round > 0 && d.chance(2)}
		if d.chance(5) {
			b.HeardUntil -= 2000
		}
		if d.chance(5) {
			b.Deaf = min(d.seconds(1, 3, 30), schemas.Duration(w.now-w.s.Now()))
		}
		batches, w.inputs = append(batches, b), nil
		w.observe(w.s.Round(b).Decisions)
		w.now = w.now.Add(d.seconds(0, 1, 1, 1, 1, 2, 3, 3, 7, oneOf(d, 1, 20, 70, 700)))
	}
	return batches, nil
}

func (w *world) ifWide(more int) int {
	if w.wide {
		return more
	}
	return 0
}

func (w *world) send(e schemas.Event) {
	input := w.fromSource(scheduler.Input{Event: w.routers.forward(e), Stamp: w.now})
	w.routers.remember(input)
	w.inputs = append(w.inputs, input)
}

func (w *world) configure() {
	w.send(&schemas.Configure{Config: w.timeStarts(w.config(0, 2*count(w.unstored), 10*count(w.unstored)))})
}

func (w *world) observe(decisions []schemas.Decision) {
	for _, decision := range decisions {
		switch d := decision.(type) {
		case *schemas.Allocate:
			w.running = append(w.running, d)
		case *schemas.End:
			at := slices.IndexFunc(w.running, func(a *schemas.Allocate) bool { return a.Container == d.Container })
			w.gone = append(w.gone, w.running[at])
			w.running = slices.Delete(w.running, at, at+1)
		}
	}
}

func (w *world) act() {
	switch roll := w.IntN(100); {
	case roll < 40 || w.wide && roll < 65:
		w.request()
	case roll < 85 && len(w.running) > 0:
		w.outcome(oneOf(w.dice, w.running...))
	case roll < 88 && len(w.gone) > 0:
		w.outcome(oneOf(w.dice, w.gone[max(len(w.gone)-4, 0):]...))
	case roll < 93 && len(w.sent) > 0:
		w.followUp(oneOf(w.dice, w.sent...))
	case !w.wide && w.chance(2*w.trouble):
		w.disturb()
	}
}

func (w *world) outcome(a *schemas.Allocate) {
	status := schemas.StatusSucceeded
	if w.chance(w.failing) || slices.Contains(w.cursed, a.Node) && w.chance(90) {
		status = oneOf(w.dice, schemas.StatusFailed, schemas.StatusFailed, schemas.StatusFailed, schemas.StatusConnectionError,
			schemas.StatusConnectionError, schemas.StatusKilled, schemas.StatusTimeout, schemas.StatusStarted, schemas.StatusSlow)
	}
	w.send(&schemas.Outcome{Container: a.Container, Status: status})
}

func (w *world) failOnCursedNodes() {
	for _, a := range w.running {
		if slices.Contains(w.cursed, a.Node) && w.chance(70) {
			w.send(&schemas.Outcome{Container: a.Container, Status: oneOf(w.dice, schemas.StatusFailed, schemas.StatusKilled)})
		}
	}
}

func (w *world) followUp(r *schemas.Request) {
	conflicting := *r
	conflicting.Priority++
	w.send(oneOf[schemas.Event](w.dice, r, &conflicting,
		&schemas.Cancel{App: r.App, ID: r.ID, KeepRunning: w.chance(50)},
		&schemas.Cancel{App: r.App, ID: fmt.Sprint("r", len(w.sent)-w.IntN(2))},
		&schemas.Finish{App: r.App, Status: oneOf(w.dice, "", schemas.StatusFailed, schemas.StatusKilled)},
		&schemas.Finish{App: oneOf(w.dice, r.App, r.App, fmt.Sprint("app", len(w.apps)))},
		&schemas.EventError{App: r.App, ID: "bad", Node: w.nodeName(), Message: "invalid"},
	))
}

func (w *world) nodeName() string { return fmt.Sprint("n", w.IntN(len(w.nodes)+1)) }

func (w *world) partition() string {
	if w.chance(w.partitioned) {
		return oneOf(w.dice, "lent", "lent", "lent", "lent", "own", "unnamed")
	}
	return ""
}

func (w *world) request() {
	r := &schemas.Request{App: fmt.Sprint("app", len(w.apps)), User: w.user(), Queue: oneOf(w.dice, "a.x", "b.x", "b.y", "a", "new", "")}
	if leaves := w.s.Config().Leaves(); len(leaves) > 0 && w.chance(75) {
		r.Queue = oneOf(w.dice, leaves...)
	}
	plentiful := w.cursed != nil && w.chance(70)
	if plentiful {
		r.User = "ana"
	}
	if len(w.apps) > 0 && w.chance(55) {
		first := oneOf(w.dice, w.apps[max(len(w.apps)-6, 0):]...)
		r.App, r.User, r.Queue = first.App, first.User, first.Queue
	} else {
		w.apps = append(w.apps, r)
	}
	r.ID, r.Count, r.Partition = fmt.Sprint("r", len(w.sent)), oneOf(w.dice, 1, 1, 1, 2, 3, 6, oneOf(w.dice, 1, 12)), w.partition()
	r.Priority, r.Retries = oneOf(w.dice, 0, 0, 0, 0, -1, 1, 3), oneOf(w.dice, 0, 1, 4)
	r.Resources = schemas.Resources{
		"vcores":    oneOf[int64](w.dice, 1, 1, 1, 2, 2, 3, 4, 6, 8),
		"memory_mb": oneOf[int64](w.dice, 0, 1024, 1024, 1500, 2048, 4096, 8192) + int64(w.ifWide(w.IntN(8)*256)),
	}
	if plentiful {
		r.Count, r.Resources = 4, schemas.Resources{"vcores": 1, "memory_mb": 1024}
	}
	if w.chance(w.masters) {
		r.Kind, r.Count = schemas.KindMaster, oneOf(w.dice, 1, 1, 1, 2)
	}
	r.Gang = w.chance(w.gangs)
	if r.Gang {
		r.Count = oneOf(w.dice, 1, 2, 2, 3, 4, r.Count)
		r.Within = oneOf(w.dice, "", "", "", "node", "rack", "rack", "model")
	}
	if w.chance(w.timed) {
		r.ExpectedSeconds = oneOf[int64](w.dice, 1, 2, 5, 15, 60, 1000, 100_000)
	}
	if w.maintained && w.chance(70) {
		r.MaxRunSeconds = oneOf[int64](w.dice, 1, 2, 5, 8, 20, 90)
	}
	if w.chance(25) {
		r.RetryDelaySeconds = new(oneOf[int64](w.dice, 0, 1, 5))
	}
	if w.chance(20) {
		r.Meta = schemas.Meta{"sent": r.ID}
	}
	for w.chance(w.picky) {
		w.constrain(r)
	}
	w.keepBack(r)
	w.askForGPUs(r)
	w.routers.move(r)
	w.sent = append(w.sent, r)
	w.send(r)
}

func (w *world) constrain(r *schemas.Request) {
	switch w.IntN(9) {
	case 0:
		r.Resources[oneOf(w.dice, "gpu", "gpu", "gpu", "fpga", "tpu")] = 1 + w.Int64N(2)
	case 1:
		r.Require = map[string][]string{"model": oneOf(w.dice, []string{"old"}, []string{"new"}, []string{"old", "new"})}
	case 2, 3:
		r.Nodes, r.RelaxLocality = []string{w.nodeName(), w.nodeName()}, new(w.chance(70))
	case 4:
		r.Racks, r.RelaxLocality = []string{oneOf(w.dice, "east", "west")}, new(w.chance(70))
	case 5:
		r.AvoidNodes = []string{w.nodeName()}
	case 6:
		r.MaxRunSeconds, r.MaxLosses = 1+w.Int64N(9), new(w.IntN(2))
	case 7:
		r.MaxWaitSeconds = 1 + w.Int64N(9)
	default:
		r.Payload, r.Tags, r.Kind = []byte(`{"n":1}`), map[string]string{"team": "t"}, "map"
	}
}

func (w *world) addNode() {
	w.nodes = append(w.nodes, w.node(fmt.Sprint("n", len(w.nodes))))
}

func (w *world) node(name string) *schemas.Heartbeat {
	h := &schemas.Heartbeat{
		Node: name, Rack: oneOf(w.dice, "", "east", "east", "west"), Partition: w.partition(),
		Capacity: schemas.Resources{"vcores": oneOf[int64](w.dice, 4, 6, 8, 8), "memory_mb": oneOf[int64](w.dice, 6000, 8192, 16384, 16384)},
		Labels:   oneOf(w.dice, nil, map[string]string{"model": "old"}, map[string]string{"model": "new"}),
	}
	for w.chance(25) {
		h.Capacity[oneOf(w.dice, "gpu", "gpu", "gpu", "gpu", "fpga", "tpu")] = 1 + w.Int64N(4)
	}
	// Nodes share addresses, and change them.
	h.Address = []string{"", "10.0.0.1", "10.0.0.2"}[(len(w.sent)+len(w.nodes))%3]
	w.nameDevices(h)
	if w.unstored && w.chance(50) {
		h.Running = []string{}
	}
	return h
}

func (w *world) disturb() {
	at := w.IntN(len(w.nodes))
	n := w.nodes[at]
	switch w.IntN(10) {
	case 0:
		w.addNode()
	case 1:
		w.nodes[at] = w.node(n.Node)
	case 2:
		n.State = oneOf(w.dice, schemas.NodeDown, schemas.NodeDown, schemas.NodeDraining)
		w.heartbeat(n)
	case 3:
		for _, quiet := range oneOf(w.dice, w.nodes[at:at+1], w.nodes[at:at+1], w.nodes) {
			w.muted[quiet.Node] = true
		}
	case 4:
		w.send(&schemas.Drain{Node: w.nodeName(), DeadlineSeconds: oneOf(w.dice, nil, new(w.Int64N(5)))})
	case 5:
		w.send(&schemas.Resume{Node: n.Node})
	case 6:
		if overtaken := w.node(n.Node); w.unstored {
			w.inputs = append(w.inputs, scheduler.Input{Event: overtaken, TopicPartition: w.IntN(2)})
		}
	default:
		w.configure()
	}
}

// beat sends the heartbeats of a round, and lets nodes recover.
func (w *world) beat() {
	for _, n := range w.nodes {
		if w.chance(12) {
			n.State, w.muted[n.Node] = "", false
		}
		if !w.muted[n.Node] && w.chance(90) {
			w.heartbeat(n)
		}
	}
}

func (w *world) heartbeat(n *schemas.Heartbeat) {
	h := *n
	h.Capacity = maps.Clone(n.Capacity)
	for _, a := range slices.Concat(w.running, w.gone[max(len(w.gone)-1, 0):]) {
		if n.Running != nil && a.Node == n.Node && w.chance(85) {
			h.Running = append(h.Running, a.Container)
		}
	}
	w.send(&h)
}
