package ledger

import (
	"maps"
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// Configure replaces the configuration. The cluster must have room for its resource names.
func (l *Ledger) Configure(config *schemas.Config, meta schemas.Meta) {
	e := &configured{config: config, hash: config.Hash(), meta: meta}
	l.do(extendedIf(len(meta) > 0, opConfigured, opConfiguredWithMeta), e)
}

type configured struct {
	config *schemas.Config
	// hash is stored, since a later version may write the same configuration otherwise.
	hash string
	meta schemas.Meta
}

func (e *configured) code(c *codec) {
	wire.String(&c.Codec, &e.hash)
	c.config(&e.config)
	c.meta(&e.meta)
	c.expect(func() bool { return c.l.Names.CheckRoom(c.l.Names.UnknownIn(e.config)) == nil }, "room for its resources")
}

func (e *configured) apply(l *Ledger) {
	if l.Config.StartsWithin() == schemas.Never && e.config.StartsWithin() != schemas.Never {
		l.awaitUnseen()
	}
	l.configure(e.config)
	l.decide(&schemas.Configured{Hash: e.hash, Meta: e.meta})
}

// configure stops nothing. It costs time in proportion to all that is open, as any of it may sort otherwise now.
func (l *Ledger) configure(config *schemas.Config) {
	l.Config = config
	l.AppsVersion++
	l.note(Configured, 0)
	l.trimMemory()
	l.idleTenants.Trim(l.Now, config.Budgets.IdleTenants)
	l.addResourceNames(l.Names.UnknownIn(config))
	l.ensurePartition("")
	for _, name := range slices.Sorted(maps.Keys(config.Partitions)) {
		l.ensurePartition(name).Declared = true
	}
	for _, p := range l.Partitions {
		p.configure(config)
	}
	l.configureQueue(l.Root, &config.Root)
	for _, p := range slices.Clone(l.Partitions) {
		l.removePartitionIfUnused(p)
	}
	for _, u := range l.usersByName {
		u.RunningApps.Most = l.userAppLimit(u.Name)
	}
	for a := range l.apps.All {
		l.recount(a)
		l.note(AppChanged, int32(a.ID))
		for r := range l.Requests(a) {
			if r.Waiting > 0 {
				l.noteRequest(RequestChanged, r, none)
			}
		}
	}
}

func (l *Ledger) configureQueue(q *Queue, own *schemas.Queue) {
	q.adopt(own)
	q.reweighUsers()
	for _, name := range slices.Sorted(maps.Keys(own.Queues)) {
		if q.Children[name] == nil && !q.Removed {
			l.addQueue(newQueue(q, name))
		}
	}
	// The queue counts as busy meanwhile, so that the last child to go does not take it along.
	q.Apps++
	for _, child := range q.SortedChildren() {
		childSettings, listed := own.Queues[child.Name]
		child.Created = q.Removed || !listed
		child.Removed = q.Removed || !listed && !own.CreateQueues
		switch {
		case child.Removed:
			// Its apps end under the rules that they started with.
			childSettings = child.Settings
		case child.Created:
			childSettings = q.Template()
		case child.creator != nil:
			l.spend(child.creator, schemas.Budgets{CreatedQueues: -1})
			child.creator = nil
		}
		l.configureQueue(child, childSettings)
	}
	q.Apps--
	l.checkIdle(q)
}

// addResourceNames may give sizes to requests that were waiting for those resources.
func (l *Ledger) addResourceNames(names []string) {
	if len(names) == 0 {
		return
	}
	var unsized []*Request
	for _, p := range l.Partitions {
		unsized = append(unsized, l.BySerial(maps.Keys(p.Root.Unsized))...)
	}
	for _, r := range unsized {
		l.Owner(r).addPending(l.Shape(r).Size, -int(r.Waiting))
	}
	l.Names = append(l.Names, names...)
	l.findGPU()
	for _, r := range unsized {
		sh, owner := l.Shape(r), l.Owner(r)
		if !sh.Sized() {
			l.resolveShape(sh)
		}
		owner.Queue.listUnsized(r, !sh.Sized())
		owner.addPending(sh.Size, int(r.Waiting))
		l.noteRequest(RequestChanged, r, none)
	}
	for _, p := range l.Partitions {
		p.Version++
	}
}
