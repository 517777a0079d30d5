package report

import (
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// This file has what a router reads from rollups, to know what the cell could run.

// addForRouters completes the rollup of the default partition.
func (x *Reporter) addForRouters(rollup *schemas.ClusterRollup) {
	config, leased := x.l.Config, false
	for _, r := range x.l.Routers {
		leased = leased || r.Leased
		if !r.Holds() {
			continue
		}
		if rollup.Leases == nil {
			rollup.Leases = map[string]schemas.Time{}
		}
		rollup.Leases[r.Name()] = r.Until
	}
	rollup.Settings = &schemas.ClusterSettings{
		DedupeWindow: config.DedupeWindow, AppIdleTimeout: config.AppIdleTimeout, MinimumAllocation: maps.Clone(config.MinimumAllocation),
		UnknownFields: config.UnknownFields, Mappings: len(config.Mappings) > 0,
	}
	if leased {
		rollup.Settings.Sources = cloneSources(config.Sources)
	}
}

func cloneSources(sources map[string]schemas.Source) map[string]schemas.Source {
	cloned := maps.Clone(sources)
	for name, source := range cloned {
		source.Queues, source.Users = slices.Clone(source.Queues), slices.Clone(source.Users)
		cloned[name] = source
	}
	return cloned
}

func queueState(q *ledger.Queue) schemas.QueueState {
	switch {
	case q.Stopped || q.Removed:
		return schemas.QueueStopped
	case q.Paused:
		return schemas.QueuePaused
	}
	return ""
}

// usablePartitions returns nil if the queue may use any.
func usablePartitions(q *ledger.Queue) []string {
	for lister := q; lister != nil; lister = lister.Parent {
		if lister.Settings.Partitions == nil {
			continue
		}
		usable := []string{}
		for _, name := range slices.Sorted(maps.Keys(lister.Settings.Partitions)) {
			if name != "" && q.MayUse(name) {
				usable = append(usable, name)
			}
		}
		return usable
	}
	return nil
}

func namedDevices(n *ledger.Node) []string {
	named := n.Devices.Named()
	if len(named) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(named))
}
