package yarn

import (
	"cmp"
	"math"
	"strings"

	"example.com/allot/schemas"
)

// fairFile reads a fair-scheduler.xml.
type fairFile struct {
	*draft
	global fields
	own    map[*queue]fields
	// declaredParents are the queues that hold no apps, even with no children.
	declaredParents map[*queue]bool
	defaultPolicy   schemas.Policy
	forms           resourceForms
}

// fields holds elements by name. take removes one, so those that stay were not carried over.
type fields map[string]setting

func (f fields) take(name string) setting {
	defer delete(f, name)
	return f[name]
}

func readFair(d *draft, top *element) {
	f := &fairFile{draft: d, global: fields{}, own: map[*queue]fields{}, declaredParents: map[*queue]bool{}, forms: newResourceForms()}
	d.root.line = top.line
	var queues []*element
	var placement *element
	for _, e := range top.children {
		switch e.name {
		case "queue", "pool":
			queues = append(queues, e)
		case "user":
			f.readUser(e)
		case "queuePlacementPolicy":
			placement = e
			fallthrough
		default:
			f.put(f.global, "", e)
		}
	}
	for _, e := range queues {
		if !strings.EqualFold(e.attrs["name"], "root") {
			f.declareChild(d.root, e)
			continue
		}
		f.declare(d.root, e)
		if len(queues) > 1 {
			d.refuse(e.setting(), "once root is declared, every other queue must be inside it")
		}
	}
	if d.stopped {
		return
	}
	f.global.take("queuePlacementPolicy")
	rules := f.readRules(placement)
	f.addDefaultQueue(rules)
	f.allowCreation(rules)
	f.readSettings()
	f.addMappings(rules)
	d.assume("minimum_allocation", "YARN's default; change it if yarn-site.xml sets another increment of memory or vcores")
}

func (f *fairFile) put(into fields, owner string, e *element) {
	s, name := e.setting(), e.name
	s.name = strings.TrimSpace(owner + " " + s.name)
	if name == "schedulingMode" || name == "defaultQueueSchedulingMode" {
		name = strings.Replace(name, "Mode", "Policy", 1)
	}
	if earlier := into[name]; earlier.written() {
		f.note(earlier, "repeated on line %d; only the last counts", s.line)
	}
	into[name] = s
}

func (f *fairFile) readUser(e *element) {
	name, own := e.attrs["name"], fields{}
	for _, field := range e.children {
		f.put(own, "user "+name, field)
	}
	if s := own.take("maxRunningApps"); s.written() {
		if _, repeated := f.users[name]; repeated {
			f.note(s, "overrides the user's earlier limit")
		}
		if name == "" || name == schemas.Everyone {
			f.note(s, "names no user")
		} else {
			f.users[name] = schemas.User{MaxRunningApps: cmp.Or(f.appLimit(s), new(math.MaxInt32))}
		}
	}
	f.noteRest(nil, own)
}

func (f *fairFile) declareChild(parent *queue, e *element) {
	name := strings.TrimSpace(e.attrs["name"])
	q := parent.byName[name]
	if q == nil {
		q = f.addChild(parent, name, e.line)
	}
	if q != nil {
		f.declare(q, e)
	}
}

func (f *fairFile) declare(q *queue, e *element) {
	if f.own[q] == nil {
		f.own[q] = fields{}
	}
	for _, field := range e.children {
		if field.name == "queue" || field.name == "pool" {
			f.declareChild(q, field)
		} else {
			f.put(f.own[q], q.path, field)
		}
	}
	for _, attr := range sortedKeys(e.attrs) {
		if attr != "name" && attr != "type" {
			f.note(setting{line: e.line, name: q.path + " " + attr}, "YARN ignores this attribute too")
		}
	}
	reservation, isParent := f.own[q]["reservation"], e.attrs["type"] == "parent"
	if reservation.written() && (isParent || len(q.children) > 0) {
		f.refuse(reservation, "a parent queue cannot have a reservation")
	}
	if share := f.own[q]["maxAMShare"]; share.written() && (isParent || len(q.children) > 0) {
		f.refuse(share, "a parent queue cannot have a maxAMShare: set it on the leaves, or as queueMaxAMShareDefault")
	}
	if isParent || reservation.written() {
		f.declaredParents[q] = true
	}
}

func (f *fairFile) readSettings() {
	s := f.global["defaultQueueSchedulingPolicy"]
	f.defaultPolicy = f.policy(s, schemas.PolicyFair)
	if f.defaultPolicy == schemas.PolicyFIFO {
		f.refuse(s, "fifo is for leaves only, and cannot be the default")
	}
	if limit := f.appLimit(f.global.take("userMaxAppsDefault")); limit != nil {
		f.users[schemas.Everyone] = schemas.User{MaxRunningApps: limit}
	}
	f.readQueue(f.root, &queue{}, everything(), setting{})
	for _, name := range []string{"defaultQueueSchedulingPolicy", "queueMaxAppsDefault", "queueMaxAMShareDefault", "queueMaxResourcesDefault"} {
		f.global.take(name)
	}
	f.noteRest(nil, f.global)
}

func (f *fairFile) policy(s setting, unset schemas.Policy) schemas.Policy {
	name := strings.TrimPrefix(s.text(), "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.policies.")
	switch strings.ToLower(name) {
	case "fair", "fairsharepolicy":
		return schemas.PolicyFair
	case "drf", "dominantresourcefairnesspolicy":
		return schemas.PolicyDRF
	case "fifo", "fifopolicy":
		return schemas.PolicyFIFO
	}
	if strings.Contains(name, ".") {
		f.note(s, "allot cannot run this class, and uses %s", unset)
	} else if s.written() {
		f.refuse(s, "must be fair, drf or fifo, not %.64q", name)
	}
	return unset
}

// readQueue reads q and all below it. createdMax is the parent's maxChildResources, for a template.
func (f *fairFile) readQueue(q, parent *queue, parentMax amounts, createdMax setting) {
	own := f.own[q]
	most := f.readBounds(q, own.take("minResources"), cmp.Or(own.take("maxResources"), createdMax, f.global["queueMaxResourcesDefault"]), parentMax)
	q.submit, q.administer = own.take("aclSubmitApps"), own.take("aclAdministerApps")
	q.MaxRunningApps = f.appLimit(cmp.Or(own.take("maxRunningApps"), f.global["queueMaxAppsDefault"]))
	if s := own.take("weight"); s.written() && q != f.root {
		q.Weight = f.decimal(s, f.number(s), 0, schemas.MaxWeight)
	} else if f.numberOr(s, 1) != 1 {
		f.note(s, "root has no siblings")
	}
	f.readPreemption(q, own)
	policy := own.take("schedulingPolicy")
	q.Policy = f.policy(policy, f.defaultPolicy)
	if q.Policy == schemas.PolicyFIFO && q.isParent() {
		q.Policy = f.defaultPolicy
		f.note(policy, "fifo is for leaves only, so this parent uses %s", q.Policy)
	}
	if q.Policy == schemas.PolicyDRF && parent.Policy == schemas.PolicyFair && !q.isTemplate() {
		f.note(q.setting(), "is drf under a fair parent: YARN does not create such a queue, and allot does")
	}
	q.MaximumAllocation = overlay(parent.MaximumAllocation, f.largestContainer(own.take("maxContainerAllocation")))
	if !q.isParent() {
		q.MaxMasterShare = f.masterShare(cmp.Or(own.take("maxAMShare"), f.global["queueMaxAMShareDefault"]))
	}
	for _, child := range q.children {
		f.readQueue(child, q, most, setting{})
	}
	if q.template != nil {
		f.readQueue(q.template, q, most, own.take("maxChildResources"))
	}
	f.noteRest(q, own)
}

// masterShare reads a maxAMShare. No limit is -1 in YARN, and 1 in allot.
func (f *fairFile) masterShare(s setting) *schemas.Decimal {
	share := f.numberOr(s, 0.5)
	if share == -1 {
		return new(schemas.One)
	}
	return f.decimal(s, min(share, 1), 0, schemas.One)
}

// noteRest says why each element that was not taken is left out.
func (f *fairFile) noteRest(q *queue, rest fields) {
	for _, name := range sortedKeys(rest) {
		switch s := rest[name]; {
		case strings.Contains(strings.ToLower(name), "reservation"):
			f.note(s, "allot has no reservation system")
		case q != nil && name == "maxAMShare":
			f.number(s)
			f.note(s, "holds only on a leaf, and this queue became a parent")
		case q != nil && name == "maxChildResources":
			f.readResources(s)
			f.note(s, "no placement rule creates a queue here")
		case name == "property":
			f.note(s, "belongs in yarn-site.xml, so YARN ignores it here too")
		default:
			f.note(s, "YARN does not know this element here, and ignores it too")
		}
	}
}
