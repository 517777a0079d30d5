package main

import (
	"strings"
	"testing"

	"example.com/allot/internal/testkit/brokertest"
)

func TestRouteRefusesWhatItCannotUse(t *testing.T) {
	t.Parallel()
	toEnd(t, "", exitUsage, "--cells must name a file", "route")
	toEnd(t, "", exitUsage, "a cell's name must be", "route", "evacuate", "e u")
	toEnd(t, "", exitFailure, `line 2: cells\.eu\.prefix: unknown field`, "route", "--cells", fileWith(t, "cells:\n  eu: {prefix: eu}"))
}

func TestARouterIsReadyWithoutItsCellsAndAnswersAnEvacuation(t *testing.T) {
	t.Parallel()
	url := brokertest.NATS(t)
	router := inBackground(t, nil, "route", "--nats", url, "--http", "127.0.0.1:0", "--cells", fileWith(t, "cells: {eu: {topic_prefix: eu}}"))
	page := router.await(`url=(\S+)`)
	router.await("cannot reach the cell.*has `allot serve` run there")
	if ready := fetchPage(t, page+"/readyz"); ready != "ok\n" {
		t.Errorf("/readyz says %q", ready)
	}
	toEnd(t, "", exitFailure, `(?s)waits out that cell's lease.*has no cell "us"`, "route", "evacuate", "us", "--nats", url)
	if out := toEnd(t, "", 0, "", "route", "evacuate", "eu", "--nats", url, "--json"); !strings.Contains(out, `"cell":"eu","moved":0,"stayed":0`) {
		t.Errorf("evacuate printed %s", out)
	}
	router.stop()
}
