package export

import (
	"testing"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/testkit/brokertest"
)

func TestAnOldPeriodHasTheNodesOfItsSamples(t *testing.T) {
	link, err := connect.Dial(t.Context(), connect.Options{NATS: brokertest.NATS(t)})
	if err != nil {
		t.Fatal(err)
	}
	defer link.Log.Close()
	h := newHistory(Options{From: 1000, To: 2000})
	if err := readSamples(t.Context(), link, h); err != nil {
		t.Fatalf("with no topic of samples: %v", err)
	}

	topic := link.Name(connect.TopicHeartbeatSamples)
	if err := link.Log.EnsureTopics(t.Context(), broker.Topic{Name: topic, Partitions: 1}); err != nil {
		t.Fatal(err)
	}
	_, err = link.Log.Append(t.Context(), broker.Partition{Topic: topic}, []broker.Record{
		{Value: []byte(`{"type":"heartbeat","time":1500,"node":"then","capacity":{}}`)},
		{Value: []byte(`{"type":"heartbeat","time":2500,"node":"later","capacity":{}}`)},
	})
	if err != nil {
		t.Fatal(err)
	}
	err = readSamples(t.Context(), link, h)
	if err != nil || len(h.nodes) != 1 || h.nodes["then"].sent != 1500 {
		t.Errorf("got %+v and %v, want only the node of the period", h.nodes, err)
	}
}
