package yarn

import (
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// findTemplate returns the template of a declared queue's created children, or nil if it creates none.
func (f *capacityFile) findTemplate(q *capacityQueue) *capacityQueue {
	if f.of(q, "auto-create-child-queue.enabled").isTrue() {
		return &capacityQueue{queue: q.createQueues(), keys: []string{q.path + ".leaf-queue-template"}}
	}
	enabled := f.of(q, flexibleKey[1:]+"enabled")
	if !enabled.isTrue() {
		return nil
	}
	// In YARN the path that is asked for makes a created queue a leaf or a parent. In allot its template does.
	if f.createdDepth(q) >= 2 && f.levelsCreatedByRules(enabled, q.queue) == 2 {
		f.note(enabled, "a queue that is created here is a parent, as a mapping needs; one with a weight gets no min, and takes none from its siblings")
		return f.flexibleTemplate(q, true)
	}
	f.note(enabled, "a queue that is created here is a leaf; one with a weight gets no min, and takes none from its siblings")
	return f.flexibleTemplate(q, false)
}

// createdDepth returns how many levels of queues YARN would create below q.
func (f *capacityFile) createdDepth(q *capacityQueue) int64 {
	const key = "auto-queue-creation-v2.maximum-queue-depth"
	s := f.get(q.path+"."+key, key)
	if !s.written() {
		return 2
	}
	return f.whole(s)
}

// levelsCreatedByRules returns how many levels the first rule that creates queues in q creates there, or 0 if none does.
func (f *capacityFile) levelsCreatedByRules(blame setting, q *queue) int {
	for _, rule := range f.rules {
		if !f.afford(blame, 1+len(rule.target)/schemas.MaxNameBytes) {
			return 0
		}
		steps := strings.Split(rule.target, ".")
		for levels := 1; levels <= 2 && levels < len(steps) && rule.create; levels++ {
			above, step := steps[:len(steps)-levels], steps[len(steps)-levels]
			// A variable that happens to be q's name is no reason to keep q's children leaves.
			meant := levels == 2 || above[len(above)-1] == q.name
			if meant && couldName(above, q) && q.byName[step] == nil && step != schemas.VarSecondaryGroup {
				return levels
			}
		}
	}
	return 0
}

// couldName reports whether a path, which may have variables and start at a short name, could be q's.
func couldName(steps []string, q *queue) bool {
	own := strings.Split(q.path, ".")
	if len(steps) > len(own) || len(steps) == len(own) && steps[0] != "root" {
		return false
	}
	return slices.EqualFunc(steps, own[len(own)-len(steps):], func(step, name string) bool {
		return step == name || strings.HasPrefix(step, "%")
	})
}

// flexibleTemplate returns q's template under auto-queue-creation-v2. YARN looks for each key
// under q's own path, and then under the paths that have a * for the last name, and for the last two.
func (f *capacityFile) flexibleTemplate(q *capacityQueue, isParent bool) *capacityQueue {
	template := &capacityQueue{queue: q.createQueues(), flexible: true}
	q.createsFlexibly, template.CreateQueues = true, isParent
	owners, steps := []string{q.path}, strings.Split(q.path, ".")
	for stars := 1; stars < len(steps) && int64(stars) <= f.createdDepth(q); stars++ {
		steps[len(steps)-stars] = "*"
		owners = append(owners, strings.Join(steps, "."))
	}
	owners = slices.Compact(owners)
	ownKind := "leaf-template"
	if isParent {
		ownKind = "parent-template"
	}
	for _, kind := range []string{ownKind, "template"} {
		for _, owner := range owners {
			template.keys = append(template.keys, owner+flexibleKey+kind)
		}
	}
	return template
}
