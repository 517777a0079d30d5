package capture

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAnOutcomeWaitsWhileOutputIsSentButNotForEver(t *testing.T) {
	for sendingFor, want := range map[int]time.Duration{0: 3 * time.Second, 10: 13 * time.Second, 100: longestWait} {
		synctest.Test(t, func(t *testing.T) {
			var w waiters
			began, waited := time.Now(), make(chan time.Duration, 1)
			w.add("a", true, 3*time.Second, func() { waited <- time.Since(began) })
			seconds := time.NewTicker(time.Second)
			defer seconds.Stop()
			for range sendingFor {
				<-seconds.C
				w.prolong(3 * time.Second)
			}
			if got := <-waited; got != want {
				t.Errorf("with %d seconds of sending it waited %v, want %v", sendingFor, got, want)
			}
		})
	}
}
