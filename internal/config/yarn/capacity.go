package yarn

import (
	"cmp"
	"math"
	"strings"

	"example.com/allot/schemas"
)

const (
	flexibleKey = ".auto-queue-creation-v2."
	labelsKey   = "accessible-node-labels"
)

// capacityFile reads a capacity-scheduler.xml.
type capacityFile struct {
	*draft
	*properties
	// legacy is false if siblings may mix percentages, weights and amounts.
	legacy        bool
	systemApps    int64
	weightedUsers map[string][]string
	labelsByKey   map[string][]string
	rules         []capacityRule
}

// capacityQueue is a queue, with what its children need to know of it.
type capacityQueue struct {
	*queue
	// keys are the prefixes of its properties, of which the first that has one wins.
	keys []string
	// flexible marks a template of auto-queue-creation-v2.
	flexible    bool
	stopped     bool
	protected   bool
	userWeights map[string]setting
	lifetimes   lifetimes
	// labels is nil if the queue may use all.
	labels []string
	shares map[string]*labelShare
}

func readCapacity(d *draft, top *element) {
	f := &capacityFile{draft: d, properties: readProperties(&d.report, top)}
	f.legacy = !strings.EqualFold(f.get("legacy-queue-mode.enabled").text(), "false")
	f.weightedUsers = f.namesBetween(".user-settings.", ".weight")
	f.findLabels()
	f.rules = f.readRules()
	f.readCluster()
	f.readMonitor()
	d.root.line = top.line
	root := &capacityQueue{queue: d.root, keys: []string{"root"}}
	f.readRootShares(root)
	f.readQueue(root, &capacityQueue{queue: &queue{}})
	if !root.isParent() {
		d.refuse(root.setting(), "has no queues: %sroot.queues is not set", capacityPrefix)
	}
	if !d.stopped {
		f.addMappings()
		f.noteUnread()
	}
}

func (f *capacityFile) of(q *capacityQueue, key string) setting {
	for _, prefix := range q.keys {
		if s := f.get(prefix + "." + key); s.written() {
			return s
		}
	}
	return setting{}
}

// ownOrGlobal reads a key that has a default for the whole file, and is not inherited.
func (f *capacityFile) ownOrGlobal(q *capacityQueue, key string) setting {
	return cmp.Or(f.of(q, key), f.get(key))
}

func (f *capacityFile) readCluster() {
	switch s := f.get("resource-calculator"); strings.TrimPrefix(s.text(), "org.apache.hadoop.yarn.util.resource.") {
	case "DominantResourceCalculator":
	case "", "DefaultResourceCalculator":
		f.calculator = schemas.CalculatorMemory
	default:
		f.note(s, "allot cannot run this class, and compares the dominant resource")
	}
	f.maximum = schemas.Resources{}
	for _, r := range [][2]string{{"mb", schemas.MemoryMB}, {"vcores", schemas.VCores}} {
		if s := f.getFull("yarn.scheduler.minimum-allocation-" + r[0]); s.written() {
			f.minimum[r[1]] = f.whole(s)
		} else if r[0] == "mb" {
			f.assume("minimum_allocation", "YARN's default; change it if yarn-site.xml sets yarn.scheduler.minimum-allocation-mb or -vcores")
		}
		if s := f.getFull("yarn.scheduler.maximum-allocation-" + r[0]); s.written() {
			f.maximum[r[1]] = f.whole(s)
		}
	}
	f.systemApps = 10_000
	if s := f.get("maximum-applications"); s.written() {
		f.systemApps = min(max(f.whole(s), 0), math.MaxInt32)
	}
	f.root.MaxApps = new(int(f.systemApps))
	if limit := f.appLimit(f.get("user.max-parallel-apps")); limit != nil {
		f.users[schemas.Everyone] = schemas.User{MaxRunningApps: limit}
	}
	for _, key := range sortedKeys(f.byName) {
		rest, isUser := strings.CutPrefix(key, capacityPrefix+"user.")
		if user, found := strings.CutSuffix(rest, ".max-parallel-apps"); isUser && found && user != schemas.Everyone {
			f.users[user] = schemas.User{MaxRunningApps: cmp.Or(f.appLimit(f.getFull(key)), new(math.MaxInt32))}
		}
	}
}

// readQueue reads q, whose shares are known, and all below it.
func (f *capacityFile) readQueue(q, parent *capacityQueue) {
	q.submit, q.administer = f.of(q, "acl_submit_applications"), f.of(q, "acl_administer_queue")
	q.MaxRunningApps = f.appLimit(f.ownOrGlobal(q, "max-parallel-apps"))
	f.readState(q, parent)
	f.readMaximumAllocation(q, parent)
	f.readLifetimes(q, parent)
	q.userWeights = overlay(parent.userWeights, nil)
	f.afford(q.setting(), len(q.userWeights))
	for _, key := range q.keys {
		for _, user := range f.weightedUsers[key] {
			q.userWeights[user] = f.of(q, "user-settings."+user+".weight")
		}
	}
	children, template := f.findChildren(q)
	f.readProtection(q, parent)
	if !q.isParent() {
		f.readLeaf(q)
		return
	}
	q.Policy = schemas.PolicyDRF
	if f.calculator == schemas.CalculatorMemory {
		q.Policy = schemas.PolicyFair
	}
	switch s := f.of(q, "ordering-policy"); s.text() {
	case "", "utilization":
	case "priority-utilization":
		f.note(s, "allot has no priorities between queues")
	default:
		f.refuseOrder(s, "parent", "utilization or priority-utilization")
	}
	f.divide(q, children, template)
	if template != nil {
		children = append(children, template)
	}
	for _, child := range children {
		if !f.stopped {
			f.readQueue(child, q)
		}
	}
}

// refuseOrder refuses a policy, unless it may be a class of the site's own.
func (f *capacityFile) refuseOrder(s setting, kind, allowed string) {
	if strings.Contains(s.value, ".") {
		f.note(s, "allot cannot run this class, and keeps the default order")
	} else {
		f.refuse(s, "%.64q is not an ordering policy for a %s queue, which takes %s", s.text(), kind, allowed)
	}
}

func (f *capacityFile) findChildren(q *capacityQueue) (children []*capacityQueue, template *capacityQueue) {
	if q.isTemplate() && q.CreateQueues {
		return nil, f.flexibleTemplate(q, false)
	}
	if q.isTemplate() {
		return nil, nil
	}
	list := f.of(q, "queues")
	for _, name := range commaList(list.value) {
		if child := f.addChild(q.queue, name, list.line); child != nil {
			children = append(children, &capacityQueue{queue: child, keys: []string{child.path}})
		}
	}
	return children, f.findTemplate(q)
}

func (f *capacityFile) readState(q, parent *capacityQueue) {
	q.stopped = parent.stopped
	switch s := f.of(q, "state"); strings.ToUpper(s.text()) {
	case "":
	case "RUNNING":
		if parent.stopped {
			f.refuse(s, "a queue cannot be RUNNING while its parent is STOPPED")
		}
	case "STOPPED":
		q.stopped = true
		if !parent.stopped {
			q.State = schemas.QueueStopped
		}
	default:
		f.refuse(s, "must be RUNNING or STOPPED, not %.64q", s.text())
	}
}

func (f *capacityFile) readMaximumAllocation(q, parent *capacityQueue) {
	q.MaximumAllocation = overlay(parent.MaximumAllocation, nil)
	if s := f.of(q, "maximum-allocation"); s.text() != "" {
		q.MaximumAllocation = overlay(q.MaximumAllocation, f.quantities(s))
		return
	}
	for _, r := range [][2]string{{"mb", schemas.MemoryMB}, {"vcores", schemas.VCores}} {
		if s := f.of(q, "maximum-allocation-"+r[0]); s.written() && f.whole(s) != -1 {
			q.MaximumAllocation[r[1]] = f.whole(s)
		}
	}
}
