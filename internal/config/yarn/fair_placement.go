package yarn

import (
	"cmp"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// rule is one rule of a queuePlacementPolicy.
type rule struct {
	setting
	kind string
	// path is where it places an app, below root. reject has none.
	path []string
	// create and createParent say whether it may create the last step of path, and those before it.
	create, createParent bool
	// terminal rules leave no app to the next one.
	terminal bool
}

func (f *fairFile) readRules(policy *element) []rule {
	var elements []*element
	if policy != nil {
		elements = f.ruleElements(policy)
	}
	if len(elements) == 0 {
		f.assume("queuePlacementPolicy", "none is given, so any queue is created on first use and an app that names none goes to its user's; "+
			"yarn-site.xml may turn these off (allow-undeclared-pools, user-as-default-queue)")
		return []rule{
			{kind: "specified", path: []string{schemas.VarSpecified}, create: true},
			{kind: "user", path: []string{schemas.VarUser}, create: true, terminal: true},
		}
	}
	var rules []rule
	for _, e := range elements {
		if len(rules) > 0 && rules[len(rules)-1].terminal {
			f.refuse(e.setting(), "can never be reached, since the rule on line %d is terminal", rules[len(rules)-1].line)
		}
		rules = append(rules, f.readRule(e))
	}
	if last := rules[len(rules)-1]; !last.terminal {
		f.refuse(last.setting, "the last rule must be terminal, such as default or reject")
	}
	return rules
}

func (f *fairFile) ruleElements(parent *element) (rules []*element) {
	for _, e := range parent.children {
		if strings.EqualFold(e.name, "rule") {
			rules = append(rules, e)
		} else {
			f.note(e.setting(), "not a <rule>, so YARN ignores it too")
		}
	}
	return rules
}

func (f *fairFile) readRule(e *element) rule {
	r := rule{kind: e.attrs["name"], create: strings.EqualFold(cmp.Or(e.attrs["create"], "true"), "true")}
	r.setting, r.terminal = setting{line: e.line, name: "rule " + r.kind}, r.create
	switch r.kind {
	case "user", "nestedUserQueue":
		r.path = []string{schemas.VarUser}
	case "primaryGroup":
		r.path = []string{schemas.VarPrimaryGroup}
	case "secondaryGroupExistingQueue":
		// In spite of its name, YARN's rule tries the primary group too.
		r.path, r.create, r.terminal = []string{schemas.VarListedGroup}, false, false
	case "default":
		r.path, r.createParent = belowRoot(cmp.Or(e.attrs["queue"], "default")), r.create
	case "specified":
		r.path, r.terminal = []string{schemas.VarSpecified}, false
	case "reject":
		r.terminal = true
	default:
		r.terminal = false
		f.refuse(r.setting, "YARN has no such rule")
	}
	nested := f.ruleElements(e)
	if len(nested) == 0 {
		if r.kind == "nestedUserQueue" {
			f.refuse(r.setting, "needs a rule inside it, for the parent queue")
		}
		return r
	}
	for _, overridden := range nested[:len(nested)-1] {
		f.note(overridden.setting(), "only the last nested rule counts")
	}
	parent := f.readRule(nested[len(nested)-1])
	if r.path == nil || r.kind == "default" || r.kind == "specified" || slices.Equal(r.path, parent.path) || parent.kind == "reject" || parent.kind == "nestedUserQueue" {
		f.refuse(r.setting, "cannot hold the rule %.64q", parent.kind)
	}
	r.path, r.createParent, r.terminal = slices.Concat(parent.path, r.path), parent.create, r.terminal && parent.terminal
	return r
}

// addDefaultQueue declares root.default only where it is needed, since it takes a steady share from its siblings.
func (f *fairFile) addDefaultQueue(rules []rule) {
	named := slices.ContainsFunc(rules, func(r rule) bool { return r.create && slices.Equal(r.path, []string{"default"}) })
	empty := len(f.root.children) == 0 && !slices.ContainsFunc(rules, func(r rule) bool { return r.create && r.kind != "reject" })
	if f.root.byName["default"] == nil && (named || empty) {
		f.addChild(f.root, "default", f.root.line)
		f.assume("root.default", "added, since YARN makes it when it is needed")
	}
}

// allowCreation gives a template to each queue in which some rule creates queues.
func (f *fairFile) allowCreation(rules []rule) {
	isParent := func(q *queue) bool { return q.isParent() || f.declaredParents[q] }
	anywhere := slices.ContainsFunc(rules, func(r rule) bool { return r.kind == "specified" && r.create })
	for _, r := range rules {
		if r.create && len(r.path) > 0 && r.kind != "specified" && !f.stopped {
			f.createAlong(f.root, r, r.path)
		}
	}
	f.root.walk(func(q *queue) {
		if isParent(q) && (anywhere || !q.isParent()) {
			q.createQueues()
		}
	})
}

// createAlong makes room for path below q. A fixed name becomes a declared queue.
func (f *fairFile) createAlong(q *queue, r rule, path []string) {
	step, last := path[0], len(path) == 1
	if strings.Contains(step, "%") && !f.afford(r.setting, len(q.children)) || q.level >= schemas.MaxQueueLevels {
		return
	}
	var next []*queue
	switch child := q.byName[step]; {
	case strings.Contains(step, "%") && last:
		q.createQueues()
	case strings.Contains(step, "%"):
		next = slices.DeleteFunc(slices.Clone(q.children), func(c *queue) bool { return !c.isParent() && !f.declaredParents[c] })
		if r.createParent {
			f.note(r.setting, "a queue that is created in %s is a parent, so an app cannot name a new leaf there", q.path)
			next = append(next, q.createQueues())
		}
	case child == nil && (last || r.createParent):
		child = f.addChild(q, step, r.line)
		if child != nil {
			next = append(next, child)
		}
	case child != nil && (child.isParent() || f.declaredParents[child]):
		next = append(next, child)
	}
	for _, child := range next {
		if !last {
			f.createAlong(child, r, path[1:])
		}
	}
}

// addMappings writes every rule with override, since in YARN the rule specified is what honours a request's queue.
func (f *fairFile) addMappings(rules []rule) {
	for _, r := range rules {
		m := schemas.Mapping{User: schemas.Everyone, Queue: strings.Join(r.path, "."), Override: true, NextIf: schemas.NextIfMissing}
		if r.terminal || r.kind == "specified" && r.create {
			m.NextIf = schemas.NextIfNever
		}
		if !r.create {
			m.Create = schemas.CreateNone
		} else if len(r.path) > 1 && !r.createParent {
			m.Create = schemas.CreateLeaf
		}
		switch {
		case r.kind == "reject":
			f.addRejection(everyone())
		case f.leadsToLeaf(r.setting, r.path, m.Create):
			f.addMapping(m)
		default:
			f.note(r.setting, "could lead to no leaf queue")
			if r.terminal {
				f.addRejection(everyone())
			}
		}
	}
}
