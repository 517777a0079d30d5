//go:build examples

package examples

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
)

// securedKafka is an Apache Kafka with ACLs. allot uses its open port, and the examples log in as the user "client".
type securedKafka struct {
	open, sasl string
	folder     string
}

func (c cell) startKafka() securedKafka {
	shared, _, _ := strings.Cut(brokertest.RealKafka(c), ",")
	port := netip.MustParseAddrPort(shared).Port() + 20
	script := func(args ...string) string {
		out, err := exec.Command("../scripts/kafka.sh", append(args, fmt.Sprint(port))...).Output()
		must.OK(c, err)
		return strings.TrimSpace(string(out))
	}
	c.Cleanup(func() { script("stop") })
	return securedKafka{open: script("start", "--secure"), sasl: fmt.Sprint("127.0.0.1:", port+3), folder: script("folder")}
}

// grantDocumentedRights gives what docs/security.md lists for submitters, workers and analytics, and no right to any group.
// The broker's only other user, "allot", may read nothing but the metrics.
func (c cell) grantDocumentedRights() {
	client, err := kgo.NewClient(kgo.SeedBrokers(c.kafka.open))
	must.OK(c, err)
	defer client.Close()
	var request kmsg.CreateACLsRequest
	for _, right := range []struct {
		user, topic string
		operation   kmsg.ACLOperation
	}{
		{"client", "allot.requests", kmsg.ACLOperationWrite}, {"client", "allot.results", kmsg.ACLOperationRead},
		{"client", "allot.decisions", kmsg.ACLOperationRead}, {"client", "allot.metrics", kmsg.ACLOperationRead},
		{"client", workerPrefix + ".heartbeats", kmsg.ACLOperationWrite}, {"client", workerPrefix + ".outcomes", kmsg.ACLOperationWrite},
		{"client", workerPrefix + ".decisions", kmsg.ACLOperationRead},
		{"allot", "allot.metrics", kmsg.ACLOperationRead},
	} {
		request.Creations = append(request.Creations, kmsg.CreateACLsRequestCreation{
			ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: right.topic, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Principal: "User:" + right.user, Host: "*", Operation: right.operation, PermissionType: kmsg.ACLPermissionTypeAllow,
		})
	}
	response, err := request.RequestWith(c.ctx, client)
	must.OK(c, err)
	for _, result := range response.Results {
		must.OK(c, kerr.ErrorForCode(result.ErrorCode))
	}
}

// logins writes the client's settings for librdkafka and for Java, and returns the two files.
func (c cell) logins() (python, java string) {
	password, err := os.ReadFile(filepath.Join(c.kafka.folder, "password"))
	must.OK(c, err)
	secret, ca := strings.TrimSpace(string(password)), filepath.Join(c.kafka.folder, "ca.pem")
	settings, err := json.Marshal(map[string]string{
		"security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN", "sasl.username": "client", "sasl.password": secret, "ssl.ca.location": ca,
	})
	must.OK(c, err)
	properties := fmt.Sprintf(`security.protocol=SASL_SSL
sasl.mechanism=PLAIN
sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="client" password="%s";
ssl.truststore.type=PEM
ssl.truststore.location=%s
`, secret, ca)
	python, java = filepath.Join(c.TempDir(), "client.json"), filepath.Join(c.TempDir(), "client.properties")
	must.OK(c, os.WriteFile(python, settings, 0o600))
	must.OK(c, os.WriteFile(java, []byte(properties), 0o600))
	return python, java
}

// checkStatusWithOnlyMetrics runs the command as a user who may read no decision and no result.
func (c cell) checkStatusWithOnlyMetrics() {
	status := exec.CommandContext(c.ctx, "go", "run", "../cmd/allot", "status", "--kafka", c.kafka.sasl, "--tls-ca", filepath.Join(c.kafka.folder, "ca.pem"),
		"--sasl", "plain", "--broker-user", "allot", "--broker-password-file", filepath.Join(c.kafka.folder, "password"))
	printed, err := status.CombinedOutput()
	if err != nil || !strings.HasPrefix(string(printed), "As of") || !strings.Contains(string(printed), "1 node") {
		c.Errorf("status: %v\n%s", err, printed)
	}
}
