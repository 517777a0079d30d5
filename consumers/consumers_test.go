package consumers_test

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"example.com/allot/consumers"
	"example.com/allot/producers"
	"example.com/allot/schemas"
)

func TestErrorsAndPositionsHaveThePublicTypes(t *testing.T) {
	ctx, options, stop := startAllot()
	defer stop()
	subscription := consumers.ForApp("a")
	results, producer := must(consumers.Dial(ctx, options, subscription)), must(producers.Dial(ctx, options))
	defer results.Close()
	defer producer.Close()
	subscription.Resume = results.Positions()

	_, err := results.Submit(ctx, producer, &schemas.Request{App: "a", ID: "r", User: "ana"})
	if rejected, is := errors.AsType[consumers.RejectError](err); !is || rejected.Request != "r" {
		t.Errorf("a request without resources gave %#v", err)
	}
	_, err = results.Order(ctx, producer, &schemas.Finish{App: "a", Status: "unheard of"})
	if _, is := errors.AsType[consumers.RefusedError](err); !is {
		t.Errorf("an invalid finish gave %#v", err)
	}

	resumed := must(consumers.Dial(ctx, options, subscription))
	defer resumed.Close()
	var types []string
	for record, err := range resumed.Backlog(ctx) {
		check(err)
		types = append(types, record.Decision.Type())
	}
	if strings.Join(types, " ") != "reject answer" {
		t.Errorf("from the earlier positions, read %q", types)
	}

	for i := range subscription.Resume {
		subscription.Resume[i].Offset = 1000
	}
	pastEnd := must(consumers.Dial(ctx, options, subscription))
	defer pastEnd.Close()
	_, err = pastEnd.Poll(ctx)
	if _, is := errors.AsType[*consumers.ReadError](err); !is || !errors.Is(err, consumers.ErrPastEnd) {
		t.Errorf("a position past the end gave %#v", err)
	}
}

func TestAProducerWritesToItsSource(t *testing.T) {
	ctx, options, stop := startAllot()
	defer stop()
	producer := must(producers.Dial(ctx, options))
	defer producer.Close()
	producer.Source = "team"
	err := producer.Send(ctx, &schemas.Finish{App: "a"})
	if err == nil || !strings.Contains(err.Error(), `"team"`) {
		t.Errorf("a source that is not configured gave %v", err)
	}
}

func TestClientsLinkNeitherTheServerNorTheScheduler(t *testing.T) {
	linked := string(must(exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "../producers").Output()))
	if !strings.Contains(linked, "nats.go") {
		t.Fatalf("the list lacks the NATS client:\n%s", linked)
	}
	for _, heavy := range []string{"nats-server", "allot/scheduler", "prometheus"} {
		if strings.Contains(linked, heavy) {
			t.Errorf("clients link %s", heavy)
		}
	}
}
