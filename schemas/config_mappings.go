package schemas

import (
	"cmp"
	"slices"
	"strings"
)

// Mapping chooses a queue for the apps of a user or a group.
type Mapping struct {
	User      string   `json:"user,omitzero"`
	Group     string   `json:"group,omitzero"`
	Queue     string   `json:"queue,omitzero" jsonschema:"anyof_required=places"`
	Reject    bool     `json:"reject,omitzero" jsonschema:"anyof_required=rejects"`
	Override  bool     `json:"override,omitzero"`
	ShortName bool     `json:"short_name,omitzero"`
	Create    Creation `json:"create,omitzero"`
	NextIf    NextIf   `json:"next_if,omitzero"`
}

// The variables of a mapping's queue. Only the first two may be a part of a name.
const (
	VarUser           = "%user"
	VarGroup          = "%group"
	VarPrimaryGroup   = "%primary_group"
	VarSecondaryGroup = "%secondary_group"
	VarListedGroup    = "%listed_group"
	VarSpecified      = "%specified"
)

// Variables returns all the variables of a mapping's queue.
func Variables() []string {
	return []string{VarUser, VarGroup, VarPrimaryGroup, VarSecondaryGroup, VarListedGroup, VarSpecified}
}

// Creation says which queues a mapping may lead to that the configuration does not list.
type Creation string

// The kinds of creation. An empty one is CreateAny.
const (
	CreateAny  Creation = "any"
	CreateLeaf Creation = "leaf"
	CreateNone Creation = "none"
)

// NextIf says when a mapping leaves an app to the next mapping.
type NextIf string

// The conditions. An empty one is NextIfUnusable.
const (
	NextIfUnusable NextIf = "unusable"
	NextIfMissing  NextIf = "missing"
	NextIfNever    NextIf = "never"
)

func (c *Config) checkMapping(m Mapping) *FieldError {
	fault := cmp.Or(
		refuseIf((m.User == "") == (m.Group == ""), "needs a user or a group, and not both"),
		at("user", checkNameOrEmpty(m.User)),
		at("group", checkNameOrEmpty(m.Group)),
		at("create", oneOf(cmp.Or(m.Create, CreateAny), CreateAny, CreateLeaf, CreateNone)),
		at("next_if", oneOf(cmp.Or(m.NextIf, NextIfUnusable), NextIfUnusable, NextIfMissing, NextIfNever)),
	)
	if fault != nil {
		return fault
	}
	if m.Reject {
		chooses := m.Queue != "" || m.ShortName || m.Create != "" || m.NextIf != ""
		return at("reject", refuseIf(chooses, "takes no queue, short_name, create or next_if"))
	}
	return at("queue", cmp.Or(checkPresent(m.Queue), checkQueuePath(m.Queue), c.checkMappedPath(m)))
}

func (c *Config) checkMappedPath(m Mapping) *FieldError {
	segments := strings.Split(strings.TrimPrefix(m.Queue, "root."), ".")
	for _, segment := range segments {
		filled := strings.ReplaceAll(strings.ReplaceAll(segment, VarUser, "u"), VarGroup, "g")
		isName := !strings.Contains(filled, "%") && ValidQueueName(filled)
		if !isName && !slices.Contains(Variables(), segment) {
			return problemf("%s is not a queue's name, %%user or %%group, nor one of %s", quote(segment), strings.Join(Variables()[2:], ", "))
		}
	}
	switch {
	case m.ShortName && !strings.Contains(strings.Split(m.Queue, ".")[0], "%"):
		return problemf("must start with a variable, since short_name is set; write a fixed queue's path in full")
	case strings.Contains(m.Queue, VarSpecified) && !m.Override:
		return problemf("%%specified has no effect without override: true")
	case m.ShortName, strings.Contains(m.Queue, VarSpecified):
		return nil // These can lead anywhere in the tree.
	case !reachesLeaf(&c.Root, segments, m.Create):
		return problemf("%s is neither a leaf nor one that could be created", quote(m.Queue))
	}
	return nil
}

// Allows reports whether a path may end in so many queues that the configuration does not list.
func (c Creation) Allows(unlisted int) bool {
	switch c {
	case CreateNone:
		return unlisted == 0
	case CreateLeaf:
		return unlisted <= 1
	}
	return true
}

// reachesLeaf reports whether a path from q, for some user and group, could end at a leaf.
func reachesLeaf(q *Queue, segments []string, create Creation) bool {
	if len(segments) == 0 {
		return !q.IsParent()
	}
	if strings.Contains(segments[0], "%") {
		for _, child := range q.Queues {
			if reachesLeaf(child, segments[1:], create) {
				return true
			}
		}
	} else if child := q.Queues[segments[0]]; child != nil {
		return reachesLeaf(child, segments[1:], create)
	}
	return q.CreateQueues && create.Allows(len(segments)) && reachesLeaf(cmp.Or(q.Template, &Queue{}), segments[1:], create)
}
