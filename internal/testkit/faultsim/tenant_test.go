package faultsim

import (
	"fmt"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

// tenant is the one source of the runs that have any.
const tenant = "team"

// ownFault breaks one of the tenant's own topics, or the output that is copied to it.
func ownFault(s *site, _ *process) time.Duration {
	length := s.between(0, pick(s.world, time.Second, 7*time.Second))
	p := s.any(pick(s.world, schemas.TopicResults.Of(tenant), schemas.TopicRejects.Of(tenant), schemas.TopicOutput.Of(tenant), schemas.TopicOutput))
	p.awayUntil = max(p.awayUntil, s.now()+length)
	return length
}

// addTenant gives the cluster its source, at the start or later.
func (u *users) addTenant(span time.Duration) {
	u.hasTenant, u.tenantInFile = true, u.chance(0.5)
	if !u.tenantInFile {
		u.after(u.between(0, span), func() { u.send(&schemas.Configure{Config: u.configuration(true)}) })
	}
	u.planTenant(span)
}

// planTenant plans what the tenant sends. It has many apps, so that its results come through every partition.
func (u *users) planTenant(span time.Duration) {
	u.counts["runs with a source"]++
	if u.chance(0.5) { // The copies are then behind when most faults strike.
		u.any(schemas.TopicResults.Of(tenant)).awayUntil = u.now() + u.between(span/2, 2*span)
	}
	topic := schemas.SourceTopic(tenant)
	for range 3 {
		u.after(u.between(0, span), func() {
			for range 2 {
				u.tenantsApps++
				value := fmt.Appendf(nil, `{"type":"request","app":"own%d","id":"r","user":"ana","queue":"a","resources":{"vcores":1}}`, u.tenantsApps)
				u.write(topic, value, func(broker.Position) { u.answersOwed++ })
			}
		})
	}
	u.after(u.between(0, span), func() { u.write(topic, []byte(`{"type":`), func(at broker.Position) { u.invalids[at] = true }) })
}

// print writes a container's output, as a worker that knows nothing of sources does.
func (u *users) print(d *schemas.Allocate) {
	output := &schemas.Output{App: d.App, Request: d.Request, Container: d.Container, Stream: schemas.Stdout, Text: "hello"}
	u.write(schemas.TopicOutput, schemas.AppendOutput(nil, output), func(broker.Position) {})
}
