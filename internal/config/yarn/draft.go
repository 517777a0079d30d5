package yarn

import (
	"maps"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// draft is the configuration while it is put together. Both formats fill it in.
type draft struct {
	report
	root       *queue
	queues     int
	spent      int
	calculator schemas.Calculator
	minimum    schemas.Resources
	maximum    schemas.Resources
	users      map[string]schemas.User
	mappings   []schemas.Mapping
}

// queue keeps its children in the file's order. Until finish, its policy is the one
// that holds for it, and its maximum_allocation is as YARN inherits it.
type queue struct {
	schemas.Queue
	name, path string
	line       int
	level      int
	children   []*queue
	byName     map[string]*queue
	template   *queue
	// createsFlexibly is set under the capacity scheduler's auto-queue-creation-v2.
	createsFlexibly bool
	// submit and administer are YARN's two access lists.
	submit, administer setting
	preemption         preemptionSettings
}

func newDraft() *draft {
	return &draft{
		report:  report{noted: map[Note]bool{}, refused: map[setting]bool{}},
		root:    &queue{name: "root", path: "root", line: 1},
		minimum: schemas.Resources{schemas.MemoryMB: 1024, schemas.VCores: 1},
		users:   map[string]schemas.User{},
	}
}

func (q *queue) setting() setting { return setting{line: q.line, name: q.path} }

func (q *queue) isParent() bool { return len(q.children) > 0 || q.template != nil }

func (q *queue) isTemplate() bool { return q.name == "" }

// below returns the children, and the template if there is one.
func (q *queue) below() []*queue {
	if q.template == nil {
		return q.children
	}
	return append(slices.Clip(q.children), q.template)
}

func (q *queue) walk(visit func(*queue)) {
	visit(q)
	for _, child := range q.below() {
		child.walk(visit)
	}
}

// addChild returns nil once the file has passed a limit.
func (d *draft) addChild(parent *queue, name string, line int) *queue {
	child := &queue{name: name, path: parent.path + "." + name, line: line, level: parent.level + 1}
	if !schemas.ValidQueueName(name) {
		d.refuse(child.setting(), "%q cannot name a queue: a name has 1 to %d bytes, and no dot or white space", name, schemas.MaxNameBytes)
	}
	d.queues++
	switch {
	case len(name) > schemas.MaxNameBytes:
		d.stopped = true // Every path below would repeat the name.
	case child.level > schemas.MaxQueueLevels:
		d.stop(child.setting(), "passes the limit of %d levels of queues", schemas.MaxQueueLevels)
	case d.queues > schemas.MaxQueues:
		d.stop(child.setting(), "passes the limit of %d queues", schemas.MaxQueues)
	}
	if d.stopped {
		return nil
	}
	if parent.byName == nil {
		parent.byName = map[string]*queue{}
	}
	parent.children, parent.byName[name] = append(parent.children, child), child
	return child
}

// afford counts work that multiplies, so that a small file cannot cost without bound.
func (d *draft) afford(s setting, steps int) bool {
	const most = 500_000
	d.spent += steps
	if d.spent > most {
		d.stop(s, "the queues, times their labels, user weights and rules, pass the limit of %d", most)
	}
	return !d.stopped
}

// createQueues lets q create children, and returns their template.
func (q *queue) createQueues() *queue {
	if q.template == nil {
		q.CreateQueues, q.template = true, &queue{path: q.path + ".*", line: q.line, level: q.level + 1}
	}
	return q.template
}

// finish turns YARN's rules of inheritance into allot's, and takes out what is a default.
func (d *draft) finish() {
	// YARN remembers no use, and shares a leaf between its apps.
	d.root.UsageHalfLife, d.root.ShareBetween = new(schemas.Duration(0)), schemas.ShareBetweenApps
	d.grantAccess(d.root, false)
	dropInheritedPolicy(d.root, schemas.PolicyDRF)
	d.dropIdlePreemption(d.root, false, false)
	liftMaximum(d.root)
	dropInheritedMaximum(d.root, d.maximum)
	d.lowerMinimum(d.maximum)
	d.root.walk(func(q *queue) {
		d.lowerMinimum(q.MaximumAllocation)
		if q.Weight != nil && *q.Weight == schemas.One {
			q.Weight = nil
		}
	})
	if len(d.maximum) == 0 {
		d.assume("maximum_allocation", "left out, so that no container is rejected for its size; yarn-site.xml has YARN's, by default 8192 MB and 4 vcores")
	}
}

func dropInheritedPolicy(q *queue, inherited schemas.Policy) {
	for _, child := range q.below() {
		dropInheritedPolicy(child, q.Policy)
	}
	if q.Policy == inherited {
		q.Policy = ""
	}
}

// liftMaximum raises a parent's maximum_allocation to its children's, since in YARN a child's may be larger.
func liftMaximum(q *queue) {
	for _, child := range q.below() {
		liftMaximum(child)
		for name, most := range q.MaximumAllocation {
			if own, bounded := child.MaximumAllocation[name]; bounded {
				q.MaximumAllocation[name] = max(most, own)
			} else {
				delete(q.MaximumAllocation, name)
			}
		}
	}
}

func dropInheritedMaximum(q *queue, inherited schemas.Resources) {
	maps.DeleteFunc(q.MaximumAllocation, func(name string, own int64) bool {
		most, bounded := inherited[name]
		return bounded && own >= most
	})
	for _, child := range q.below() {
		dropInheritedMaximum(child, overlay(inherited, q.MaximumAllocation))
	}
}

// lowerMinimum fits the minimum_allocation under a maximum, which shows that the cluster's is smaller.
func (d *draft) lowerMinimum(maximum schemas.Resources) {
	for name, least := range d.minimum {
		if most, bounded := maximum[name]; bounded && most < least {
			d.minimum[name] = most
			d.assume("minimum_allocation", "lowered to the smallest maximum_allocation")
		}
	}
	maps.DeleteFunc(d.minimum, func(_ string, least int64) bool { return least <= 0 })
}

// overlay returns a new map with the entries of both, and own's where they differ.
func overlay[M ~map[string]V, V any](inherited, own M) M {
	both := M{}
	maps.Copy(both, inherited)
	maps.Copy(both, own)
	return both
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// commaList splits at commas, trims, and leaves out empty and repeated items.
func commaList(text string) []string {
	var items []string
	seen := map[string]bool{"": true}
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if !seen[item] {
			items, seen[item] = append(items, item), true
		}
	}
	return items
}
