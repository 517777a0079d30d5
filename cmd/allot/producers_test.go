package main

import (
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/testkit/must"
)

func TestServeAndSendTakeEventsAsProducersWriteThem(t *testing.T) {
	t.Parallel()
	url := "nats://" + startNATS(t, &server.Options{})
	serve := inBackground(t, nil, "serve", "--nats", url, "--http", "127.0.0.1:0")
	page := serve.await(`(http://\S+)`)
	serve.await("leading")
	request := func(id, more string) string {
		return `{"type":"request","app":"a","id":"` + id + `","user":"ana","resources":{"vcores":1},` + more + `}`
	}
	extra := request("extra", `"region":"eu","team":7`)
	toEnd(t, extra, exitFailure, `(?s)region: unknown field.*--unknown-fields ignore`, "send", "--nats", url)
	// Topics keep no order among themselves, so the configuration must be in force before the rest is sent.
	toEnd(t, `{"type":"config","config":{"unknown_fields":"ignore"}}`, 0, "sent: 1", "send", "--nats", url)
	inBackground(t, nil, "tail", "--nats", url, "results").await(`"configured"`)
	toEnd(t, strings.Join([]string{
		`{"type":"heartbeat","node":"n1","capacity":{"vcores":3},"uptime":5}`,
		extra,
		`{"specversion":"1.0","id":"1","source":"ci","type":"job","data":` + request("cloud", `"time":"yesterday"`) + `}`,
	}, "\n"), 0, "sent: 3", "send", "--nats", url, "--unknown-fields", "ignore")
	link := must.Value(connect.Dial(t.Context(), connect.Options{NATS: url}))
	defer link.Log.Close()
	framed := broker.Record{Value: []byte("\x00\x00\x00\x00\x0a" + request("framed", `"time":1.5`))}
	must.Value(link.Log.Append(t.Context(), broker.Partition{Topic: "allot.requests"}, []broker.Record{framed}))

	decisions := inBackground(t, nil, "tail", "--nats", url, "decisions")
	for _, id := range []string{"extra", "cloud", "framed"} {
		decisions.await(`"allocate".*"a/` + id + `/0`)
	}
	inBackground(t, nil, "tail", "--nats", url, "requests").await(`^{"type":"request","app":"a","id":"framed"`)
	serve.await(`passing over an unknown field.* field=region`)
	metrics := fetchPage(t, strings.TrimSuffix(page, "/")+"/metrics")
	for _, want := range []string{`{topic="allot.requests"} 2`, `{topic="allot.heartbeats"} 1`} {
		if !strings.Contains(metrics, "allot_ignored_fields_total"+want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
}
