//go:build kafka

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"flag"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/must"
)

//nolint:gochecknoglobals // a test's flags must exist before it starts
var clusterPort = flag.Int("cluster-port", 19492, "the first port of the three Kafka brokers that the test starts")

func TestFaultsOnThreeBrokers(t *testing.T) {
	addresses := startKafka(t)
	runFaults(t, brokers{
		options: connect.Options{Kafka: addresses},
		newProxy: func() (*proxy, []string) {
			p := newKafkaProxy(t, addresses)
			return p, []string{"--kafka", strings.Join(p.addresses, ",")}
		},
		blows: []brokerBlow{{"SIGKILL of a broker", killKafkaBroker}},
		rest:  25 * time.Second,
	})
}

func killKafkaBroker(ctx context.Context, victim int, length time.Duration) error {
	port := strconv.Itoa(*clusterPort)
	_, err := kafkaScript("kill", port, strconv.Itoa(victim))
	if err != nil {
		return err
	}
	retry.Pause(ctx, length)
	_, err = kafkaScript("restart", port, strconv.Itoa(victim))
	return err
}

func kafkaScript(args ...string) (string, error) {
	var complaints strings.Builder
	// It is never cut short, which could leave a broker behind.
	cmd := exec.CommandContext(context.Background(), "../../../scripts/kafka.sh", args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("kafka.sh %v: %w: %s", args, err, &complaints)
	}
	return strings.TrimSpace(string(out)), nil
}

func startKafka(t *testing.T) (addresses []string) {
	port := strconv.Itoa(*clusterPort)
	// The script would adopt a cluster that runs there, and the test must kill only its own.
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:"+port)
	if err != nil {
		t.Fatalf("%v; give another -cluster-port", err)
	}
	must.OK(t, free.Close())
	joined, err := kafkaScript("start", "--cluster", port)
	must.OK(t, err)
	t.Cleanup(func() {
		_, err := kafkaScript("stop", port)
		must.OK(t, err)
	})
	return strings.Split(joined, ",")
}

// newKafkaProxy passes on whole messages. A client goes on to the brokers that the first one names,
// so the proxy puts its own addresses in their place, or the client would leave it behind.
func newKafkaProxy(t *testing.T, addresses []string) *proxy {
	return newProxy(t, addresses, func(p *proxy, from *bufio.Reader, isReply bool) ([]byte, error) {
		message, err := readKafkaMessage(from)
		if isReply {
			for i, address := range addresses {
				message = bytes.ReplaceAll(message, spell(address), spell(p.addresses[i]))
			}
		}
		return message, err
	})
}

// spell gives a host and port as they follow each other in a reply that names a broker.
func spell(address string) []byte {
	parsed := netip.MustParseAddrPort(address)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}

func readKafkaMessage(from io.Reader) ([]byte, error) {
	message := make([]byte, 4)
	_, err := io.ReadFull(from, message)
	if err != nil {
		return nil, err
	}
	message = append(message, make([]byte, binary.BigEndian.Uint32(message))...)
	_, err = io.ReadFull(from, message[4:])
	return message, err
}
