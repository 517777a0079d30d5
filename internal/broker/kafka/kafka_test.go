package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"strings"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
)

func TestTheLatestLeaderKeepsTheLead(t *testing.T) {
	for _, ranked := range [][2]string{
		{`{"led":3,"joins":1}`, `{"led":0,"joins":9}`},  // a leader and a standby
		{`{"led":4,"joins":1}`, `{"led":3,"joins":9}`},  // a leader, and its predecessor who was frozen
		{`{"led":3,"joins":5}`, `{"led":3,"joins":4}`},  // a leader and its lost connection
		{`{"led":0,"joins":1}`, `{"led":-1,"joins":9}`}, // a standby, and a leader who resigned
		{`{"led":0,"joins":2}`, `garbage`},
	} {
		winner, loser := kafkago.GroupMember{ID: "winner", UserData: []byte(ranked[0])}, kafkago.GroupMember{ID: "loser", UserData: []byte(ranked[1])}
		for _, members := range [][]kafkago.GroupMember{{winner, loser}, {loser, winner}} {
			if got := (&candidate{topic: "j"}).AssignGroups(members, nil); len(got["winner"]["j"]) != 1 || len(got["loser"]) != 0 {
				t.Errorf("%v gave %v", ranked, got)
			}
		}
	}
}

func TestAnOlderEpochIsStaleUntilItLasts(t *testing.T) {
	e := epochs{seen: map[broker.Partition]leadership{}}
	for i, step := range []struct {
		epoch int32
		at    time.Duration
		want  error
	}{{5, 0, nil}, {4, 0, errStale}, {5, time.Second, nil}, {0, staleFor, errStale}, {0, 2 * staleFor, nil}, {1, 2 * staleFor, nil}} {
		topic := &topicState{name: "t", partitions: []kmsg.MetadataResponseTopicPartition{{LeaderEpoch: step.epoch}}, askedAt: time.Unix(0, 0).Add(step.at)}
		if err := e.observe(topic); !errors.Is(err, step.want) {
			t.Errorf("step %d gave %v, want %v", i, err, step.want)
		}
	}
}

func TestPlainAndOAuthNeedTLSOffLoopback(t *testing.T) {
	for address, loopback := range map[string]bool{
		"127.0.0.1:9092": true, "localhost:9092": true, "[::1]:9092": true,
		"192.0.2.1:9092": false, "localhost.example.com:9092": false, "127.0.0.1.example.com:9092": false,
	} {
		for _, options := range []Options{
			{SASL: "PLAIN", Credentials: broker.Credentials{User: "ana", Password: "p"}},
			{SASL: "OAuthBearer", OAuth: broker.OAuth{Token: func(context.Context) (string, error) { return "t", nil }}},
		} {
			options.Brokers = []string{"127.0.0.1:9092", address}
			if err := options.Check(); (err == nil) != loopback {
				t.Errorf("%s with %s gave %v", address, options.SASL, err)
			}
			options.TLS = new(tls.Config)
			if options.Check() != nil {
				t.Errorf("%s was refused with TLS", address)
			}
		}
	}
}

func TestAPasswordThatSCRAMForbidsIsNotQuoted(t *testing.T) {
	_, err := Options{SASL: "scram-sha-256"}.passwordLogin(broker.Credentials{User: "ana", Password: "sesame\a"})
	if err == nil || strings.Contains(err.Error(), "sesame") {
		t.Errorf("got %v", err)
	}
}
