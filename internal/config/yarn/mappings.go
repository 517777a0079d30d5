package yarn

import (
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// addMapping adds a mapping, unless no app could reach it.
func (d *draft) addMapping(m schemas.Mapping) {
	if d.everyAppIsDecided() {
		return
	}
	if m.Group != "" || strings.Contains(m.Queue, "group") && strings.Contains(m.Queue, "%") {
		d.needGroups()
	}
	d.mappings = append(d.mappings, m)
}

func (d *draft) addRejection(who schemas.Mapping) {
	who.Reject, who.Override = true, true
	d.addMapping(who)
}

// everyAppIsDecided reports whether the last mapping places or rejects every app that reaches it.
func (d *draft) everyAppIsDecided() bool {
	if len(d.mappings) == 0 {
		return false
	}
	last := d.mappings[len(d.mappings)-1]
	final := last.Reject || last.NextIf == schemas.NextIfNever && !strings.Contains(last.Queue, schemas.VarSpecified)
	return final && last.User == schemas.Everyone
}

// validSteps reports whether each step of a path is a queue's name or one of allot's variables.
func validSteps(path []string) bool {
	return !slices.ContainsFunc(path, func(step string) bool {
		return !slices.Contains(schemas.Variables(), step) && (strings.Contains(step, "%") || !schemas.ValidQueueName(step))
	})
}

// leadsToLeaf reports whether a path below root could end at a leaf.
func (d *draft) leadsToLeaf(blame setting, path []string, create schemas.Creation) bool {
	if !validSteps(path) {
		return false
	}
	if slices.Contains(path, schemas.VarSpecified) {
		return true
	}
	reached := []*queue{d.root}
	for i, step := range path {
		var next []*queue
		for _, q := range reached {
			next = append(next, q.matching(step, create.Allows(len(path)-i))...)
		}
		if !d.afford(blame, len(next)) {
			return false
		}
		reached = next
	}
	return slices.ContainsFunc(reached, func(q *queue) bool { return !q.isParent() })
}

// matching returns the children, and the template, that one step of a mapping's path may mean.
func (q *queue) matching(step string, mayCreate bool) []*queue {
	switch child := q.byName[step]; {
	case strings.Contains(step, "%") && mayCreate:
		return q.below()
	case strings.Contains(step, "%"):
		return q.children
	case child != nil:
		return []*queue{child}
	case q.template != nil && mayCreate:
		return []*queue{q.template}
	}
	return nil
}

// belowRoot splits a queue's path, with or without its "root.".
func belowRoot(path string) []string {
	steps := strings.Split(strings.TrimSpace(path), ".")
	if steps[0] == "root" {
		return steps[1:]
	}
	return steps
}
