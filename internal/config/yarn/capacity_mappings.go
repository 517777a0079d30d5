package yarn

import (
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// capacityMapper turns the capacity scheduler's rules, whose paths may start at any queue's short name, into mappings.
type capacityMapper struct {
	*capacityFile
	byShortName  map[string][]*queue
	hasTemplates bool
	// defaults are the rules that have set the default queue so far, after one for YARN's own.
	defaults []capacityRule
}

func (f *capacityFile) addMappings() {
	m := &capacityMapper{capacityFile: f, byShortName: map[string][]*queue{}}
	m.defaults = []capacityRule{{who: everyone(), newDefault: "root.default"}}
	f.root.walk(func(q *queue) {
		m.byShortName[q.name] = append(m.byShortName[q.name], q)
		m.hasTemplates = m.hasTemplates || q.isTemplate()
	})
	m.byShortName["root"] = []*queue{f.root}

	// With no mapping, allot takes a short name too, except under a root that would create a queue of that name.
	named := schemas.Mapping{User: schemas.Everyone, Queue: schemas.VarSpecified, Override: true, ShortName: true, NextIf: schemas.NextIfNever}
	override := f.get("queue-mappings-override.enable").isTrue()
	if !override && (len(f.rules) > 0 || f.root.CreateQueues) {
		f.addMapping(named)
	}
	for _, rule := range f.rules {
		m.addRule(rule)
	}
	if override && f.root.CreateQueues {
		f.addMapping(named)
	}
}

func (m *capacityMapper) addRule(rule capacityRule) {
	switch {
	case !m.afford(rule.setting, 1):
	case rule.target != "" && !m.checkTarget(rule):
	case m.everyAppIsDecided():
		m.note(rule.setting, "%.64s: is never reached, in YARN too, since an earlier rule decides for everyone", rule.label)
	case rule.who == schemas.Mapping{}, strings.Contains(rule.target, varApplication):
		m.note(rule.setting, "%.64s: allot's mappings do not go by an app's name", rule.label)
	case rule.newDefault != "":
		m.defaults = append(m.defaults, rule)
	case rule.target == "":
		m.addRejection(rule.who)
	default:
		m.addPlacement(rule)
	}
}

// addPlacement writes a rule that has a target, and then its fallback.
func (m *capacityMapper) addPlacement(rule capacityRule) {
	if strings.Contains(rule.target, varDefault) {
		m.addWithDefaults(rule)
		return
	}
	mapping, found := m.mappingTo(rule)
	// A path with no variable is sure to lead to a leaf. %specified passes over a request that names no queue.
	sure := found && !strings.Contains(mapping.Queue, "%")
	final := sure || found && rule.fallback == fallbackReject && !strings.Contains(mapping.Queue, schemas.VarSpecified)
	mapping.NextIf = schemas.NextIfMissing
	if final {
		mapping.NextIf = schemas.NextIfNever
	}
	if sure {
		mapping.Create = ""
	}
	if found {
		m.addMapping(mapping)
	} else {
		m.note(rule.setting, "%.64s: %.64q leads to no leaf queue", rule.label, rule.target)
	}
	switch {
	case final:
	case rule.fallback == fallbackReject:
		m.addRejection(rule.who)
	case rule.fallback == fallbackDefault:
		rule.target, rule.create, rule.fallback = varDefault, false, fallbackReject
		m.addWithDefaults(rule)
	}
}

// addWithDefaults writes a rule once for each default queue that its users may have, the latest first.
func (m *capacityMapper) addWithDefaults(rule capacityRule) {
	if !m.afford(rule.setting, len(m.defaults)) {
		return
	}
	for _, setter := range slices.Backward(m.defaults) {
		filled := rule
		// A default that names itself is left as a variable that leads nowhere.
		filled.target = strings.ReplaceAll(rule.target, varDefault, strings.ReplaceAll(setter.newDefault, varDefault, "%"))
		switch {
		case setter.who == everyone(), setter.who == rule.who:
			m.addPlacement(filled)
			return
		case rule.who == everyone():
			filled.who = setter.who
			m.addPlacement(filled)
		case rule.who.Group != "" || setter.who.Group != "":
			m.note(rule.setting, "%.64s: does not use the default queue of %s, since a mapping matches one user or one group", rule.label, setter.label)
		}
	}
}

// mappingTo returns the mapping for a rule's target, unless that could lead to no leaf.
func (m *capacityMapper) mappingTo(rule capacityRule) (mapping schemas.Mapping, found bool) {
	mapping = rule.who
	mapping.Override = true
	steps := strings.Split(rule.target, ".")
	starts := m.byShortName[steps[0]]
	if isVariable(steps[0]) {
		mapping.Queue, mapping.ShortName = rule.target, true
		found = validSteps(steps)
	} else if len(starts) == 1 {
		steps = append(belowRoot(starts[0].path), steps[1:]...)
		mapping.Queue = strings.Join(steps, ".")
	}
	if !rule.create && m.hasTemplates {
		mapping.Create = schemas.CreateNone
	}
	return mapping, found || len(starts) == 1 && m.leadsToLeaf(rule.setting, steps, mapping.Create)
}

// checkTarget refuses what YARN refuses. It looks at a path only as far as its first variable.
func (m *capacityMapper) checkTarget(rule capacityRule) bool {
	steps := strings.Split(rule.target, ".")
	fixed := steps
	if first := slices.IndexFunc(steps, isVariable); first >= 0 {
		fixed = steps[:first]
	}
	if len(fixed) == 0 {
		return true
	}
	starts := m.byShortName[fixed[0]]
	if len(starts) > 1 && fixed[0] != "" {
		m.refusePart(rule.setting, "%.64s: %.64q could mean %s or %s: write the full path", rule.label, fixed[0], starts[0].path, starts[1].path)
		return false
	}
	if len(starts) == 1 && !slices.Contains(fixed, "") && couldHold(starts[0], fixed[1:], len(steps) > len(fixed)) {
		return true
	}
	m.refusePart(rule.setting, "%.64s: %.64q is neither a leaf queue nor one that could be created", rule.label, rule.target)
	return false
}

// couldHold reports whether YARN has or could create a leaf, or else a parent, at a path below q.
func couldHold(q *queue, path []string, wantsParent bool) bool {
	for len(path) > 0 && q.byName[path[0]] != nil {
		q, path = q.byName[path[0]], path[1:]
	}
	if len(path) == 0 {
		return q.isParent() == wantsParent
	}
	return q.CreateQueues && (len(path) == 1 || len(path) == 2 && q.createsFlexibly && !wantsParent)
}

func isVariable(step string) bool {
	return slices.Contains(append(schemas.Variables(), varDefault, varApplication), step)
}
