package intake

import (
	"cmp"
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// mappedLeaf follows the mappings in order, until one gives a leaf or an objection. It returns neither if none does.
func (x *Intake) mappedLeaf(e *schemas.Request) (leaf *ledger.Queue, missing int, no *objection) {
	for i := range x.l.Config.Mappings {
		m := &x.l.Config.Mappings[i]
		if !x.mappingApplies(m, e) {
			continue
		}
		if m.Reject {
			return nil, 0, object(schemas.RejectForbidden, "mappings.%d rejects this app of user %q", i, e.User)
		}
		leaf, missing, no = x.followMapping(m, e)
		if no == nil || m.NextIf == schemas.NextIfNever || m.NextIf == schemas.NextIfMissing && leaf != nil {
			return leaf, missing, no
		}
	}
	return nil, 0, nil
}

func (x *Intake) mappingApplies(m *schemas.Mapping, e *schemas.Request) bool {
	switch {
	case e.Queue != "" && !m.Override:
		return false
	case strings.Contains(m.Queue, schemas.VarSpecified) && cmp.Or(e.Queue, defaultQueue) == defaultQueue:
		// YARN's clients write "default" when they name no queue.
		return false
	case m.Group != "":
		return len(x.matchedGroups(m, e.User)) > 0
	}
	return m.User == schemas.Everyone || m.User == e.User
}

// matchedGroups returns the groups that %group may stand for.
func (x *Intake) matchedGroups(m *schemas.Mapping, userName string) []string {
	groups := x.groupsOf(userName)
	if m.Group == "" || m.Group == schemas.Everyone {
		return groups
	}
	return slices.DeleteFunc(groups, func(group string) bool { return group != m.Group })
}

// followMapping returns the leaf that one mapping gives. One that is stopped, or closed to the user, comes with an objection.
func (x *Intake) followMapping(m *schemas.Mapping, e *schemas.Request) (leaf *ledger.Queue, missing int, no *objection) {
	paths := x.mappedPaths(m, e)
	if len(paths) == 0 {
		return nil, 0, object(schemas.RejectUnknownQueue, "user %q has no group that fits the mapping to %s: see users in the configuration", e.User, m.Queue)
	}
	for _, path := range paths {
		leaf, missing, no = x.findMappedLeaf(m, path)
		if no != nil {
			continue
		}
		no = x.checkOpen(leaf, e.User)
		if no == nil || cmp.Or(m.NextIf, schemas.NextIfUnusable) != schemas.NextIfUnusable {
			break
		}
	}
	return leaf, missing, no
}

func (x *Intake) findMappedLeaf(m *schemas.Mapping, path string) (leaf *ledger.Queue, missing int, no *objection) {
	if m.ShortName {
		path, no = x.expandShortName(path)
	}
	if no == nil {
		leaf, missing, no = x.findLeaf(path)
	}
	if no != nil {
		return nil, 0, no
	}
	unlisted := 0
	for q := leaf; q.Created; q = q.Parent {
		unlisted++
	}
	if !m.Create.Allows(unlisted) {
		return nil, 0, object(schemas.RejectUnknownQueue, "the configuration does not list queue %s, and the mapping may not create it", leaf.Path)
	}
	return leaf, missing, nil
}

// mappedPaths fills in a mapping's variables, once for each group that %group may stand for.
// It returns no path if the user lacks a group that the mapping needs.
func (x *Intake) mappedPaths(m *schemas.Mapping, e *schemas.Request) (paths []string) {
	if !strings.Contains(m.Queue, schemas.VarGroup) {
		return x.appendMappedPath(nil, m, e, "")
	}
	for _, group := range x.matchedGroups(m, e.User) {
		paths = x.appendMappedPath(paths, m, e, group)
	}
	return paths
}

// appendMappedPath goes from the left and reads only the mapping's own text, so a name that holds %group stays text.
func (x *Intake) appendMappedPath(paths []string, m *schemas.Mapping, e *schemas.Request, group string) []string {
	groups := x.groupsOf(e.User)
	primary := min(len(groups), 1)
	path := ""
	for i, step := range strings.Split(m.Queue, ".") {
		if i > 0 {
			path += "."
		}
		var name string
		switch step {
		case schemas.VarSpecified:
			name = e.Queue
		case schemas.VarPrimaryGroup:
			name = asQueueName(cmp.Or(groups[:primary]...))
		case schemas.VarSecondaryGroup:
			name = x.firstListed(m, path, groups[primary:])
		case schemas.VarListedGroup:
			name = x.firstListed(m, path, groups)
		default:
			name = strings.NewReplacer(schemas.VarUser, asQueueName(e.User), schemas.VarGroup, asQueueName(group)).Replace(step)
		}
		if name == "" {
			return paths
		}
		path += name
	}
	return append(paths, path)
}

// firstListed returns the name of the first of the groups for which the configuration lists a queue after prefix, or "".
func (x *Intake) firstListed(m *schemas.Mapping, prefix string, groups []string) string {
	for _, group := range groups {
		path := prefix + asQueueName(group)
		if m.ShortName {
			path, _ = x.expandShortName(path) // A name that is unknown gives no path, and so no queue.
		}
		q, missing := x.l.FindQueue(path)
		if len(missing) == 0 && !q.Created {
			return asQueueName(group)
		}
	}
	return ""
}

// asQueueName keeps a user's or a group's name to one level of the tree.
func asQueueName(name string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(name, ".", "_dot_")), "_")
}
