package router_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/router"
	"example.com/allot/internal/router/cells"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func (w *world) parse(text string) cells.File {
	file, err := cells.Parse("cells.yaml", []byte(text), connect.Options{TopicPrefix: "front"})
	must.OK(w, err)
	return file
}

func (w *world) wantTrouble(p *router.Process, cell, text string) {
	w.Helper()
	err := p.Trouble(cell)
	if err == nil || !strings.Contains(err.Error(), text) {
		w.Errorf("%s has the trouble %v, want %q", cell, err, text)
	}
}

// forwardToStoppedEU starts a router that takes snapshots often, and has it send an app to a cell that has stopped.
func (w *world) forwardToStoppedEU() (_ router.Options, stopRouter func()) {
	stopCell := w.startCell("eu", `{}`)
	w.startCell("new", `{}`)
	w.startCell("us", `{}`)
	options := w.options(fileOf("eu", "us"))
	options.Sizes = replica.Sizes{SnapshotAge: time.Second, TrimDelay: time.Millisecond}
	_, stop := w.startRouter(options)
	stopCell()
	w.send(request("a", "eu", "us"))
	w.wantOnly("eu.requests", `"app":"a"`)
	return options, stop
}

func TestARestartDoesNotGiveACellWithAppsAnotherPrefix(t *testing.T) {
	inVirtualTime(t, func(w *world) {
		_, stop := w.forwardToStoppedEU()
		elapse(5 * time.Second)
		stop()

		p, _ := w.startRouter(w.options(w.parse(`cells: {eu: {topic_prefix: new}, us: {topic_prefix: us}}`)))
		w.wantTrouble(p, "eu", "unfinished apps in other topics, with the prefix eu;")
		if sent := append(w.values("new.requests"), w.values("new.admin")...); len(sent) > 0 {
			w.Errorf("the other topics were sent %q", sent)
		}

		w.send(&schemas.Evacuate{Cell: "eu"})
		elapse(90 * time.Second)
		w.wantOnly("us.requests", `"app":"a"`)
		w.wantCells(p, "eu ready, us ready")
	})
}

func TestACellWithAppsMayHaveAnotherAddressButNotAnotherBroker(t *testing.T) {
	inVirtualTime(t, func(w *world) {
		w.startCell("eu", `{}`)
		other := connect.Link{Log: brokertest.NewMemory(), Prefix: "eu", Retries: w.link("eu").Retries}
		must.OK(w, other.Log.EnsureTopics(w.Context(), other.Topics(1)...))
		other.Log.(*brokertest.Memory).Remake("eu.results")
		options := w.options(fileOf("eu"))
		dial := options.Dial
		options.Dial = func(ctx context.Context, c cells.Cell) (connect.Link, error) {
			if c.Broker.NATS == "other:4222" {
				return other, nil
			}
			return dial(ctx, c)
		}
		p, _ := w.startRouter(options)
		w.send(request("a"))

		w.reloads <- w.parse(`cells: {eu: {topic_prefix: eu, nats: "other:4222"}}`)
		elapse(30 * time.Second)
		w.wantTrouble(p, "eu", "unfinished apps in other topics")

		w.reloads <- w.parse(`cells: {eu: {topic_prefix: eu, nats: "alias:4222"}}`)
		elapse(30 * time.Second)
		w.wantCells(p, "eu ready")
	})
}

func TestACellThatIsRenamedGetsNoLeaseForAppsThatHaveMoved(t *testing.T) {
	inVirtualTime(t, func(w *world) {
		w.startCell("eu", `{}`)
		w.startCell("us", `{}`)
		_, stop := w.startRouter(w.options(fileOf("eu", "us")))
		w.send(request("a", "eu", "us"))
		w.wantOnly("eu.requests", `"app":"a"`)
		stop()

		leases := len(w.values("eu.admin"))
		p, _ := w.startRouter(w.options(w.parse(`cells: {europe: {topic_prefix: eu}, us: {topic_prefix: us}}`)))
		w.send(&schemas.Evacuate{Cell: "eu"})
		elapse(90 * time.Second)
		w.wantOnly("us.requests", `"app":"a"`)
		w.wantTrouble(p, "europe", "those of the cell eu")
		if more := len(w.values("eu.admin")) - leases; more > 0 {
			w.Errorf("the cell that still has the app got %d more leases", more)
		}
	})
}

func TestAnEvacuatedDeadCellCannotComeBackUnderAnotherName(t *testing.T) {
	const us = `us: {topic_prefix: us}`
	for name, meanwhile := range map[string]string{
		"removed":              us,
		"replaced":             us + `, eu: {topic_prefix: new}`,
		"about to be replaced": us + `, eu: {topic_prefix: unmade}`,
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(w *world) {
				options, stop := w.forwardToStoppedEU()
				w.failForwardsToEU(errors.New("timed out"))
				w.send(&schemas.Evacuate{Cell: "eu"})
				elapse(90 * time.Second)
				w.wantOnly("us.requests", `"app":"a"`)
				w.reloads <- w.parse(`cells: {` + meanwhile + `}`)
				elapse(30 * time.Second)
				stop()

				w.startCell("eu", `{}`)
				options.File = w.parse(`cells: {` + meanwhile + `, europe: {topic_prefix: eu}}`)
				p, _ := w.startRouter(options)
				w.wantTrouble(p, "europe", "the cell eu")
				if started := strings.Join(w.values("eu.decisions"), "\n"); strings.Contains(started, `"allocate"`) {
					w.Errorf("the app that has moved runs in its old cell too: %s", started)
				}
			})
		})
	}
}
