//go:build kafka

package main

import (
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
)

// securedKafka is an Apache Kafka of the test's own, since the shared one asks for nothing.
type securedKafka struct {
	plain, tls, mutual, sasl string
	folder                   string
}

func startSecuredKafka(t *testing.T) securedKafka {
	shared, _, _ := strings.Cut(brokertest.RealKafka(t), ",")
	port := must.Value(netip.ParseAddrPort(shared)).Port() + 10
	script := func(args ...string) string {
		cmd := exec.Command("../../scripts/kafka.sh", append(args, fmt.Sprint(port))...)
		cmd.Stderr = os.Stderr
		return strings.TrimSpace(string(must.Value(cmd.Output())))
	}
	t.Cleanup(func() { script("stop") })
	at := func(n uint16) string { return fmt.Sprint("127.0.0.1:", port+n) }
	return securedKafka{script("start", "--secure"), at(1), at(2), at(3), script("folder")}
}

func (k securedKafka) file(name string) string { return filepath.Join(k.folder, name) }

func (k securedKafka) login(mechanism, user, passwordFile string) []string {
	return []string{"--kafka", k.sasl, "--tls-ca", k.file("ca.pem"), "--sasl", mechanism, "--broker-user", user, "--broker-password-file", passwordFile}
}

// dial logs in as allot until the test ends.
func (k securedKafka) dial(t *testing.T) connect.Link {
	return dialWithFlags(t, t.Output(), k.login("plain", "allot", k.file("password"))...)
}

// setPassword returns once the broker takes it.
func (k securedKafka) setPassword(t *testing.T, user, password string) {
	client := must.Value(kgo.NewClient(kgo.SeedBrokers(k.plain)))
	defer client.Close()
	const sha256Mechanism, iterations = 1, 4096
	salt := []byte(rand.Text())
	request := kmsg.AlterUserSCRAMCredentialsRequest{Upsertions: []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{{
		Name: user, Mechanism: sha256Mechanism, Iterations: iterations, Salt: salt,
		SaltedPassword: must.Value(pbkdf2.Key(sha256.New, password, salt, iterations, sha256.Size)),
	}}}
	if err := kerr.ErrorForCode(must.Value(request.RequestWith(t.Context(), client)).Results[0].ErrorCode); err != nil {
		t.Fatal(err)
	}
	try := append([]string{"tail", "--no-follow"}, k.login("scram-sha-256", user, fileWith(t, password))...)
	for strings.Contains(runOffline(t, "", try...).stderr, "wrong user") {
		retry.Pause(t.Context(), 50*time.Millisecond)
	}
}

// outliveLogins changes its password, and keeps calling for longer than a login lasts on this Kafka, which is 3 seconds.
func outliveLogins(t *testing.T, k securedKafka) {
	k.grant(t, "rotating", kmsg.ACLResourceTypeTopic, "allot.journal", kmsg.ACLOperationRead)
	k.setPassword(t, "rotating", "old")
	file := fileWith(t, "old")
	link := dialWithFlags(t, t.Output(), k.login("scram-sha-256", "rotating", file)...)
	k.setPassword(t, "rotating", "new")
	writeFile(t, file, "new")
	journal := broker.Partition{Topic: "allot.journal"}
	end := must.Value(link.Log.Offsets(t.Context(), journal.Topic))[0].End
	const calls, wait = 20, 200 * time.Millisecond
	for range calls {
		batches, err := link.Log.Fetch(t.Context(), []broker.Position{{Partition: journal, Offset: end}}, broker.FetchLimits{MaxWait: wait, MaxBytes: 1})
		if err != nil || batches[0].Err != nil {
			t.Fatal(err, batches)
		}
	}
}

// grant lets a user do things to the resources whose names begin with prefix.
func (k securedKafka) grant(t *testing.T, user string, kind kmsg.ACLResourceType, prefix string, operations ...kmsg.ACLOperation) {
	client := must.Value(kgo.NewClient(kgo.SeedBrokers(k.plain)))
	defer client.Close()
	var request kmsg.CreateACLsRequest
	for _, operation := range operations {
		request.Creations = append(request.Creations, kmsg.CreateACLsRequestCreation{
			ResourceType: kind, ResourceName: prefix, ResourcePatternType: kmsg.ACLResourcePatternTypePrefixed,
			Principal: "User:" + user, Host: "*", Operation: operation, PermissionType: kmsg.ACLPermissionTypeAllow,
		})
	}
	for _, result := range must.Value(request.RequestWith(t.Context(), client)).Results {
		if err := kerr.ErrorForCode(result.ErrorCode); err != nil {
			t.Fatal(err)
		}
	}
}

// awaitTopic is for a source's topic, which allot creates only once it has applied the configuration.
func (k securedKafka) awaitTopic(t *testing.T, topic string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for log := brokertest.DialKafka(t, k.plain); ; retry.Pause(ctx, 50*time.Millisecond) {
		if _, err := log.Offsets(ctx, topic); err == nil {
			return
		} else if ctx.Err() != nil {
			t.Fatal(err)
		}
	}
}

func TestSecuredApacheKafka(t *testing.T) {
	k := startSecuredKafka(t)
	ca, password := k.file("ca.pem"), k.file("password")
	// These are the rights that the first release's manual listed, which must stay enough.
	k.grant(t, "allot", kmsg.ACLResourceTypeTopic, "allot.", kmsg.ACLOperationCreate, kmsg.ACLOperationRead, kmsg.ACLOperationWrite)
	k.grant(t, "allot", kmsg.ACLResourceTypeTopic, "allot.journal", kmsg.ACLOperationDescribeConfigs, kmsg.ACLOperationDelete)
	k.grant(t, "allot", kmsg.ACLResourceTypeGroup, "allot.journal", kmsg.ACLOperationRead)
	k.grant(t, "client", kmsg.ACLResourceTypeTopic, "allot.requests.team", kmsg.ACLOperationWrite)
	k.grant(t, "client", kmsg.ACLResourceTypeTopic, "allot.results", kmsg.ACLOperationRead)
	config := fileWith(t, "root: {create_queues: true}\nsources: {team: {queues: [root], users: [ana]}}\n")
	certificate := []string{"--tls-cert", k.file("client.pem"), "--tls-key", k.file("client.key")}

	t.Run("refusals name their cause", func(t *testing.T) {
		stranger, strangersKey := selfSigned(t)
		for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
			wantLogin(t, exitFailure, "wrong user or password", k.login(mechanism, "allot", fileWith(t, sesame))...)
		}
		wantLogin(t, exitFailure, "certificate is not trusted", "--kafka", k.tls, "--tls")
		wantLogin(t, exitFailure, "client certificate", "--kafka", k.mutual, "--tls-ca", ca)
		wantLogin(t, exitFailure, "client certificate", "--kafka", k.mutual, "--tls-ca", ca, "--tls-cert", stranger, "--tls-key", strangersKey)
		wantLogin(t, exitFailure, "need TLS", "--kafka", k.tls)
		wantLogin(t, exitFailure, "need SASL", "--kafka", k.sasl, "--tls-ca", ca)
		wantLogin(t, exitFailure, "no TLS", "--kafka", k.plain, "--tls-ca", ca)
		wantLogin(t, exitFailure, "not offer this SASL", append(k.login("plain", "allot", password)[2:], "--kafka", k.tls)...)
	})

	for name, flags := range map[string][]string{
		"TLS":           {"--kafka", k.tls, "--tls-ca", ca},
		"mutual TLS":    append(certificate, "--kafka", k.mutual, "--tls-ca", ca),
		"PLAIN":         k.login("PLAIN", "allot", password),
		"SCRAM-SHA-256": k.login("scram-sha-256", "allot", password),
		"SCRAM-SHA-512": k.login("scram-sha-512", "allot", password),
	} {
		t.Run(name, func(t *testing.T) {
			serve := inBackground(t, nil, append([]string{"serve", "--http", "", "--config", config}, flags...)...)
			if slices.Contains(flags, "--sasl") {
				serve.await("WARN.*not checked: grant this client DescribeConfigs.*allot.requests")
			}
			serve.await("leading")
			client := k.login("scram-sha-512", "client", password)
			id := brokertest.Prefix()
			results := func(pattern string) {
				inBackground(t, nil, slices.Concat([]string{"tail", "results"}, client)...).await(pattern)
			}
			k.awaitTopic(t, "allot.requests.team")
			// The client may write only its source, which speaks only for ana.
			own := strings.Replace(servedRequest, `"r"`, `"`+id+`"`, 1)
			others := strings.NewReplacer(`"a"`, `"`+id+`"`, `"ana"`, `"bo"`).Replace(servedRequest)
			toEnd(t, own+"\n"+others, 0, "sent: 2", append([]string{"send", "--source", "team"}, client...)...)
			results(`"accept".*` + id)
			results(`"reject".*` + id + `.*"forbidden"`)
			for _, event := range []string{others, servedHeartbeat} {
				toEnd(t, event, exitFailure, "no right to", append([]string{"send"}, client...)...)
			}
			serve.stop()
		})
	}

	t.Run("doctor", func(t *testing.T) { doctorUnderACLs(t, k, config) })
	for name, test := range map[string]func(*testing.T, securedKafka){
		"logins expire": outliveLogins, "tokens expire": outliveTokens,
		"tenants have the printed ACLs": tenantsUnderACLs, "serve may not write a source's topic": serveWithoutASourcesTopics,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, k)
		})
	}

	t.Run("allot may trim its journal", func(t *testing.T) {
		link := k.dial(t)
		if err := link.Trimmer.Trim(t.Context(), broker.Position{Partition: broker.Partition{Topic: "allot.journal"}, Offset: 1}); err != nil {
			t.Error(err)
		}
	})
}
