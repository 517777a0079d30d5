package doctor

import (
	"slices"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/rights"
	"example.com/allot/schemas"
)

// ACL allows some of Kafka's operations on some of its resources.
type ACL struct {
	Operations []string `json:"operations"`
	// Resource is topic, group or cluster, and the last has no Names.
	Resource string   `json:"resource"`
	Names    []string `json:"names,omitempty"`
	// Prefixed covers every name that begins with one of Names.
	Prefixed bool `json:"prefixed"`
}

const describeConfigs = "DescribeConfigs"

// ACLs returns what Kafka must allow a holder, where the topics have this prefix. A source's topics
// are named in full, since the prefix allot.results.team would also cover those of team-b.
func ACLs(holder rights.Holder, prefix string) []ACL {
	operations := map[broker.Right]string{
		broker.RightRead: "Read", broker.RightWrite: "Write", broker.RightTrim: "Delete", broker.RightCreate: "Create",
	}
	var acls []ACL
	var everywhere []string
	for _, grant := range holder.Grants() {
		if len(grant.OfEverySource) > 0 && holder.Role.Leads() {
			// A new source should need no ACL but its tenant's.
			everywhere = append(everywhere, operations[grant.Right])
			continue
		}
		acl := ACL{Operations: []string{operations[grant.Right]}, Resource: "topic"}
		for _, topic := range grant.Topics {
			acl.Names = append(acl.Names, topic.Name(prefix))
		}
		acls = append(acls, acl)
		for _, kind := range grant.OfEverySource {
			acls = append(acls, ACL{Operations: acl.Operations, Resource: "topic", Names: []string{kind.Name(prefix) + "."}, Prefixed: true})
		}
	}
	if !holder.Role.Leads() {
		return acls
	}
	return slices.Concat(
		[]ACL{{Operations: append(everywhere, describeConfigs), Resource: "topic", Names: []string{prefix + "."}, Prefixed: true}},
		acls,
		[]ACL{
			{Operations: []string{"Read"}, Resource: "group", Names: []string{schemas.TopicJournal.Name(prefix)}},
			{Operations: []string{describeConfigs}, Resource: "cluster"},
		},
	)
}

// Arguments are those by which kafka-acls.sh adds the ACL for a principal.
func (a ACL) Arguments(principal string) []string {
	arguments := []string{"--add", "--allow-principal", principal}
	for _, operation := range a.Operations {
		arguments = append(arguments, "--operation", operation)
	}
	if len(a.Names) == 0 {
		return append(arguments, "--"+a.Resource)
	}
	for _, name := range a.Names {
		arguments = append(arguments, "--"+a.Resource, name)
	}
	if a.Prefixed {
		arguments = append(arguments, "--resource-pattern-type", "prefixed")
	}
	return arguments
}

// Holders returns all who use a cluster with these sources. With any, it leaves out the submitter
// on the shared topic, who could speak for every tenant. So could a router, which few clusters have.
func Holders(sources []string) []rights.Holder {
	var holders []rights.Holder
	for _, role := range rights.Roles() {
		isRouter := role == rights.Router || role == rights.RouterInCell
		if !isRouter && (role != rights.Submitter || len(sources) == 0) {
			holders = append(holders, rights.Holder{Role: role})
		}
	}
	for _, source := range sources {
		holders = append(holders, rights.Tenant(source))
	}
	return holders
}
