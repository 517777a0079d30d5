//go:build kafka

package main

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/rights"
	"example.com/allot/internal/testkit/must"
)

// asCreations reads the arguments of kafka-acls.sh, since to start that program for each line would take a minute.
func asCreations(t *testing.T, arguments []string) (creations []kmsg.CreateACLsRequestCreation) {
	flags := pflag.NewFlagSet("kafka-acls.sh", pflag.ContinueOnError)
	flags.String("command-config", "", "")
	flags.Bool("add", false, "")
	principal, pattern := flags.String("allow-principal", "", ""), flags.String("resource-pattern-type", "literal", "")
	operations, topics, groups := flags.StringArray("operation", nil, ""), flags.StringArray("topic", nil, ""), flags.StringArray("group", nil, "")
	cluster := flags.Bool("cluster", false, "")
	err := flags.Parse(arguments)
	if err != nil {
		t.Fatal(err)
	}
	resources := map[kmsg.ACLResourceType][]string{kmsg.ACLResourceTypeTopic: *topics, kmsg.ACLResourceTypeGroup: *groups}
	if *cluster {
		resources[kmsg.ACLResourceTypeCluster] = []string{"kafka-cluster"}
	}
	for kind, names := range resources {
		for _, name := range names {
			for _, operation := range *operations {
				creations = append(creations, kmsg.CreateACLsRequestCreation{
					ResourceType: kind, ResourceName: name, ResourcePatternType: must.Value(kmsg.ParseACLResourcePatternType(*pattern)),
					Principal: *principal, Host: "*", Operation: must.Value(kmsg.ParseACLOperation(operation)), PermissionType: kmsg.ACLPermissionTypeAllow,
				})
			}
		}
	}
	return creations
}

func (k securedKafka) createACLs(t *testing.T, creations ...kmsg.CreateACLsRequestCreation) {
	client := must.Value(kgo.NewClient(kgo.SeedBrokers(k.plain)))
	defer client.Close()
	request := kmsg.CreateACLsRequest{Creations: creations}
	for _, result := range must.Value(request.RequestWith(t.Context(), client)).Results {
		must.Value(0, kerr.ErrorForCode(result.ErrorCode))
	}
}

// withPrintedACLs adds what doctor prints for a prefix, and no more. It returns the flags of each login.
func (k securedKafka) withPrintedACLs(t *testing.T, prefix, config string) (login func(name string) []string) {
	var creations []kmsg.CreateACLsRequestCreation
	for _, arguments := range runACLs(t, "--config", config, "--topic-prefix", prefix) {
		creations = append(creations, asCreations(t, arguments)...)
	}
	k.createACLs(t, creations...)
	return func(name string) []string {
		token := must.Value(exec.Command("../../scripts/kafka.sh", "token", prefix+"-"+name, "3600").Output())
		return []string{
			"--kafka", k.sasl, "--tls-ca", k.file("ca.pem"), "--topic-prefix", prefix, "--sasl", "oauthbearer", "--oauth-token-file", fileWith(t, string(token)),
		}
	}
}

// tenantsUnderACLs is part of TestSecuredApacheKafka.
func tenantsUnderACLs(t *testing.T, k securedKafka) {
	config := fileWith(t, twoTenants)
	login := k.withPrintedACLs(t, "apart", config)
	server := everyday{t, login("serve")}
	untilPrinted(t, allInOrder, server.line("doctor --config "+config)...)
	inBackground(t, nil, server.line("serve --http= --partitions 2 --config "+config)...).await("leading")
	tenantsWorkApart(t, config, login)
	for _, role := range []string{"operator", "analytics"} {
		everyday{t, login(role)}.want(allInOrder, "doctor --role "+role)
	}

	for name, allowed := range map[string]string{
		"source-team":   "write requests.team, read results.team, read rejects.team, read output.team, read metrics.team",
		"source-team-b": "write requests.team-b, read results.team-b, read rejects.team-b, read output.team-b, read metrics.team-b",
		"worker":        "write outcomes, write heartbeats, read decisions, write output",
	} {
		wantRefusedAllBut(t, login(name), strings.Split(allowed, ", "))
	}
}

// wantRefusedAllBut tries to read and to write every topic.
func wantRefusedAllBut(t *testing.T, flags, allowed []string) {
	link := dialWithFlags(t, io.Discard, flags...)
	for _, need := range (rights.Holder{Role: rights.Serve}).Needs([]string{"team", "team-b"}) {
		partition := broker.Partition{Topic: link.Name(need.Topic)}
		for verb, try := range map[string]func() error{
			"read": func() error {
				return must.Value(link.Log.Fetch(t.Context(), []broker.Position{{Partition: partition}}, broker.FetchLimits{MaxBytes: 1}))[0].Err
			},
			"write": func() error {
				_, err := link.Log.Append(t.Context(), partition, []broker.Record{{Value: []byte("{}")}})
				return err
			},
		} {
			action := verb + " " + string(need.Topic)
			if slices.Contains(allowed, action) {
				continue
			}
			// Kafka hides a topic from a client that has no right to it at all.
			err := try()
			if !errors.Is(err, broker.ErrRefused) && !strings.Contains(fmt.Sprint(err), "has no right to it") {
				t.Errorf("to %s gave %v, where the rights are %q", action, err, allowed)
			}
		}
	}
}

// serveWithoutASourcesTopics is part of TestSecuredApacheKafka.
func serveWithoutASourcesTopics(t *testing.T, k securedKafka) {
	config := fileWith(t, twoTenants)
	k.createACLs(t, kmsg.CreateACLsRequestCreation{
		ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: "denied.results.team", ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: "User:denied-serve", Host: "*", Operation: kmsg.ACLOperationWrite, PermissionType: kmsg.ACLPermissionTypeDeny,
	})
	login := k.withPrintedACLs(t, "denied", config)
	server := everyday{t, login("serve")}
	untilPrinted(t, allInOrder, server.line("doctor")...)
	serve := inBackground(t, nil, server.line("serve --http= --partitions 1 --config "+config)...)
	ana, bo := newTenants(t, login)
	untilPrinted(t, allInOrder, ana.own("doctor")...)
	untilPrinted(t, allInOrder, bo.own("doctor")...)
	toEnd(t, strings.Replace(servedRequest, `"etl"`, `"a"`, 1), 0, "sent: 1", ana.own("send")...)
	serve.await(`WARN.*denied\.results\.team\b`)
	inBackground(t, nil, everyday{t, login("operator")}.line("tail results")...).await(`"accept".*"source":"team"`)
	toEnd(t, "", 0, "", bo.submit("--app etl", "true")...)
	server.want(`warning +denied.results.team +write .*only this source's tenant`, "doctor --config "+config)
	serve.stop()
}
