package scheduler_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"example.com/allot/schemas"
)

// playerUnder returns a player under a configuration in which nodes need no heartbeats.
func playerUnder(t *testing.T, lines ...string) *player {
	p := newPlayer(t)
	p.run("config\n  silent_after: never\n  node_timeout: never\n  " + strings.Join(lines, "\n  "))
	return p
}

// recentShareOf returns that of a user or of a queue, and whether there is one of that name.
func (p *player) recentShareOf(name string) (_ float64, found bool) {
	for _, rollup := range p.rollups() {
		if user, is := rollup.(*schemas.UserRollup); is && user.Name == name {
			return user.RecentShare, true
		}
		if queue, is := rollup.(*schemas.QueueRollup); is && queue.Name == name {
			return queue.RecentShare, true
		}
	}
	return 0, false
}

// wantRecentShare allows for the twelve decimal places of a rollup.
func (p *player) wantRecentShare(want float64, names ...string) {
	p.t.Helper()
	for _, name := range names {
		if got, found := p.recentShareOf(name); !found || math.Abs(got-want) > 1e-12 {
			p.t.Errorf("at %d ms, %s has %g (found: %t), want %g", p.s.Now(), name, got, found, want)
		}
	}
}

func (p *player) wantGone(names ...string) {
	p.t.Helper()
	for _, name := range names {
		if _, found := p.recentShareOf(name); found {
			p.t.Fatalf("at %d ms, %s has not gone", p.s.Now(), name)
		}
	}
}

const (
	manyGPUs = "heartbeat n1 1 {capacity: {gpu: 4000}}"
	oneGPU   = "1x1 {resources: {gpu: 1}}"
)

func TestRecentUseCountsOneGPUFromItsFirstSecond(t *testing.T) {
	p := playerUnder(t)
	p.run(manyGPUs + "\nrequest a/r " + oneGPU)
	p.run("at 1s\noutcome a/r/0.0 succeeded")
	p.wantRecentShare((1-math.Exp2(-1.0/86400))/4000, "ana", "root.default")

	printed := p.run("request a/all 1x1 {resources: {gpu: 4000}}\nrequest b/all 1x1 {resources: {gpu: 4000}, user: bo}")
	if !slices.Contains(printed, "allocate b/all/0.0 on n1") {
		t.Errorf("Bo has used nothing, and does not go first: %q", printed)
	}
}

// One second is too little for a rollup to show, so the test adds up many.
func TestRecentUseLosesNoSecondAtTheLongestHalfLife(t *testing.T) {
	const seconds = 200
	p := playerUnder(t, "root: {create_queues: true, usage_half_life: 36500d}")
	p.run(manyGPUs)
	for i := range seconds {
		p.run(fmt.Sprintf("request a/%d %s", i, oneGPU))
		p.run(fmt.Sprintf("at %ds\noutcome a/%d/0.0 succeeded", i+1, i))
	}
	p.wantRecentShare((1-math.Exp2(-seconds/(36500*86400.0)))/4000, "ana", "root.default")
}

func TestRecentUseGrowsAndFadesByItsHalfLife(t *testing.T) {
	p := playerUnder(t, "app_idle_timeout: 1d", "root: {usage_half_life: 1h, queues: {default: {usage_half_life: 2h}}}")
	p.run("heartbeat n1 4\nrequest a/r 1x4")
	p.run("at 2h")
	p.wantRecentShare(0.75, "root.default")
	p.wantRecentShare(0.5, "ana")
	p.run("at 4h\noutcome a/r/0.0 succeeded")
	p.wantRecentShare(0.75, "ana")
	p.run("at 6h")
	p.wantRecentShare(0.9375/4, "root.default")
	p.wantRecentShare(0.75/2, "ana")
}

func TestRecentUseOutlivesItsTenantAndRestarts(t *testing.T) {
	// The first restart is from a snapshot, and the second from the journal.
	for restarts := range 3 {
		t.Run(fmt.Sprint(restarts, " restarts"), func(t *testing.T) {
			p := playerUnder(t)
			runAfterRestarts := func(input string) {
				for range restarts {
					p.restart()
				}
				p.run(input)
			}
			p.run("heartbeat n1 4\nrequest a/r 1x4 {queue: made}")
			p.run("at 24h")
			runAfterRestarts("at 48h\noutcome a/r/0.0 succeeded\nfinish a")
			p.run("at 49h")
			p.wantGone("ana", "root.made")
			runAfterRestarts("at 72h\nrequest b/r 1x4 {queue: made}")
			p.wantRecentShare(0.375, "ana", "root.made")
		})
	}
}

func TestRecentUseOfThoseGoneLongestIsForgottenPastTheBudget(t *testing.T) {
	users := []string{"cy", "ana", "bo"}
	for budget := range len(users) + 1 {
		p := playerUnder(t, "root: {usage_half_life: 1h, queues: {default: }}", fmt.Sprintf("budgets: {idle_tenants: %d}", budget))
		p.run("heartbeat n1 4")
		for i, user := range users {
			p.run(fmt.Sprintf("request %s/r 1x4 {user: %[1]s}", user))
			p.run(fmt.Sprintf("at %dh\noutcome %s/r/0.0 succeeded\nfinish %[2]s", i+1, user))
		}
		p.run("at 4h")
		p.wantGone(users...)
		for i, user := range users {
			p.run(fmt.Sprintf("request %s-again/r 1x4 {user: %[1]s}", user))
			want, hoursGone := 0.0, len(users)-i
			if hoursGone <= budget {
				want = 0.5 / math.Exp2(float64(hoursGone))
			}
			p.wantRecentShare(want, user)
		}
	}
}

func TestRecentUseIsForgottenUnderAHalfLifeOfZero(t *testing.T) {
	for halfLife, want := range map[string]string{"1d": "queue root.new used={vcores:13}", "0s": "queue root.new used={vcores:10}"} {
		p := playerUnder(t)
		p.run("heartbeat n1 20\nrequest first/r 1x20 {queue: old}")
		p.run("at 72h\nconfig\n  silent_after: never\n  node_timeout: never\n  root: {create_queues: true, usage_half_life: " + halfLife + "}")
		printed := p.run("outcome first/r/0.0 succeeded\nrequest second/r 20x1 {queue: old}\nrequest new/r 20x1 {queue: new}\nshow queue root.new used")
		if got := printed[len(printed)-1]; got != want {
			t.Errorf("under %s: got %s, want %s", halfLife, got, want)
		}
		if halfLife == "0s" {
			p.run("at 73h")
			p.wantRecentShare(0, "ana", "root.old", "root.new")
		}
	}
}

// The queues a and b hold as much as each other. Whichever has had the cluster for days, the youngest container is stopped.
func TestRecentUseChangesNoFairShareAndNoVictim(t *testing.T) {
	for _, heavy := range []string{"a", "b"} {
		p := playerUnder(t, "root: {queues: {a: , b: , owed: {min: {vcores: 1}, preempt_min_after: 10s}}}")
		p.run("heartbeat n1 6\nrequest past/r 1x6 {queue: " + heavy + "}")
		p.run("at 72h\noutcome past/r/0.0 succeeded\nfinish past")
		p.wantRecentShare(0.875, "root."+heavy)
		p.run("request a/r 3x1 {queue: a}")
		p.run("at 72h1s\nrequest b/r 3x1 {queue: b}")
		p.run("at 72h2s\nrequest owed/r 1x1 {queue: owed}")
		got := p.run("at 72h12s\nshow queue root.a fair_share\nshow queue root.b fair_share")
		want := []string{
			"at 72h0m12s", "stop b/r/2.0 preempted", "reserve owed/r on n1",
			"queue root.a fair_share={vcores:2}", "queue root.b fair_share={vcores:2}",
		}
		if !slices.Equal(got, want) {
			t.Errorf("after days of %s: got %q, want %q", heavy, got, want)
		}
	}
}
