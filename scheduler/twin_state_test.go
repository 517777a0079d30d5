package scheduler_test

import (
	"cmp"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// twin states the rules of placement in the slowest and plainest way. It keeps only facts
// (who waits, what runs where, what room is held) and works everything else out anew each time.
// It takes the life cycle from the scheduler's decisions, and predicts all the rest, but for
// the nodes that a gang reserves and the victims of a plan: those it judges, and then takes.
type twin struct {
	now    schemas.Time
	rounds int
	// outages have a start and an end.
	outages    [][2]schemas.Time
	heardUntil schemas.Time
	config     *schemas.Config
	// known has the resources that a node or the configuration has named, in that order, which breaks ties.
	known []int
	// hasFractions is set once a part of a GPU has been asked for.
	hasFractions bool

	queues       []*twinQueue // parents first
	nodes        []*twinNode  // by number
	freeNumbers  []int
	apps         []*twinApp // by arrival, as are requests, containers and reservations
	requests     []*twinRequest
	containers   []*twinContainer
	reservations []*twinReservation

	// unread has the round's decisions that the twin has yet to account for.
	unread []schemas.Decision
	// predicted has the placement decisions that must make up the rest of the round.
	predicted []string
	// startedIn has the last round that came to start a container in each partition.
	startedIn map[string]*int
	weighed   []twinWeighing
	twinUsage
	twinStarts
	twinRoutes
	// endings has the requests that have ended lately, and untold those whose children have yet to hear of it.
	endings, untold []twinEnding
	hunger          map[twinLeaf]twinHunger
	drains          map[string]twinDrain
}

// amounts has one number for each resource that a generated run can name. It counts GPUs in thousandths.
type amounts [5]int64

const memoryAt, firstScarce, gpuAt = 0, 2, 2

func resourceNames() [5]string { return [...]string{"memory_mb", "vcores", "gpu", "fpga", "tpu"} }

func amountsOf(named schemas.Resources) (a amounts) {
	named = named.InMilli()
	for i, name := range resourceNames() {
		a[i] = named[name]
	}
	return a
}

func (a amounts) plus(b amounts, times int) amounts {
	for i := range a {
		a[i] += b[i] * int64(times)
	}
	return a
}

// fits looks only at the resources that a needs.
func (a amounts) fits(room amounts) bool {
	for i := range a {
		if a[i] > 0 && a[i] > room[i] {
			return false
		}
	}
	return true
}

// times returns how often a fits in room.
func (a amounts) times(room amounts) (n int) {
	for (amounts{}).plus(a, n+1).fits(room) {
		n++
	}
	return n
}

type twinQueue struct {
	name, path string
	parent     *twinQueue
	settings   *schemas.Queue
	removed    bool
	// unused is how much of their estimates its users leave, in 65,535ths.
	unused map[string]schemas.Duration
}

// lineage returns q and the queues above it.
func (q *twinQueue) lineage() (all []*twinQueue) {
	for ; q != nil; q = q.parent {
		all = append(all, q)
	}
	return all
}

func (q *twinQueue) contains(other *twinQueue) bool {
	return other != nil && (other == q || q.contains(other.parent))
}

func (q *twinQueue) paused() bool {
	return q != nil && (q.settings.State == schemas.QueuePaused || q.parent.paused())
}

// configure finds the queue's settings. One that is removed keeps those it had.
func (q *twinQueue) configure(c *schemas.Config) {
	if q.parent == nil {
		q.settings = &c.Root
		return
	}
	above := q.parent.settings
	q.removed = q.parent.removed || above.Queues[q.name] == nil && !above.CreateQueues
	if !q.removed {
		q.settings = cmp.Or(above.Queues[q.name], above.Template, &schemas.Queue{})
	}
}

func (t *twin) queue(path string) *twinQueue {
	q := find(t.queues, func(q *twinQueue) bool { return q.path == path })
	if q == nil {
		q = &twinQueue{name: path, path: path}
		if dot := strings.LastIndexByte(path, '.'); dot >= 0 {
			q.name, q.parent = path[dot+1:], t.queue(path[:dot])
		}
		q.configure(t.config)
		t.queues = append(t.queues, q)
	}
	return q
}

type twinNode struct {
	*schemas.Heartbeat
	number        int
	stamp, readAt schemas.Time
	closesAt      schemas.Time
	readFrom      int
	capacity      amounts
	state         schemas.NodeState
	// down holds from a heartbeat that says so until the node is lost.
	down, lost, heard bool
	// strays are the unknown containers that it was told to kill, and still lists.
	strays  []string
	streaks map[string]twinStreak // by user
}

func (n *twinNode) ready() bool { return n.state == schemas.NodeReady && !n.down }

type twinApp struct {
	name, user        string
	queue             *twinQueue
	router            *twinRouter
	admitted, started bool
	arrived           twinArrival
	blame             map[*twinNode]twinBlame
	successes         map[*twinNode]int
	// visited has the partitions that it has asked for or borrowed.
	visited map[string]bool
}

type twinBlame struct {
	failures, connectionErrors int
	latest                     schemas.Time
	round                      int // of the latest
}

type twinRequest struct {
	*schemas.Request
	app              *twinApp
	size             amounts
	waiting          []*twinTask // by index
	arrived, retried twinArrival
	twinGate
	// delayed pause before a retry, until their since.
	delayed []*twinTask
	// permits counts the waiting masters that max_master_share has let through.
	permits       int
	firstReserved *schemas.Time
	// holdsAt is the queue under whose max it holds headroom.
	holdsAt *twinQueue
	// members has all of a gang, whose first keeps its failures. broken is set from its first failure on.
	members            []*twinTask
	broken             *twinBreak
	overran            bool
	expected, handicap schemas.Duration
}

// unit is how many containers start at once, and total is their size.
func (r *twinRequest) unit() int { return max(len(r.members), 1) }

func (r *twinRequest) total() amounts { return amounts{}.plus(r.size, r.unit()) }

func (r *twinRequest) master() bool { return r.Kind == schemas.KindMaster }

// twinTask is one index of a request.
type twinTask struct {
	index, attempts, failures int
	since                     schemas.Time
	failedOn                  []*twinNode
	// lostAs names its last container, if that was lost.
	lostAs string
}

type twinContainer struct {
	name    string
	request *twinRequest
	task    *twinTask
	node    *twinNode
	devices schemas.Devices
	// partition is the one that is charged.
	partition string
	started   schemas.Time
	// overdue means that it is stopping at its max_run_seconds.
	stopping, overdue bool
	// backfills means that it started in room that was reserved for another.
	backfills bool
	// These are its request's, as they were when it started.
	priority int
	expected schemas.Duration
}

func (c *twinContainer) borrows() bool { return c.partition != c.request.Partition }

type twinReservation struct {
	request *twinRequest
	node    *twinNode
	// claimed means that containers were stopped for it.
	claimed bool
	// first is when its request first reserved after its last start.
	since, first schemas.Time
}

func find[T any](list []*T, is func(*T) bool) *T {
	if at := slices.IndexFunc(list, is); at >= 0 {
		return list[at]
	}
	return nil
}

func filter[T any](list []T, keep func(T) bool) (kept []T) {
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func remove[T comparable](list *[]T, item T) {
	*list = filter(*list, func(other T) bool { return other != item })
}

func reversed[T any](list []T) []T {
	list = slices.Clone(list)
	slices.Reverse(list)
	return list
}

func (t *twin) running(is func(*twinContainer) bool) (sum amounts) {
	for _, c := range t.containers {
		if is(c) {
			sum = sum.plus(c.request.size, 1)
		}
	}
	return sum
}

func (t *twin) reserved(is func(*twinReservation) bool) (sum amounts) {
	for _, res := range t.reservations {
		if is(res) {
			sum = sum.plus(res.request.size, 1)
		}
	}
	return sum
}

// party is whose work a sum is about, in one partition.
type party struct {
	partition string
	includes  func(*twinApp) bool
}

func queueIn(p string, q *twinQueue) party {
	return party{p, func(a *twinApp) bool { return q.contains(a.queue) }}
}

func userIn(p string, q *twinQueue, user string) party {
	return party{p, func(a *twinApp) bool { return a.queue == q && a.user == user }}
}

func ownAppsIn(p string, q *twinQueue) party {
	return party{p, func(a *twinApp) bool { return a.queue == q }}
}

func (who party) asks(r *twinRequest) bool {
	return r.Partition == who.partition && who.includes(r.app)
}

func (who party) pays(c *twinContainer) bool {
	return c.partition == who.partition && who.includes(c.request.app)
}

func (t *twin) used(who party) amounts { return t.running(who.pays) }

func (t *twin) reservedFor(who party) amounts {
	return t.reserved(func(res *twinReservation) bool { return who.asks(res.request) })
}

func (t *twin) held(who party) amounts { return t.used(who).plus(t.reservedFor(who), 1) }

// asked sums the sizes of the party's requests, each so many times.
func (t *twin) asked(who party, times func(*twinRequest) int) (sum amounts) {
	for _, r := range t.requests {
		if n := times(r); n > 0 && who.asks(r) {
			sum = sum.plus(r.size, n)
		}
	}
	return sum
}

func (t *twin) pending(who party) amounts {
	return t.asked(who, func(r *twinRequest) int { return len(r.waiting) })
}

func (t *twin) alive(p string) []*twinNode {
	return filter(t.nodes, func(n *twinNode) bool { return n.Partition == p && !n.lost })
}

func (t *twin) total(p string) (sum amounts) {
	for _, n := range t.alive(p) {
		sum = sum.plus(n.capacity, 1)
	}
	return sum
}

func (t *twin) reservationsOf(r *twinRequest) []*twinReservation {
	return filter(t.reservations, func(res *twinReservation) bool { return res.request == r })
}

func (t *twin) reservationsOn(n *twinNode) []*twinReservation {
	return filter(t.reservations, func(res *twinReservation) bool { return res.node == n })
}

func (t *twin) containersOf(r *twinRequest) []*twinContainer {
	return filter(t.containers, func(c *twinContainer) bool { return c.request == r })
}

func (t *twin) holdsRoom(r *twinRequest) bool {
	return r.holdsAt != nil || len(t.reservationsOf(r)) > 0
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
