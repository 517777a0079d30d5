package main

import (
	"testing"

	"example.com/allot/internal/testkit/brokertest"
)

func TestAPipelineNeedsNoOpenShell(t *testing.T) {
	t.Parallel()
	e := everyday{t, []string{"--nats", brokertest.NATS(t)}}
	server := inBackground(t, nil, e.line("serve --http 127.0.0.1:0")...)
	server.await("recovered")
	e.send(`{"type":"heartbeat","node":"n","capacity":{"vcores":4,"memory_mb":4096}}`)
	toEnd(t, "", 2, "ID:failed", e.line("submit --app x --after a:failure", "--", "true")...)
	toEnd(t, "", 2, "of the same app", e.line("submit --app x --after y/a", "--", "true")...)
	toEnd(t, "", 2, "needs --app", e.line("submit --after a", "--", "true")...)

	for app, status := range map[string]string{"good": "succeeded", "bad": "failed"} {
		e.want("accepted", "submit --app "+app+" --id alert --after "+app+"/load:failed", "--", "true")
		first := inBackground(t, nil, e.line("submit --wait --app "+app+" --id load --max-running 1 --not-before +0s", "--", "true")...)
		first.await("starts on n")
		e.send(`{"type":"outcome","container":"%s/load/0.0","status":%q}`, app, status)
	}
	e.want(`good/alert is skipped: its parent "load" succeeded`, "wait good")
	toEnd(t, "", 1, `the request was skipped: its parent "load" succeeded`, e.line("submit --wait --app good --id page --after load:failed", "--", "true")...)
	toEnd(t, "", 0, `will never run: its parent "load" failed`, e.line("submit --app bad --id late --after load", "--", "true")...)
	toEnd(t, "", 1, `cancelled: its parent "load" failed`, e.line("submit --wait --app bad --id report --after load", "--", "true")...)
}
