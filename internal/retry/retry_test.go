package retry_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/retry"
)

var errAway = errors.New("the broker is away")

func TestAnOutageIsLoggedSparingly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		monitor, back := retry.NewMonitor(slog.New(slog.NewTextHandler(&log, nil))), time.Now().Add(100*time.Second)
		err := monitor.Do(t.Context(), func() error {
			if time.Now().Before(back) {
				return errAway
			}
			return nil
		})
		if failures, outage := monitor.State(); err != nil || outage != nil || failures < 100 {
			t.Errorf("got %v after %d failures, with outage %v", err, failures, outage)
		}
		if strings.Count(log.String(), errAway.Error()) != 4 || strings.Count(log.String(), "answers again") != 1 {
			t.Errorf("the log is:\n%s", log.String())
		}
	})
}

func TestDoEndsWithTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		monitor := retry.NewMonitor(nil)
		if err := monitor.Do(ctx, func() error { return broker.ErrRefused }); !errors.Is(err, broker.ErrRefused) || ctx.Err() != nil {
			t.Errorf("a permanent error gave %v", err)
		}
		if err := monitor.Do(ctx, func() error { return errAway }); !errors.Is(err, errAway) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("an outage gave %v", err)
		}
	})
}

func TestOnlyAFailureThatLastsOrAFullDiskIsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		monitor := retry.NewMonitor(slog.New(slog.NewTextHandler(&log, nil)))
		want := func(outage error) {
			t.Helper()
			if got := monitor.Outage(); !errors.Is(got, outage) {
				t.Fatalf("the outage is %v, want %v", got, outage)
			}
		}
		call := monitor.Call()
		call.Failed(errAway)
		retry.Pause(t.Context(), 10*time.Second) // the next attempt is throttled
		want(nil)
		call.Failed(errAway)
		want(errAway)
		call.Succeeded()
		want(nil)
		call.Failed(broker.ErrFull)
		want(broker.ErrFull)
		if !strings.Contains(log.String(), broker.ErrFull.Error()) {
			t.Errorf("the log is:\n%s", log.String())
		}
	})
}
