package yarn

import (
	"slices"
	"strings"
)

// noteUnread says why each property that nothing asked for is left out.
func (f *capacityFile) noteUnread() {
	for _, name := range sortedKeys(f.byName) {
		p := f.byName[name]
		if p.used {
			continue
		}
		key, ours := strings.CutPrefix(name, capacityPrefix)
		var owner *queue
		if ours && strings.HasPrefix(key, "root.") {
			owner, key = f.root.owner(belowRoot(key))
		}
		switch {
		case strings.Contains(key, "preemption") && !strings.HasSuffix(key, "disable_preemption"), strings.Contains(key, "intra-queue"):
			f.note(p.setting, "%s", whyNoPreemption(key))
		case !ours:
			f.note(p.setting, "not a setting of the capacity scheduler's queues")
		default:
			f.note(p.setting, "%s", whyUnread(owner, key))
		}
	}
}

// owner returns the deepest queue that a key names, and the rest of the key.
func (q *queue) owner(steps []string) (*queue, string) {
	for len(steps) > 1 && q.byName[steps[0]] != nil {
		q, steps = q.byName[steps[0]], steps[1:]
	}
	return q, strings.Join(steps, ".")
}

func whyUnread(owner *queue, key string) string {
	first, _, nested := strings.Cut(key, ".")
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(first, part) })
	}
	switch {
	case has("locality"):
		return "allot waits for a time, not a count of heartbeats: see locality_wait"
	case has("priority"):
		return "allot takes a priority from each request, up to the leaf's max_priority, and queues have none"
	case has("default-node-label-expression"):
		return "allot has no default partition by queue: each request must name its own"
	case has("reserv"):
		return "allot has no reservation system, and reserves nodes by its own rules"
	case has("per-node-heartbeat", "schedule-asynchronously", "multi-node"):
		return "allot does not schedule by heartbeat, and needs no such tuning"
	case has("ordering-policy"):
		return "allot's policies take no parameters"
	case first == "*", has("queue-template", "auto-queue-creation", "auto-create-child-queue"):
		return "allot creates no queue of this kind here, or its templates have nothing like it"
	case has("mapping"):
		return "not used with this mapping-rule-format, or allot's mappings have nothing like it"
	case has(labelsKey):
		return "the queue has no access to this label, or allot has no such setting by partition"
	case owner == nil:
		return "allot has no such setting"
	case nested && first != "user-settings" && owner.template != nil:
		return "in allot every created queue has its parent's template: declare " + owner.path + "." + first + " to give it settings of its own"
	case nested && first != "user-settings":
		return owner.path + "." + first + " is not a declared queue, so YARN ignores it too"
	case owner.isParent() && has("user-limit", "maximum-applications", "maximum-am-resource-percent"):
		return "holds only on a leaf, so YARN ignores it too"
	}
	return "allot has no such setting"
}
