// Package rights is the table of who may do what to which topic. The ACLs that doctor
// prints, its checks, and the embedded broker's logins all follow from it.
package rights

import (
	"slices"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

// Role is what a login is used for.
type Role string

// A Submitter with a source is a tenant.
const (
	Serve     Role = "serve"
	Submitter Role = "submitter"
	Worker    Role = "worker"
	Operator  Role = "operator"
	Analytics Role = "analytics"
	// Router is a router on its front, and RouterInCell is one in a cell.
	Router       Role = "router"
	RouterInCell Role = "router-in-cell"
)

// Roles lists them all.
func Roles() []Role {
	return []Role{Serve, Submitter, Worker, Operator, Analytics, Router, RouterInCell}
}

// Leads reports whether a role makes the topics of its prefix, and stands in their election.
func (r Role) Leads() bool { return r == Serve || r == Router }

// Holder is one who has rights.
type Holder struct {
	Role Role
	// Source confines a Submitter to that source's topics.
	Source string
}

// TenantPrefix begins a tenant's name, so that no source is taken for a role.
const TenantPrefix = "source-"

// Tenant returns the holder of a source's rights.
func Tenant(source string) Holder { return Holder{Role: Submitter, Source: source} }

// Name is what a holder's login is called, such as worker or source-web.
func (h Holder) Name() string {
	if h.Source != "" {
		return TenantPrefix + h.Source
	}
	return string(h.Role)
}

// Grant is one right to some topics.
type Grant struct {
	Right  broker.Right
	Topics []schemas.Topic
	// OfEverySource are the kinds of topic of which it also covers each source's own.
	OfEverySource []schemas.Topic
}

type topics = []schemas.Topic

// Grants is the holder's row of the table.
func (h Holder) Grants() []Grant {
	switch h.Role {
	case Serve:
		return serveGrants()
	case Router:
		return routerGrants()
	case RouterInCell:
		return []Grant{
			{Right: broker.RightRead, Topics: topics{schemas.TopicResults, schemas.TopicMetrics, schemas.TopicRejects, schemas.TopicOutput}},
			{Right: broker.RightWrite, Topics: topics{schemas.TopicRequests, schemas.TopicAdmin}, OfEverySource: topics{schemas.TopicRequests}},
		}
	case Submitter:
		return submitterGrants(h.Source)
	case Worker:
		return []Grant{
			{Right: broker.RightRead, Topics: topics{schemas.TopicDecisions}},
			{Right: broker.RightWrite, Topics: topics{schemas.TopicHeartbeats, schemas.TopicOutcomes, schemas.TopicOutput}},
		}
	case Operator:
		return []Grant{
			{Right: broker.RightRead, Topics: topics{schemas.TopicResults, schemas.TopicRejects}},
			{Right: broker.RightWrite, Topics: topics{schemas.TopicAdmin}},
		}
	case Analytics:
		return []Grant{{Right: broker.RightRead, Topics: topics{schemas.TopicMetrics}}}
	}
	return nil
}

func serveGrants() []Grant {
	shared := topics{
		schemas.TopicRequests, schemas.TopicOutcomes, schemas.TopicHeartbeats, schemas.TopicAdmin, schemas.TopicDecisions,
		schemas.TopicResults, schemas.TopicMetrics, schemas.TopicRejects, schemas.TopicJournal, schemas.TopicOutput,
	}
	// A standby hands its configuration file to the leader through admin.
	written := topics{schemas.TopicAdmin, schemas.TopicDecisions, schemas.TopicResults, schemas.TopicMetrics, schemas.TopicRejects, schemas.TopicJournal}
	return leaderGrants(shared, written)
}

func routerGrants() []Grant {
	written := topics{schemas.TopicResults, schemas.TopicMetrics, schemas.TopicRejects, schemas.TopicJournal, schemas.TopicOutput}
	return leaderGrants(append(topics{schemas.TopicRequests, schemas.TopicAdmin}, written...), written)
}

func leaderGrants(shared, written topics) []Grant {
	ofSources := append(topics{schemas.TopicRequests}, schemas.CopiedTopics()...)
	return []Grant{
		{Right: broker.RightCreate, Topics: shared, OfEverySource: ofSources},
		{Right: broker.RightRead, Topics: shared, OfEverySource: ofSources},
		{Right: broker.RightWrite, Topics: written, OfEverySource: schemas.CopiedTopics()},
		{Right: broker.RightTrim, Topics: topics{schemas.TopicJournal}},
	}
}

func submitterGrants(source string) []Grant {
	read := topics{schemas.TopicResults.Of(source), schemas.TopicOutput.Of(source)}
	if source != "" {
		read = append(read, schemas.TopicRejects.Of(source), schemas.TopicMetrics.Of(source))
	}
	return []Grant{
		{Right: broker.RightWrite, Topics: topics{schemas.TopicRequests.Of(source)}},
		{Right: broker.RightRead, Topics: read},
	}
}

// Need is a topic, and all that a holder does to it.
type Need struct {
	Topic  schemas.Topic
	Rights []broker.Right
}

// Needs spells the holder's grants out, for a cluster with these sources.
func (h Holder) Needs(sources []string) []Need {
	var needs []Need
	places := map[schemas.Topic]int{}
	for _, grant := range h.Grants() {
		for _, topic := range grant.spellOut(sources) {
			_, listed := places[topic]
			if !listed {
				places[topic] = len(needs)
				needs = append(needs, Need{Topic: topic})
			}
			need := &needs[places[topic]]
			need.Rights = append(need.Rights, grant.Right)
		}
	}
	return needs
}

func (g Grant) spellOut(sources []string) []schemas.Topic {
	all := slices.Clone(g.Topics)
	for _, source := range sources {
		for _, kind := range g.OfEverySource {
			all = append(all, kind.Of(source))
		}
	}
	return all
}
