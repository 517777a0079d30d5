package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// destination returns the leaf for a request. If queues have yet to be created, it says
// how many, and the leaf is not part of the tree.
func (s *Scheduler) destination(a *app, e *schemas.Request) (leaf *queue, missing int, no *objection) {
	if a != nil {
		return a.queue, 0, s.checkSameApp(a, e)
	}
	leaf, missing, no = s.chooseLeaf(e)
	if no != nil {
		return nil, 0, no
	}
	if s.queueCount+missing > schemas.MaxQueues {
		return nil, 0, object(schemas.RejectTooMany, "a cluster may have at most %d queues", schemas.MaxQueues)
	}
	if leaf.full() != nil {
		// Earlier events of this round may have ended an app, or even removed a queue.
		if s.flush(); s.endFinishedApps() {
			return s.destination(nil, e)
		}
		full := leaf.full()
		return nil, 0, object(schemas.RejectTooMany, "queue %s has its max_apps of %d", full.path, *full.settings.MaxApps)
	}
	return leaf, missing, nil
}

func (s *Scheduler) checkSameApp(a *app, e *schemas.Request) *objection {
	if e.User != a.user.name {
		return object(schemas.RejectConflict, "app %q belongs to user %q", a.name, a.user.name)
	}
	if e.Queue == "" || e.Queue == a.queue.path || e.Queue == a.queue.path[len("root."):] {
		return nil
	}
	// The app's first request may have named its queue by a short name, or have been overridden too.
	chosen, _, _ := s.chooseLeaf(e)
	if chosen != nil && chosen.path == a.queue.path {
		return nil
	}
	return object(schemas.RejectConflict, "app %q is in queue %s", a.name, a.queue.path)
}

// chooseLeaf returns the leaf that the mappings give or, if they give none, the one that the request names.
// A leaf that is stopped, or closed to the user, comes with an objection.
func (s *Scheduler) chooseLeaf(e *schemas.Request) (leaf *queue, missing int, no *objection) {
	leaf, missing, no = s.mappedLeaf(e)
	if leaf != nil || no != nil {
		return leaf, missing, no
	}
	path := cmp.Or(e.Queue, defaultQueue)
	first, _, _ := strings.Cut(path, ".")
	// A name is a short one only where it could not be that of a child of root.
	if !s.root.settings.CreateQueues && s.root.settings.Queues[first] == nil && len(s.pathsByName[first]) > 0 {
		path, no = s.expandShortName(path)
		if no != nil {
			return nil, 0, no
		}
	}
	leaf, missing, no = s.findLeaf(path)
	if no != nil {
		return nil, 0, no
	}
	return leaf, missing, s.checkOpen(leaf, e.User)
}

// defaultQueue is where an app goes that names no queue, and that no mapping places.
const defaultQueue = "default"

// expandShortName returns the full path for one that starts with the name of a listed queue, anywhere in the tree.
func (s *Scheduler) expandShortName(path string) (string, *objection) {
	first, _, _ := strings.Cut(path, ".")
	named := s.pathsByName[first]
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

func (s *Scheduler) groupsOf(userName string) []string {
	return slices.Concat(s.config.Users[userName].Groups, s.config.Users[schemas.Everyone].Groups)
}

// findLeaf returns the leaf at path, if there is one or it can be created.
func (s *Scheduler) findLeaf(path string) (*queue, int, *objection) {
	leaf, missing := s.findQueue(path)
	for depth, name := range missing {
		if depth > 0 && !leaf.settings.CreateQueues {
			return nil, 0, object(schemas.RejectUnknownQueue, "queue %s would be created as a leaf, so it can have no child %q", leaf.path, name)
		}
		if !leaf.settings.CreateQueues || leaf.removed || !schemas.ValidQueueName(name) || leaf.depth >= schemas.MaxQueueLevels {
			return nil, 0, object(schemas.RejectUnknownQueue, "queue %s has no child %q, and does not create it", leaf.path, name)
		}
		leaf = newCreatedQueue(leaf, name)
	}
	switch {
	case leaf.removed:
		return nil, 0, object(schemas.RejectUnknownQueue, "queue %s was removed, and takes no new apps", leaf.path)
	case leaf.settings.IsParent():
		return nil, 0, object(schemas.RejectUnknownQueue, "queue %s is a parent: name a leaf below it", leaf.path)
	}
	return leaf, len(missing), nil
}

// checkOpen objects if the leaf takes no new app of the user.
func (s *Scheduler) checkOpen(leaf *queue, userName string) *objection {
	switch {
	case leaf.stopped:
		return object(schemas.RejectQueueStopped, "queue %s is stopped", leaf.path)
	case !s.maySubmit(leaf, userName):
		return object(schemas.RejectForbidden, "user %q may not submit to queue %s", userName, leaf.path)
	}
	return nil
}

func (s *Scheduler) maySubmit(leaf *queue, userName string) bool {
	open := true
	for q := leaf; q != nil; q = q.parent {
		list := q.settings.Submit
		if list == nil {
			continue
		}
		open = false
		inGroup := func(group string) bool {
			return group == schemas.Everyone || slices.Contains(s.groupsOf(userName), group)
		}
		if slices.Contains(list.Users, userName) || slices.Contains(list.Users, schemas.Everyone) || slices.ContainsFunc(list.Groups, inGroup) {
			return true
		}
	}
	return open
}

// checkSize objects to a container, or a gang, that the leaf could never hold, however the cluster grew.
func (s *Scheduler) checkSize(leaf *queue, partitionName string, size schemas.Resources, together int) *objection {
	if !leaf.mayUse(partitionName) {
		return object(schemas.RejectForbidden, "queue %s has no access to partition %q", leaf.path, partitionName)
	}
	if name, above := firstAbove(size, 1, s.config.MaximumAllocation); above {
		return object(schemas.RejectTooLarge, "%d %s is above the maximum_allocation of %d", size[name], name, s.config.MaximumAllocation[name])
	}
	for q := leaf; q != nil; q = q.parent {
		most := q.settings.MaximumAllocation
		if name, above := firstAbove(size, 1, most); above {
			return object(schemas.RejectTooLarge, "%d %s is above the maximum_allocation of %d in queue %s", size[name], name, most[name], q.path)
		}
		most = q.fixedMax(partitionName, s.names)
		if name, above := firstAbove(size, together, most); above {
			return object(schemas.RejectTooLarge, "%d %s is above the max of %d of queue %s", size[name]*int64(together), name, most[name], q.path)
		}
	}
	return nil
}

func firstAbove(size schemas.Resources, times int, most schemas.Resources) (name string, above bool) {
	if len(most) == 0 {
		return "", false
	}
	for name, limit := range most {
		above = above || size[name]*int64(times) > limit
	}
	if !above {
		return "", false
	}
	names := slices.Sorted(maps.Keys(most))
	return names[slices.IndexFunc(names, func(name string) bool { return size[name]*int64(times) > most[name] })], true
}
