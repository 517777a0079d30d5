package brokertest

import (
	"encoding/binary"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/kafka"
	"example.com/allot/internal/testkit/must"
)

func TestFakeKafkaThroughAProxy(t *testing.T) { conformThroughAProxy(t, FakeKafka(t), "") }

// conformThroughAProxy covers the metadata that a broker may send but cannot be made to.
func conformThroughAProxy(t *testing.T, address, prefix string) {
	for name, check := range map[string]func(fixture, *proxy){
		"a starting broker":   startingBroker,
		"no leader epochs":    noLeaderEpochs,
		"no topic ids":        noTopicIDs,
		"only its own topics": onlyItsOwnTopics,
		"client ids":          clientIDs,
	} {
		t.Run(name, func(t *testing.T) {
			p := startProxy(t, address)
			f := kafkaFixture(t, p.address())
			f.prefix = prefix
			check(f, p)
		})
	}
}

func startingBroker(f fixture, p *proxy) {
	partition := f.create(1)
	var empty atomic.Int32
	p.setRewrite(func(response *kmsg.MetadataResponse) {
		if empty.Add(-1) >= 0 {
			response.Brokers = nil
			for i := range response.Topics {
				response.Topics[i].ErrorCode, response.Topics[i].Partitions = 3, nil // unknown
			}
		}
	})
	empty.Store(1)
	if _, err := f.log.Offsets(f.Context(), partition.Topic); err == nil || broker.Permanent(err) {
		f.Fatalf("got %v, want an error that may pass", err)
	}
	empty.Store(3)
	started := kafkaFixture(f.T, p.address())
	empty.Store(3)
	must.OK(f.T, started.log.EnsureTopics(f.Context(), broker.Topic{Name: partition.Topic, Partitions: 1}))
	equal(f.T, started.append(partition, "a"), 0)
}

func noLeaderEpochs(f fixture, p *proxy) {
	p.setRewrite(func(response *kmsg.MetadataResponse) {
		for _, topic := range response.Topics {
			for i := range topic.Partitions {
				topic.Partitions[i].LeaderEpoch = -1
			}
		}
	})
	roundTrip(f)
}

func noTopicIDs(f fixture, p *proxy) {
	p.setRewrite(func(response *kmsg.MetadataResponse) {
		for i := range response.Topics {
			response.Topics[i].TopicID = [16]byte{}
		}
	})
	roundTrip(f)
	equal(f.T, f.describe(f.create(1).Topic).ID, "")
}

func onlyItsOwnTopics(f fixture, p *proxy) {
	mine, others := f.create(1), f.create(1)
	p.setRewrite(func(response *kmsg.MetadataResponse) {
		for _, topic := range response.Topics {
			if *topic.Topic == others.Topic {
				f.Error("the client was told of a topic that it does not use")
			}
		}
	})
	worker := kafkaFixture(f.T, p.address())
	worker.append(mine, "a")
	worker.wantRanges(mine.Topic, broker.Range{End: 1})
	same(f.T, values(worker.readAll(mine, 0)), "a")
}

func clientIDs(f fixture, p *proxy) {
	byDefault := p.lastClientID()
	equal(f.T, strings.HasPrefix(byDefault, "allot-"), true)
	log, err := kafka.Dial(f.Context(), kafka.Options{Brokers: []string{p.address()}, ClientID: "allot-agent-n1"})
	must.OK(f.T, err)
	defer log.Close()
	equal(f.T, p.lastClientID(), "allot-agent-n1")
}

// proxy stands in front of one Kafka broker, and lets a test change its metadata.
type proxy struct {
	listener net.Listener

	mu       sync.Mutex
	rewrite  func(*kmsg.MetadataResponse)
	clientID string
}

func startProxy(t *testing.T, target string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.OK(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &proxy{listener: listener, rewrite: func(*kmsg.MetadataResponse) {}}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client, target)
		}
	}()
	return p
}

func (p *proxy) address() string { return p.listener.Addr().String() }

func (p *proxy) setRewrite(rewrite func(*kmsg.MetadataResponse)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rewrite = rewrite
}

func (p *proxy) lastClientID() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.clientID
}

func (p *proxy) serve(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	for {
		request, err := readFrame(client)
		if err != nil || writeFrame(server, request) != nil {
			return
		}
		response, err := readFrame(server)
		if err != nil || writeFrame(client, p.change(request, response)) != nil {
			return
		}
	}
}

func (p *proxy) change(request, response []byte) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	header := kbin.Reader{Src: request}
	key, version, _ := kmsg.Key(header.Int16()), header.Int16(), header.Int32()
	p.clientID = header.String()
	const headerBytes = 5 // a number, and no tags
	metadata := kmsg.MetadataResponse{Version: version}
	if key != kmsg.Metadata || metadata.ReadFrom(response[headerBytes:]) != nil {
		return response
	}
	metadata.Brokers[0].Port = int32(p.listener.Addr().(*net.TCPAddr).Port)
	p.rewrite(&metadata)
	return metadata.AppendTo(response[:headerBytes:headerBytes])
}

func readFrame(from io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(from, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(from, frame)
	return frame, err
}

func writeFrame(to io.Writer, frame []byte) error {
	_, err := to.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
	return err
}
