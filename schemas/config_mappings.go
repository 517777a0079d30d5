package schemas

import (
	"cmp"
	"strings"
)

// Mapping chooses a queue for the apps of a user or a group.
type Mapping struct {
	User     string `json:"user,omitzero"`
	Group    string `json:"group,omitzero"`
	Queue    string `json:"queue"`
	Override bool   `json:"override,omitzero"`
}

func (c *Config) checkMapping(m Mapping) *FieldError {
	fault := cmp.Or(
		refuseIf((m.User == "") == (m.Group == ""), "needs a user or a group, and not both"),
		at("user", checkNameOrEmpty(m.User)),
		at("group", checkNameOrEmpty(m.Group)),
		at("queue", cmp.Or(checkPresent(m.Queue), checkQueuePath(m.Queue))),
	)
	if fault != nil {
		return fault
	}
	segments := strings.Split(strings.TrimPrefix(m.Queue, "root."), ".")
	for _, segment := range segments {
		filled := strings.ReplaceAll(strings.ReplaceAll(segment, "%user", "u"), "%group", "g")
		if strings.Contains(filled, "%") || !ValidQueueName(filled) {
			return at("queue", problemf("%s is not a queue's name, %%user or %%group", quote(segment)))
		}
	}
	if !reachesLeaf(&c.Root, segments) {
		return at("queue", problemf("%s is neither a leaf nor one that could be created", quote(m.Queue)))
	}
	return nil
}

// reachesLeaf reports whether a path from q, for some user and group, could end at a leaf.
func reachesLeaf(q *Queue, segments []string) bool {
	if len(segments) == 0 {
		return !q.IsParent()
	}
	if strings.Contains(segments[0], "%") {
		for _, child := range q.Queues {
			if reachesLeaf(child, segments[1:]) {
				return true
			}
		}
	} else if child := q.Queues[segments[0]]; child != nil {
		return reachesLeaf(child, segments[1:])
	}
	return q.CreateQueues && reachesLeaf(cmp.Or(q.Template, &Queue{}), segments[1:])
}
