package workload

import (
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/schemas"
)

// place is a queue that takes jobs: a leaf, or a parent that creates leaves.
type place struct {
	path    string
	creates bool
	// users is who may submit, or nil if anyone may.
	users []string
}

// Fit adapts the jobs to a configuration that was not written for them. Unless root has,
// or creates, a leaf for each of the trace's queues, jobs are dealt in turn to its
// leaves. Where a queue limits who may submit, the job gets a user who may.
func (t *Trace) Fit(config *schemas.Config) {
	places := placesUnder(config, "root", &config.Root, nil)
	if t.exported || len(places) == 0 {
		return // The scheduler will reject what has no place, and say why.
	}
	byPath := map[string]place{}
	for _, p := range places {
		byPath[p.path] = p
	}
	own := func(job Job) place {
		listed := byPath["root."+job.Queue]
		if listed.path == "" && config.Root.Queues[job.Queue] == nil && byPath["root"].creates {
			return byPath["root"]
		}
		return listed
	}
	deal := slices.ContainsFunc(t.Jobs, func(job Job) bool { return own(job).path == "" })
	if deal && len(places) > 1 {
		t.note("The configuration lacks a queue of the trace, so jobs were dealt in turn to the queues that it has.")
	}
	t.Jobs = slices.Clone(t.Jobs) // so that a copy of the Trace can be fitted to another
	for i := range t.Jobs {
		job := &t.Jobs[i]
		p := own(*job)
		if deal {
			p = places[i%len(places)]
		}
		if p.creates {
			// A trace's queue may be a path, or have spaces, and one level is created.
			p.path += "." + strings.Join(strings.Fields(strings.ReplaceAll(job.Queue, ".", " ")), "_")
		}
		job.Queue = p.path
		if p.users != nil && !slices.Contains(p.users, job.User) {
			job.User = p.users[xxhash.Sum64String(job.User)%uint64(len(p.users))]
		}
	}
}

// placesUnder lists, by name, the places that are not stopped and that someone may use.
func placesUnder(config *schemas.Config, path string, queue *schemas.Queue, grants []*schemas.Access) (places []place) {
	if queue.State == schemas.QueueStopped {
		return nil
	}
	if queue.Submit != nil {
		grants = append(slices.Clip(grants), queue.Submit)
	}
	if queue.CreateQueues || !queue.IsParent() {
		leafGrants := grants
		if queue.Template != nil && queue.Template.Submit != nil {
			leafGrants = append(slices.Clip(grants), queue.Template.Submit)
		}
		if users, anyone := granted(config, leafGrants); anyone || len(users) > 0 {
			places = append(places, place{path, queue.CreateQueues, users})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(queue.Queues)) {
		places = append(places, placesUnder(config, path+"."+name, queue.Queues[name], grants)...)
	}
	return places
}

func granted(config *schemas.Config, grants []*schemas.Access) (users []string, anyone bool) {
	for _, grant := range grants {
		users = append(users, grant.Users...)
		for name, user := range config.Users {
			if slices.ContainsFunc(user.Groups, func(group string) bool { return slices.Contains(grant.Groups, group) }) {
				users = append(users, name)
			}
		}
		anyone = anyone || slices.Contains(grant.Groups, schemas.Everyone)
	}
	if anyone || len(grants) == 0 || slices.Contains(users, schemas.Everyone) {
		return nil, true
	}
	slices.Sort(users)
	return slices.Compact(users), false
}
