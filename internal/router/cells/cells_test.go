package cells_test

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/router/cells"
	"example.com/allot/schemas"
)

func front() connect.Options {
	return connect.Options{
		Kafka: []string{"localhost:9092", "two:9092"}, TopicPrefix: "allot", TLS: &tls.Config{MinVersion: tls.VersionTLS12},
		SASL: "scram-sha-256", Credentials: broker.Credentials{User: "front", Password: "of the front"},
		Renewal: broker.Renewal{Password: func() string { return "of the front" }},
	}
}

func TestOnlyACellOnTheFrontsBrokerGetsItsLogin(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "password"), []byte("its own\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := cells.Parse(filepath.Join(folder, "cells.yaml"), []byte(`lease: 2m
cells:
  beside: {topic_prefix: a, url: "https://a.example.com", drain: true}
  named: {topic_prefix: b, kafka: "two:9092, localhost:9092"}
  login: {topic_prefix: c, broker_user: c, broker_password_file: password}
  partly: {topic_prefix: d, kafka: [two:9092, far:9092]}
  far: {kafka: far:9092}
  nats: {nats: "nats://two:9092", topic_prefix: e}
`), front())
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"beside": "of the front", "named": "of the front", "login": "its own", "partly": "", "far": "", "nats": ""} {
		cell, _ := file.Find(name)
		got, renewed := cell.Broker, ""
		if got.Renewal.Password != nil {
			renewed = got.Renewal.Password()
		}
		onFront := want != ""
		if cell.Name != name || got.Credentials.Password != want || renewed != want || (got.TLS != nil) != onFront || (got.SASL != "") != onFront {
			t.Errorf("%s would dial %+v, want the password %q", name, got, want)
		}
	}
	if first := file.Cells[0]; file.Lease != 2*schemas.Minute || !first.Drain || first.URL != "https://a.example.com" || first.Broker.TopicPrefix != "a" {
		t.Errorf("got %+v", file)
	}
}

func TestABadFileIsRefusedWithItsLine(t *testing.T) {
	const start = "cells:\n  eu:\n    topic_prefix: eu\n"
	for text, want := range map[string]string{
		"":                                       "line 1: cells: must name at least one",
		"cells: [eu]":                            "line 1: cells: must be",
		"cells:\n  e u: {topic_prefix: eu}":      "line 2: cells.\"e u\": a cell's name",
		"cells:\n  eu:":                          `line 2: cells.eu.topic_prefix: "allot" on this broker is the router's own`,
		"cells:\n  eu: {kafka: 127.0.0.1:9092}":  "is the router's own",
		"cells:\n  eu:\n    topic_prefix: a/b":   "line 3: cells.eu.topic_prefix: must be",
		start + "  us:\n    topic_prefix: eu":    "line 5: cells.us.topic_prefix: \"eu\" on this broker is also that of the cell eu",
		start + "  eu: {}":                       "line 4: the key \"eu\" is repeated",
		start + "lease: 0s":                      "line 4: lease: must be",
		start + "    drian: true":                `line 4: cells.eu.drian: unknown field; the nearest known is "drain"`,
		start + "    broker_password: secret":    "line 4: cells.eu.broker_password: unknown field",
		start + "    kafka:":                     "line 4: cells.eu.kafka: is empty",
		start + "    kafka: far":                 "line 4: cells.eu.kafka: must be host:port",
		start + "    nats: nats://u:secret@far":  "line 4: cells.eu.nats: must hold no login",
		start + "    url: javascript:alert(1)":   "line 4: cells.eu.url: must be like",
		start + "    tls_cert: a.pem":            "line 4: cells.eu.tls_cert: needs tls_key",
		start + "    tls_ca: missing.pem":        "line 4: cells.eu.tls_ca: cannot read",
		start + "    nats: a\n    kafka: b:9092": "line 2: cells.eu: give either",
	} {
		_, err := cells.Parse("cells.yaml", []byte(text), front())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}
