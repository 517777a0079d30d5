package main

import (
	"path/filepath"
	"testing"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
)

// front runs commands against a router. Its cell eu has one node, whose worker is the test, and its cell us never answers.
type front struct {
	everyday
	eu     printing
	router *background
	cells  string
	page   string
}

func TestEverydayCommandsAtARouter(t *testing.T) {
	t.Parallel()
	address, dir := brokertest.NATS(t), t.TempDir()
	config := filepath.Join(dir, "allot.yaml")
	f := &front{everyday: everyday{t, []string{"--nats", address}}, cells: filepath.Join(dir, "cells.yaml")}
	writeFile(t, config, "root: {queues: {default: {}, team: {}}}\nsources: {team: {queues: [team], users: [ana]}}\nrollup_interval: 200ms\n")
	writeFile(t, f.cells, "cells: {eu: {topic_prefix: eu, url: 'http://eu.example/'}, us: {topic_prefix: us}}\n")
	f.eu.everyday = everyday{t, []string{"--nats", address, "--topic-prefix", "eu"}}
	inBackground(t, nil, f.eu.line("serve --no-history", "--config", config, "--http", "")...).await("leading")
	f.eu.producer = must.Value(producers.Dial(t.Context(), connect.Options{NATS: address, TopicPrefix: "eu"}))
	defer f.eu.producer.Close()
	f.eu.join()
	f.startRouter()
	inBackground(t, nil, f.line("tail metrics")...).await(`"scope":"cluster".*"ready":1`)

	f.followAJobThroughATakeover()
	f.changeAndCancel()
	f.actAsASource()
	f.mistakeOneForTheOther()
	toEnd(t, "", exitFailure, "this is a router.*eu at http://eu.example/", "jobs", "--http", f.page)
}

func (f *front) startRouter() {
	f.router = inBackground(f.t, nil, f.line("route --http 127.0.0.1:0", "--cells", f.cells)...)
	f.page = f.router.await(`url=(http\S+)`)
	f.router.await("leading")
}

func (f *front) followAJobThroughATakeover() {
	submit := inBackground(f.t, nil, f.line("submit --wait --app etl --id main", "--", "true")...)
	submit.await("etl/main is accepted in root.default")
	submit.await("etl/main/0.0 starts on n1")
	output := f.eu.started("etl/main/0.0")
	f.eu.print(&output, "first\n")
	submit.await("^first$")
	wantOutput(f.t, toEnd(f.t, "", 0, "^$", "explain", "etl/main", "--http", f.page),
		`(?s)etl is in the cell eu .*only eu could run it\n +Cells then +eu .*allot explain etl --http http://eu.example/\n`)

	f.eu.want("accepted", "submit --app direct --id main", "--", "true")
	direct := f.eu.started("direct/main/0.0")
	f.eu.print(&direct, "the cell's own\n")

	f.router.stop()
	f.eu.print(&output, "last\n")
	f.eu.end("etl/main/0.0", "succeeded")
	f.startRouter()
	wantOutput(f.t, submit.rest(0), `^last\netl/main/0.0 succeeded on n1 .*\netl/main is done: 1 succeeded`)
	f.want("^first\nlast\n$", "logs etl")
	f.want("1 succeeded", "wait etl")
	toEnd(f.t, "", exitFailure, "no request by that name", f.line("logs direct")...)
}

func (f *front) changeAndCancel() {
	f.want("accepted in root.default, in the cell eu", "submit --app wide --id main -n 3 --vcores 7", "--", "true")
	f.want(`(?s)1 node, 1 ready.*8 of 8 used.* default .* 2 +2 +\S+ +\S+ +\S+\n`, "status")
	f.want("applied", "hold wide")
	f.want("applied", "update wide --priority 3")
	f.want("applied", "release wide")
	f.want("applied", "cancel wide")
	f.eu.end("wide/main/0.0", "killed")
	toEnd(f.t, "", exitFailure, "the request was cancelled", f.line("wait wide")...)

	toEnd(f.t, "", 0, "it waits for a cell that could run it: eu is not among the request's cells", f.line("submit --app far --id main --cells us", "--", "true")...)
	wantOutput(f.t, toEnd(f.t, "", 0, "^$", "explain", "far", "--http", f.page), `(?s)far has waited for a cell .*eu is not among.*\n +us `)
	f.send(`{"type":"cancel","app":"far","id":"main"}`)
	toEnd(f.t, "", exitFailure, "the request was cancelled", f.line("wait far")...)
	f.want(`"type":"done".*"app":"far"`, "tail --no-follow")
}

func (f *front) actAsASource() {
	submit := inBackground(f.t, nil, f.line("submit --wait --source team --user ana --queue team --app etl --id main", "--", "true")...)
	output := f.eu.started("etl/main/0.0@team")
	inBackground(f.t, nil, f.line("tail metrics.team")...).await(`"scope":"app".*"name":"etl".*"cell":"eu".*"running"`)
	f.want(`(?s)root.team .*\netl +ana +root.team +running`, "status --source team")
	f.eu.print(&output, "the team's\n")
	f.eu.end(output.Container, "succeeded")
	wantOutput(f.t, submit.rest(0), `the team's\netl/main/0.0@team succeeded`)
}

func (f *front) mistakeOneForTheOther() {
	toEnd(f.t, "", exitFailure, "send evacuate to the topics of allot route", f.eu.line("route evacuate eu --timeout 20s")...)
	toEnd(f.t, "", exitFailure, "has `allot route` run on this broker", f.line("route evacuate eu --topic-prefix nowhere")...)
	toEnd(f.t, "", exitFailure, "A router's front has no such topic", f.line("export")...)
}

func TestARouterLearnsOfANodeBeforeTheNextInterval(t *testing.T) {
	t.Parallel()
	address, dir := brokertest.NATS(t), t.TempDir()
	f := &front{everyday: everyday{t, []string{"--nats", address}}, cells: filepath.Join(dir, "cells.yaml")}
	writeFile(t, f.cells, "cells: {eu: {topic_prefix: eu}}\n")
	f.eu.everyday = everyday{t, []string{"--nats", address, "--topic-prefix", "eu"}}
	inBackground(t, nil, f.eu.line("serve --no-history", "--config", fileWith(t, "rollup_interval: 1h"), "--http", "")...).await("leading")
	f.startRouter()
	// The cell describes everything when its lease begins, so the node has to come after that.
	f.eu.send(`{"type":"heartbeat","node":"small","capacity":{"vcores":1,"memory_mb":4096}}`)
	inBackground(t, nil, f.line("submit --wait --app first --id main", "--", "true")...).await("starts on small")

	submit := inBackground(t, nil, f.line("submit --wait --app wide --id main --vcores 8", "--", "true")...)
	submit.await("it waits for a cell that could run it")
	f.eu.send(`{"type":"heartbeat","node":"large","capacity":{"vcores":8,"memory_mb":4096}}`)
	submit.await("starts on large")
}
