package intake

import (
	"cmp"
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// destination returns the leaf for a request. If queues have yet to be created, it says
// how many, and the leaf is not part of the tree.
func (x *Intake) destination(a *ledger.App, e *schemas.Request) (leaf *ledger.Queue, missing int, no *objection) {
	if a != nil {
		return a.Queue, 0, x.checkSameApp(a, e)
	}
	leaf, missing, no = x.chooseLeaf(e)
	if no != nil {
		return nil, 0, no
	}
	if x.l.QueueCount+missing > schemas.MaxQueues {
		return nil, 0, object(schemas.RejectTooMany, "a cluster may have at most %d queues", schemas.MaxQueues)
	}
	no = x.checkMaxApps(leaf, e.User)
	if no == nil {
		return leaf, missing, nil
	}
	// Earlier events of this round may have finished an app, whose end makes room and can even remove a queue.
	if x.work.EndFinishedApps() {
		return x.destination(nil, e)
	}
	return nil, 0, no
}

// checkMaxApps objects if a leaf or a queue above it has its max_apps, or the user has their part of the leaf's.
func (x *Intake) checkMaxApps(leaf *ledger.Queue, userName string) *objection {
	for q := leaf; q != nil; q = q.Parent {
		if most := q.Settings.MaxApps; most != nil && q.Apps >= *most {
			return object(schemas.RejectTooMany, "queue %s has its max_apps of %d", q.Path, *most)
		}
	}
	if most, limited := leaf.MostAppsOfUser(); limited && leaf.AppsOf(x.l.FindUser(userName)) >= most {
		return object(schemas.RejectTooMany, "user %q has %d of the max_apps of %d in queue %s, which is all that its user limits allow",
			userName, most, *leaf.Settings.MaxApps, leaf.Path)
	}
	return nil
}

func (x *Intake) checkSameApp(a *ledger.App, e *schemas.Request) *objection {
	if e.User != a.User.Name {
		return object(schemas.RejectConflict, "app %q belongs to user %q", a.Name, a.User.Name)
	}
	if e.Queue == "" || e.Queue == a.Queue.Path || e.Queue == a.Queue.Path[len("root."):] {
		return nil
	}
	// The app's first request may have named its queue by a short name, or have been overridden too.
	chosen, _, _ := x.chooseLeaf(e)
	if chosen != nil && chosen.Path == a.Queue.Path {
		return nil
	}
	return object(schemas.RejectConflict, "app %q is in queue %s", a.Name, a.Queue.Path)
}

// chooseLeaf returns the leaf that the mappings give or, if they give none, the one that the request names.
// A leaf that is stopped, or closed to the user, comes with an objection.
func (x *Intake) chooseLeaf(e *schemas.Request) (leaf *ledger.Queue, missing int, no *objection) {
	leaf, missing, no = x.mappedLeaf(e)
	if leaf != nil || no != nil {
		return leaf, missing, no
	}
	path := cmp.Or(e.Queue, defaultQueue)
	first, _, _ := strings.Cut(path, ".")
	// A name is a short one only where it could not be that of a child of root.
	if !x.l.Root.Settings.CreateQueues && x.l.Root.Settings.Queues[first] == nil && len(x.pathsNamed(first)) > 0 {
		path, no = x.expandShortName(path)
		if no != nil {
			return nil, 0, no
		}
	}
	leaf, missing, no = x.findLeaf(path)
	if no != nil {
		return nil, 0, no
	}
	return leaf, missing, x.checkOpen(leaf, e.User)
}

// defaultQueue is where an app goes that names no queue, and that no mapping places.
const defaultQueue = "default"

// expandShortName returns the full path for one that starts with the name of a listed queue, anywhere in the tree.
func (x *Intake) expandShortName(path string) (string, *objection) {
	first, _, _ := strings.Cut(path, ".")
	named := x.pathsNamed(first)
	switch {
	case first == "root":
		return path, nil
	case len(named) == 0:
		return "", object(schemas.RejectUnknownQueue, "no queue is named %q", first)
	case len(named) > 1:
		return "", object(schemas.RejectUnknownQueue, "%q could mean %s or %s: write the full path", first, named[0], named[1])
	}
	return named[0] + path[len(first):], nil
}

func (x *Intake) groupsOf(userName string) []string {
	return slices.Concat(x.l.Config.Users[userName].Groups, x.l.Config.Users[schemas.Everyone].Groups)
}

// findLeaf returns the leaf at path, if there is one or it can be created.
func (x *Intake) findLeaf(path string) (*ledger.Queue, int, *objection) {
	leaf, missing := x.l.FindQueue(path)
	for depth, name := range missing {
		if depth > 0 && !leaf.Settings.CreateQueues {
			return nil, 0, object(schemas.RejectUnknownQueue, "queue %s would be created as a leaf, so it can have no child %q", leaf.Path, name)
		}
		if !leaf.Settings.CreateQueues || leaf.Removed || !schemas.ValidQueueName(name) || leaf.Depth >= schemas.MaxQueueLevels {
			return nil, 0, object(schemas.RejectUnknownQueue, "queue %s has no child %q, and does not create it", leaf.Path, name)
		}
		leaf = leaf.WouldCreate(name)
	}
	switch {
	case leaf.Removed:
		return nil, 0, object(schemas.RejectUnknownQueue, "queue %s was removed, and takes no new apps", leaf.Path)
	case leaf.Settings.IsParent():
		return nil, 0, object(schemas.RejectUnknownQueue, "queue %s is a parent: name a leaf below it", leaf.Path)
	}
	return leaf, len(missing), nil
}

// checkOpen objects if the leaf takes no new app of the user.
func (x *Intake) checkOpen(leaf *ledger.Queue, userName string) *objection {
	switch {
	case leaf.Stopped:
		return object(schemas.RejectQueueStopped, "queue %s is stopped", leaf.Path)
	case !x.maySubmit(leaf, userName):
		return object(schemas.RejectForbidden, "user %q may not submit to queue %s", userName, leaf.Path)
	}
	return nil
}

func (x *Intake) maySubmit(leaf *ledger.Queue, userName string) bool {
	open := true
	for q := leaf; q != nil; q = q.Parent {
		list := q.Settings.Submit
		if list == nil {
			continue
		}
		open = false
		inGroup := func(group string) bool {
			return group == schemas.Everyone || slices.Contains(x.groupsOf(userName), group)
		}
		if slices.Contains(list.Users, userName) || slices.Contains(list.Users, schemas.Everyone) || slices.ContainsFunc(list.Groups, inGroup) {
			return true
		}
	}
	return open
}

// pathsNamed returns the full paths of the listed queues that have a last name.
func (x *Intake) pathsNamed(name string) []string {
	if x.indexed != x.l.Config {
		x.indexed, x.pathsByName = x.l.Config, x.l.Config.PathsByName()
	}
	return x.pathsByName[name]
}
