package faultsim

import (
	"fmt"
	"time"

	"example.com/allot/schemas"
)

// tenant is the one source of the runs that have any.
const tenant = "team"

// ownFault breaks one of the tenant's own topics, or the output that is copied to it.
func ownFault(r *run, _ *process) time.Duration {
	length := r.between(0, pick(r.world, time.Second, 7*time.Second))
	p := r.any(pick(r.world, schemas.TopicResults.Of(tenant), schemas.TopicRejects.Of(tenant), schemas.TopicOutput.Of(tenant), schemas.TopicOutput))
	p.awayUntil = max(p.awayUntil, r.now()+length)
	return length
}

// addTenant plans what the tenant sends. It has many apps, so that its results come through every partition.
func (u *users) addTenant(span time.Duration) {
	u.counts["runs with a source"]++
	u.hasTenant, u.tenantInFile = true, u.chance(0.5)
	if !u.tenantInFile {
		u.after(u.between(0, span), func() { u.send(&schemas.Configure{Config: configuration(true)}) })
	}
	if u.chance(0.5) { // The copies are then behind when most faults strike.
		u.any(schemas.TopicResults.Of(tenant)).awayUntil = u.between(span/2, 2*span)
	}
	topic := schemas.SourceTopic(tenant)
	for range 3 {
		u.after(u.between(0, span), func() {
			for range 2 {
				u.tenantsApps++
				value := fmt.Appendf(nil, `{"type":"request","app":"own%d","id":"r","user":"ana","queue":"a","resources":{"vcores":1}}`, u.tenantsApps)
				u.write(topic, value, func() { u.answersOwed++ })
			}
		})
	}
	u.after(u.between(0, span), func() { u.write(topic, []byte(`{"type":`), func() { u.invalids++ }) })
}

// print writes a container's output, as a worker that knows nothing of sources does.
func (u *users) print(d *schemas.Allocate) {
	output := &schemas.Output{App: d.App, Request: d.Request, Container: d.Container, Stream: schemas.Stdout, Text: "hello"}
	u.write(schemas.TopicOutput, schemas.AppendOutput(nil, output), func() {})
}
