package connect

import (
	"crypto/tls"
	"testing"

	"example.com/allot/internal/broker"
)

func TestBesideKafkaEachBrokerGetsOnlyItsOwnSecret(t *testing.T) {
	o := Options{
		Kafka: []string{"kafka:9093"}, NodeNATS: "nats://nats:4222", TLS: &tls.Config{MinVersion: tls.VersionTLS12}, SASL: "plain",
		Credentials: broker.Credentials{User: "ana", Password: "for kafka", Token: "for nats"},
	}
	if err := o.Check(); err != nil {
		t.Fatal(err)
	}
	if got := o.kafka(); got.Credentials != (broker.Credentials{User: "ana", Password: "for kafka"}) || got.TLS != o.TLS {
		t.Errorf("Kafka gets %+v", got)
	}
	if got := o.nats(); got.Credentials != (broker.Credentials{Token: "for nats"}) || got.TLS != o.TLS || got.URL != o.NodeNATS {
		t.Errorf("NATS gets %+v", got)
	}
}
