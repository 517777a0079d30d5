package faultsim

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

const heartbeatEvery = 1500 * time.Millisecond

// configuration has timeouts that an outage of a few seconds outlasts.
func (u *users) configuration(withTenant bool) *schemas.Config {
	config := schemas.DefaultConfig()
	config.SilentAfter, config.NodeTimeout, config.MissingTimeout = 4*schemas.Second, 5*schemas.Second, 5*schemas.Second
	config.RollupInterval = u.rollupInterval
	if withTenant {
		config.Sources = map[string]schemas.Source{tenant: {Queues: []string{"root"}, Users: []string{"ana"}}}
	}
	return config
}

// users is the workers, the submitters and an operator. There are two nodes, since with
// three the rule that spares a silent majority would hide a false loss.
type users struct {
	*network
	// running has the containers of each node that lives.
	running map[string]map[string]bool
	// dead has the node that died at diedAt, if any, and mourned says that allot has declared it lost.
	dead    []string
	diedAt  time.Duration
	mourned bool
	// joined has the nodes that allot has announced.
	joined map[string]bool
	// spoilt is the topic of the invalid event.
	spoilt schemas.Topic
	unread []schemas.Decision
	// unsent counts the events on their way to the broker.
	unsent int
	// owed counts what allot has yet to publish: answers to requests and orders, a done for
	// each request that it accepted, and a configured for the file and each config event.
	answersOwed, donesOwed, configuredOwed int
	// invalids has the places of the invalid events, and rejects of those that were shown.
	// Two events share a place if their topic is made anew between them.
	invalids map[broker.Position]bool
	rejects  map[string]bool
	// hasTenant says that there is a source, which the file has from the start if tenantInFile.
	hasTenant, tenantInFile bool
	tenantsApps             int
	rollupInterval          schemas.Duration
	// serviceUntil is how long the containers of the app "service" run at least.
	serviceUntil time.Duration
	// launched, unless it is nil, hears of each allocate.
	launched func(*schemas.Allocate)
	// leaving ends the heartbeats.
	leaving bool
}

func newUsers(n *network) *users {
	return &users{
		network: n, running: map[string]map[string]bool{}, configuredOwed: 1,
		invalids: map[broker.Position]bool{}, rejects: map[string]bool{}, joined: map[string]bool{},
		rollupInterval: 4 * schemas.Second, serviceUntil: stormLength,
	}
}

func (u *users) startNodes() {
	for _, node := range []string{"n0", "n1"} {
		u.running[node] = map[string]bool{}
		u.after(u.between(0, 100*time.Millisecond), func() { u.beat(node) })
	}
}

// plan plans all that is submitted, within span.
func (u *users) plan(span time.Duration) {
	during := func(do func()) { u.after(u.between(0, span), do) }
	u.startNodes()
	u.after(u.hop(), func() { u.submit("service", 1) })
	for i := range 4 {
		during(func() { u.submit(fmt.Sprint("job", i), 1+u.dice.IntN(2)) })
	}
	during(func() {
		u.sendInvalid(schemas.TopicRequests, schemas.TopicOutcomes, schemas.TopicHeartbeats, schemas.TopicAdmin)
	})
	if u.chance(0.2) {
		u.addTenant(span)
	}
	if u.chance(0.2) {
		during(func() {
			config := u.configuration(u.hasTenant)
			config.Placement = schemas.PlacementSpread
			u.send(&schemas.Configure{Config: config})
		})
	}
	if u.chance(0.2) {
		during(u.killNode)
	}
}

func (u *users) killNode() {
	u.tell("n1 of %s dies", u.prefix)
	u.counts["nodes that really died"]++
	delete(u.running, "n1")
	u.dead, u.diedAt = []string{"n1"}, u.now()
}

func (u *users) satisfied() bool {
	return u.unsent == 0 && max(u.answersOwed, u.donesOwed, u.configuredOwed) <= 0 && len(u.rejects) >= len(u.invalids)
}

// unmourned reports whether allot knows a node that is dead, and has yet to declare it lost.
func (u *users) unmourned() bool { return len(u.dead) > 0 && u.joined[u.dead[0]] && !u.mourned }

func (u *users) submit(app string, count int) {
	u.send(&schemas.Request{
		App: app, ID: "r", User: "ana", Queue: pick(u.world, "a", "a", "b"), Count: count, Retries: 1,
		Resources: schemas.Resources{schemas.VCores: pick[int64](u.world, 1, 1, 2)},
	})
	var sequel schemas.Event
	switch u.dice.IntN(6) {
	case 0:
		sequel = &schemas.Cancel{App: app, ID: "r"}
	case 1, 2:
		sequel = &schemas.Finish{App: app}
	default:
		return
	}
	u.sometime(time.Second, sequel)
}

// sometime sends an event within a time. The run does not end before that.
func (u *users) sometime(within time.Duration, event schemas.Event) {
	u.unsent++
	u.after(u.between(0, within), func() {
		u.unsent--
		u.send(event)
	})
}

func (u *users) sendInvalid(topics ...schemas.Topic) {
	answered := u.chance(0.5)
	topic, value := pick(u.world, topics...), `{"type":`
	if answered {
		topic, value = schemas.TopicRequests, `{"type":"request","app":"bad","id":"r","user":"ana","resources":{"vcores":-1}}`
	}
	u.spoilt = topic
	u.write(topic, []byte(value), func(at broker.Position) {
		u.invalids[at] = true
		if answered {
			u.answersOwed++
		}
	})
}

func (u *users) send(event schemas.Event) {
	value, err := schemas.AppendEvent(nil, event)
	if err != nil {
		u.fail("encoding %+v: %v", event, err)
		return
	}
	topic, _ := schemas.RouteEvent(event)
	u.write(topic, value, func(broker.Position) {
		switch event.(type) {
		case *schemas.Request, *schemas.Cancel, *schemas.Update, *schemas.Finish, *schemas.Evacuate:
			u.answersOwed++
		case *schemas.Configure:
			u.configuredOwed++
		}
	})
}

// write stores a value in any partition, at times twice, as a producer that retries does.
func (u *users) write(topic schemas.Topic, value []byte, stored func(at broker.Position)) {
	record, to := broker.Record{Value: value, Time: time.Now()}, u.any(topic)
	var try func()
	try = func() {
		if away := u.closedFor(to); away > 0 {
			u.after(away+u.between(0, time.Second), try)
			return
		}
		u.unsent--
		stored(broker.Position{Partition: to.Partition, Offset: to.held().End})
		u.append(to, record)
	}
	u.unsent++
	u.after(u.hop(), try)
	if u.chance(u.trouble) {
		u.unsent++
		u.after(u.between(0, callTimeout), try)
	}
}

func (u *users) beat(node string) {
	containers, lives := u.running[node]
	if !lives || u.leaving {
		return
	}
	// A worker that cannot write has no use for a queue of stale heartbeats. It keeps trying with one, as the agent does.
	if away := max(u.awayUntil, u.fullUntil) - u.now(); away > 0 {
		u.after(away+u.hop(), func() { u.beat(node) })
		return
	}
	running := append([]string{}, slices.Sorted(maps.Keys(containers))...)
	u.send(&schemas.Heartbeat{Node: node, Capacity: schemas.Resources{schemas.VCores: 3}, Running: running})
	u.after(heartbeatEvery, func() { u.beat(node) })
}

// deliver takes a decision that has just been published.
func (u *users) deliver(decision schemas.Decision) {
	u.unread = append(u.unread, decision)
	if len(u.unread) == 1 {
		u.read()
	}
}

// read takes the decisions that have been published, in order, as soon as the broker allows.
func (u *users) read() {
	u.after(max(0, u.awayUntil-u.now())+u.hop(), func() {
		if u.now() < u.awayUntil {
			u.read()
			return
		}
		for _, decision := range u.unread {
			u.hear(decision)
		}
		u.unread = u.unread[:0]
	})
}

func (u *users) hear(decision schemas.Decision) {
	switch d := decision.(type) {
	case *schemas.Accept:
		u.answered(d.Via)
		if !d.Duplicate {
			u.donesOwed++
		}
	case *schemas.Reject:
		u.answered(d.Via)
	case *schemas.Answer:
		u.answered(d.Via)
	case *schemas.Done:
		u.donesOwed--
	case *schemas.Configured:
		u.configuredOwed--
	case *schemas.NodeChange:
		u.joined[d.Node] = true
		u.mourned = u.mourned || d.State == schemas.NodeLost
	case *schemas.Allocate:
		if u.launched != nil {
			u.launched(d)
		}
		u.launch(d)
	case *schemas.Stop:
		u.end(d.Node, d.Container, schemas.StatusKilled)
	case *schemas.Lost:
		u.counts["containers lost"]++
		delete(u.running[d.Node], d.Container)
	}
}

// answered leaves out a cell's answers to the router.
func (u *users) answered(via schemas.Via) {
	if via.Route == nil {
		u.answersOwed--
	}
}

func (u *users) launch(d *schemas.Allocate) {
	containers, lives := u.running[d.Node]
	if !lives {
		return
	}
	containers[d.Container] = true
	if u.hasTenant {
		u.print(d)
	}
	runTime, status := u.between(0, time.Second), schemas.StatusSucceeded
	if d.App == "service" { // so that there is something to lose through all the faults
		runTime += max(0, u.serviceUntil-u.now())
	} else if u.chance(0.15) {
		status = schemas.StatusFailed
	}
	u.after(runTime, func() { u.end(d.Node, d.Container, status) })
}

func (u *users) end(node, container string, status schemas.Status) {
	if u.running[node][container] {
		delete(u.running[node], container)
		u.send(&schemas.Outcome{Container: container, Status: status})
	}
}
