package pace

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestHistoryTakesHalfACoreOrAnEighthOfASmallMachine(t *testing.T) {
	for cores, want := range map[int]time.Duration{1: 70, 2: 30, 4: 10, 64: 10} {
		if got := restAfter(10*time.Millisecond, cores); got != want*time.Millisecond {
			t.Errorf("on %d cores, 10 ms of work earn a rest of %v", cores, got)
		}
	}
}

func TestOnlyAStretchOfWorkEarnsARest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		done := make(chan struct{})
		p := New(done)
		rests := func() bool {
			before := time.Now()
			p.Rest()
			return time.Now().After(before)
		}
		<-time.After(time.Minute)
		p.Begin()
		if rests() {
			t.Error("it rests after waiting")
		}
		<-time.After(stretch)
		if !rests() || rests() {
			t.Error("it does not rest once after a stretch")
		}
		<-time.After(stretch)
		close(done)
		if rests() {
			t.Error("it rests while it is being stopped")
		}
	})
}
