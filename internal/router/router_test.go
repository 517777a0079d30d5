package router_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/router"
	"example.com/allot/internal/router/cells"
	"example.com/allot/internal/router/routing"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func TestCellsThatCannotBeReachedHoldUpNothing(t *testing.T) {
	inVirtualTime(t, func(w *world) {
		w.startCell("eu", `{}`)
		p, _ := w.startRouter(w.options(fileOf("eu", "hung", "late")))
		must.OK(w, p.Ready())
		w.send(request("a"))
		w.wantResults("front.results", "1 accept a eu")
		if err := p.Trouble("late"); !errors.Is(err, broker.ErrNoTopic) {
			w.Errorf("a cell without topics has the trouble %v", err)
		}

		w.startCell("late", `{}`)
		elapse(25 * time.Second)
		must.OK(w, p.Trouble("late"))
		w.wantCells(p, "eu ready, hung silent, late ready")
	})
}

func TestWhatACellIsOwedOutlastsTrimmingAndItsRouter(t *testing.T) {
	inVirtualTime(t, func(w *world) {
		w.startCell("eu", `{}`)
		w.startCell("us", `{}`)
		options := w.options(fileOf("eu", "us"))
		options.Sizes = replica.Sizes{SnapshotAge: time.Second, PieceBytes: 50, TrimDelay: time.Millisecond}
		_, stop := w.startRouter(options)
		w.failForwardsToEU(errors.New("timed out"))
		w.send(request("a", "eu"), request("b", "us"))
		owedAt := int64(len(w.values("front.journal")))
		elapse(5 * time.Second)
		stop()
		w.wantResults("front.results", "1 accept b us")
		held, err := w.log.Offsets(w.Context(), "front.journal")
		must.OK(w, err)
		if held[0].Start < owedAt {
			w.Errorf("the journal is trimmed to %d, and the request was stored below %d", held[0].Start, owedAt)
		}

		w.failForwardsToEU(nil)
		w.startRouter(options)
		w.wantResults("front.results", "1 accept b us", "2 accept a eu")
		w.wantOnly("us.requests", `"app":"b"`)
	})
}

func TestACellThatCannotBeWrittenGetsNoNewApps(t *testing.T) {
	for _, failure := range []error{broker.ErrRefused, errors.New("too few replicas")} {
		t.Run(failure.Error(), func(t *testing.T) { whileAppendsFail(t, failure) })
	}
}

func whileAppendsFail(t *testing.T, failure error) {
	inVirtualTime(t, func(w *world) {
		w.startCell("eu", `{}`)
		p, _ := w.startRouter(w.options(fileOf("eu")))
		w.failForwardsToEU(failure)
		w.send(request("a"), request("b"))
		elapse(30 * time.Second)
		w.wantCells(p, "eu silent")
		if err := p.Trouble("eu"); !errors.Is(err, failure) {
			w.Errorf("the cell has the trouble %v", err)
		}

		w.failForwardsToEU(nil)
		elapse(15 * time.Second)
		w.wantCells(p, "eu ready")
		w.wantResults("front.results", "1 accept a eu", "2 accept b eu")
	})
}

func TestWhatACellsTopicHasLostIsSentAgain(t *testing.T) {
	inVirtualTime(t, func(w *world) {
		stopCell := w.startCell("eu", `{}`)
		w.startRouter(w.options(fileOf("eu")))
		w.send(request("answered"))
		stopCell()
		w.send(request("lost"))
		w.log.Change(func() { w.log.Remake("eu.requests") })
		elapse(3 * time.Second)
		w.wantOnly("eu.requests", `"app":"lost"`)
	})
}

// Were the later event taken first, the cell would drop the lost one as a repeat.
func TestAForwardDoesNotOvertakeThoseThatWereLostWithTheirTopic(t *testing.T) {
	inVirtualTime(t, func(w *world) {
		stopCell := w.startCell("eu", `{}`)
		w.startRouter(w.options(fileOf("eu")))
		stopCell()
		w.send(request("lost"))
		w.mu.Lock()
		w.beforeForward = func() { w.log.Change(func() { w.log.Remake("eu.requests") }) }
		w.mu.Unlock()
		w.send(request("later"))

		_, err := engine.Repair(w.Context(), engine.Options{Link: w.link("eu"), Logger: slog.New(slog.DiscardHandler), Shards: 1}, false)
		must.OK(w, err)
		w.startCell("eu", `{}`)
		elapse(5 * time.Second)
		w.wantResults("front.results", "1 accept lost eu", "2 accept later eu")
	})
}

func TestAGapIsToldAndPassed(t *testing.T) {
	for name, test := range map[string]struct {
		open func(*world)
		says string
	}{
		"retention": {func(w *world) {
			w.log.Put("front.requests", request("lost"))
			w.log.Start["front.requests"] = 3
		}, "front.requests/0: offsets 2 to 2 were deleted"},
		"made anew":        {func(w *world) { w.log.Remake("front.requests") }, "front.requests was deleted and made anew"},
		"deleted":          {func(w *world) { w.log.Remove("front.requests") }, "front.requests was deleted and made anew"},
		"cut short":        {func(w *world) { w.log.Records["front.requests"] = w.log.Records["front.requests"][:1] }, "was read to offset 2, and ends at 1"},
		"a cell's results": {func(w *world) { w.log.Remake("eu.results") }, "cell eu: eu.results was deleted and made anew"},
		"a cell's rollups": {func(w *world) { w.log.Remake("eu.metrics") }, "cell eu: eu.metrics was deleted and made anew"},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(w *world) {
				w.startCell("eu", `{}`)
				_, stop := w.startRouter(w.options(fileOf("eu")))
				w.send(request("a"), request("b"))
				w.log.Change(func() { test.open(w) })
				elapse(5 * time.Second)
				stop()
				w.startRouter(w.options(fileOf("eu")))
				w.send(request("c"))
				w.wantResults("front.results", "1 accept a eu", "2 accept b eu", "3 accept c eu")
				w.wantOnly("front.rejects", test.says)
				w.wantLogged(test.says)
			})
		})
	}
}

func TestCellsAreAddedDrainedAndRemovedButABadReloadChangesNothing(t *testing.T) {
	inVirtualTime(t, func(w *world) {
		w.startCell("eu", `{}`)
		w.startCell("us", `{}`)
		p, stop := w.startRouter(w.options(fileOf("eu")))
		w.send(request("a"))
		moved := fileOf("eu", "us")
		moved.Cells[0].TopicPrefix = "other"
		for says, file := range map[string]cells.File{"cannot be removed": fileOf("us"), "topic_prefix cannot change": moved} {
			w.reloads <- file
			w.wantCells(p, "eu ready")
			w.wantLogged(says)
		}

		drained := fileOf("eu", "us")
		drained.Cells[0].Drain = true
		w.reloads <- drained
		elapse(25 * time.Second)
		w.send(request("b"))
		w.wantResults("front.results", "1 accept a eu", "2 accept b us")

		// A router that starts without the cell serves the others.
		stop()
		p, _ = w.startRouter(w.options(fileOf("us")))
		elapse(5 * time.Second)
		w.wantLogged("is not in the cells file")
		w.wantCells(p, "eu silent, us ready")
	})
}

// noTerms is an election that names nobody.
type noTerms struct{}

func (n noTerms) Campaign(broker.Election) (broker.Campaign, error) { return n, nil }
func (noTerms) Close() error                                        { return nil }
func (noTerms) AwaitTerm(ctx context.Context) (broker.Term, error) {
	<-ctx.Done()
	return broker.Term{}, ctx.Err()
}

func TestAStandbyRefusesTheReloadsThatItsLeaderWould(t *testing.T) {
	inVirtualTime(t, func(w *world) {
		w.startCell("eu", `{}`)
		w.startRouter(w.options(fileOf("eu")))
		options, reloads := w.options(fileOf("eu")), make(chan cells.File)
		options.Link.Elector, options.Reloads = noTerms{}, reloads
		standby, _ := w.startRouter(options)
		w.send(request("a"))
		reloads <- fileOf("eu", "us")
		reloads <- fileOf("us")
		w.wantCells(standby, "eu ready")
		if file := standby.File(); len(file.Cells) != 2 || standby.Leading() {
			w.Errorf("the standby would take over with %+v", file)
		}
	})
}

func TestOneCellUnderTwoNamesIsUsedOnce(t *testing.T) {
	inVirtualTime(t, func(w *world) {
		w.startCell("eu", `{}`)
		p, _ := w.startRouter(w.options(fileOf("eu")))
		file := fileOf("eu", "itself", "twin")
		file.Cells[1].TopicPrefix, file.Cells[2].TopicPrefix = "front", "eu"
		w.reloads <- file
		elapse(25 * time.Second)
		w.wantCells(p, "eu ready, itself silent, twin silent")
		w.wantLogged("its topics are the router's own")
		w.wantLogged("its topics are those of the cell eu")
	})
}

func TestASourceHasItsOwnFrontTopics(t *testing.T) {
	inVirtualTime(t, func(w *world) {
		w.startCell("eu", `{"sources":{"web":{"queues":["root"],"users":["*"]}}}`)
		w.startRouter(w.options(fileOf("eu")))
		w.send(request("plain"))
		w.log.Change(func() { w.log.Put("front.requests.web", request("a"), &schemas.Request{App: "bad"}) })
		elapse(5 * time.Second)
		w.wantOnly("eu.requests.web", `"app":"a"`)
		w.wantResults("front.results.web", "2 accept a eu")
		w.wantOnly("front.rejects.web", `"source":"front.requests.web/0@1"`)
	})
}

func TestACellsRejectsArePassedOnOnlyForRoutedEvents(t *testing.T) {
	inVirtualTime(t, func(w *world) {
		w.startCell("eu", `{}`)
		w.startRouter(w.options(fileOf("eu")))
		w.send(request("a"))
		// The cell would say the same of a field that only a later router knows.
		routed := strings.Replace(w.values("eu.requests")[0], `"seq":1`, `"seq":2`, 1)
		routed = strings.Replace(routed, `"app"`, `"later":1,"app"`, 1)
		_, err := w.log.Append(w.Context(), broker.Partition{Topic: "eu.requests"}, []broker.Record{{Value: []byte(`direct`)}, {Value: []byte(routed)}})
		must.OK(w, err)
		elapse(time.Second)
		w.wantOnly("front.rejects", `"source":"front.requests"`, "cell eu: later")
	})
}

func TestAJournalOfAnotherKindOrVersionIsRefused(t *testing.T) {
	inVirtualTime(t, func(w *world) {
		w.startCell("eu", `{}`)
		options := w.options(fileOf("eu"))
		_, stop := w.startRouter(options)
		w.send(request("a"))
		stop()

		must.OK(w, w.log.EnsureTopics(w.Context(), options.Link.Topics(1)...))
		err := engine.New(engine.Options{Link: options.Link, Logger: slog.New(slog.DiscardHandler), Shards: 1}).Run(w.Context())
		if err == nil || !strings.Contains(err.Error(), "a router's") || engine.Repairable(err) {
			w.Errorf("a scheduler on a router's journal ended with %v", err)
		}
		onCell := options
		onCell.Link = w.link("eu")
		if err := router.New(onCell).Run(w.Context()); err == nil || !strings.Contains(err.Error(), "a scheduler's") {
			w.Errorf("a router on a scheduler's journal ended with %v", err)
		}

		w.log.Change(func() { w.log.Remake("front.journal") })
		if err := router.New(options).Run(w.Context()); !errors.Is(err, replica.ErrJournalBehind) {
			w.Errorf("a router that has lost its journal ended with %v", err)
		}
		writer, err := journal.Seize(w.Context(), w.log, "front.journal", options.Link.Retries, journal.WriterID{1})
		must.OK(w, err)
		must.OK(w, writer.Commit(w.Context(), &journal.Round{Number: 1, Time: schemas.Time(1), Router: routing.Version + 1}))
		if err := router.New(options).Run(w.Context()); !errors.Is(err, journal.ErrNewer) {
			w.Errorf("a router on a newer one's journal ended with %v", err)
		}
	})
}

// A client that has read a result waits for rollups of that time, and takes it that they show the result.
func TestRollupsAreOlderThanAnAcceptThatIsOnItsWay(t *testing.T) {
	inVirtualTime(t, func(w *world) {
		w.startCell("eu", `{}`)
		w.startCell("us", `{"rollup_interval":"1s"}`)
		w.startRouter(w.options(fileOf("eu", "us")))
		elapse(time.Second / 2)
		w.log.Change(func() {
			w.log.Held["eu.results"], w.log.Held["eu.metrics"] = 0, int64(len(w.log.Records["eu.metrics"]))
		})
		w.send(request("a", "eu"))
		elapse(3 * time.Second)
		w.log.Change(func() { clear(w.log.Held) })
		elapse(10 * time.Second)

		accept, err := schemas.DecodeDecision([]byte(w.values("front.results")[0]))
		must.OK(w, err)
		shown := 0
		for _, value := range w.values("front.metrics") {
			rollup, err := schemas.DecodeRollup([]byte(value))
			must.OK(w, err)
			root, isQueue := rollup.(*schemas.QueueRollup)
			if !isQueue || root.Name != "root" || root.Time < accept.Head().Time {
				continue
			}
			shown++
			if root.AppTotals.Submitted != 1 {
				w.Errorf("the rollup of %v lacks the app that was accepted at %v", root.Time, accept.Head().Time)
			}
		}
		if shown == 0 {
			w.Error("no rollup followed the accept")
		}
	})
}
