package brokertest

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/campaign"
	"example.com/allot/internal/broker/embedded"
	"example.com/allot/internal/testkit/must"
)

// patient is a timeout that no test waits out, so a takeover under it was not by timeout.
const patient = 20 * time.Minute

func TestNATSElection(t *testing.T) { conformAsElector(t, natsTarget(t)) }

func TestFakeKafkaElection(t *testing.T) {
	conformAsElector(t, kafkaTarget(FakeCluster(t, kfake.GroupMaxSessionTimeout(patient)).ListenAddrs()[0]))
}

func conformAsElector(t *testing.T, target target) {
	t.Parallel()
	for name, check := range map[string]func(fixture, broker.Election){
		"standbys wait their turn": standbysWait,
		"resigning":                resigning,
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture{t, target, target.dial(t)}
			check(f, broker.Election{Name: f.create(1).Topic, Timeout: patient})
		})
	}
}

func join(t *testing.T, log broker.Log, election broker.Election) broker.Campaign {
	t.Helper()
	member, err := log.(broker.Elector).Campaign(election)
	must.OK(t, err)
	t.Cleanup(func() { member.Close() })
	return member
}

func awaitTerm(t *testing.T, member broker.Campaign) broker.Term {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	term, err := member.AwaitTerm(ctx)
	must.OK(t, err)
	return term
}

// wantNoTerm gives a member several beats in which to take a lead that it should not.
func wantNoTerm(t *testing.T, member broker.Campaign) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 4*campaign.Beat)
	defer cancel()
	_, err := member.AwaitTerm(ctx)
	is(t, err, context.DeadlineExceeded)
}

func ended(term broker.Term) bool {
	select {
	case <-term.Ended:
		return true
	default:
		return false
	}
}

func standbysWait(f fixture, election broker.Election) {
	first := join(f.T, f.dial(f.T), election)
	term := awaitTerm(f.T, first)
	second, third := join(f.T, f.dial(f.T), election), join(f.T, f.dial(f.T), election)
	wantNoTerm(f.T, second)
	must.OK(f.T, second.Close())
	wantNoTerm(f.T, third)
	equal(f.T, ended(term), false)

	must.OK(f.T, first.Close())
	equal(f.T, ended(term), true)
	_, err := first.AwaitTerm(f.Context())
	is(f.T, err, broker.ErrRefused)
	awaitTerm(f.T, third)
}

func resigning(f fixture, election broker.Election) {
	first := join(f.T, f.dial(f.T), election)
	old := awaitTerm(f.T, first)
	old.Resign()
	equal(f.T, ended(old), true)
	term := awaitTerm(f.T, first)
	old.Resign()

	second := join(f.T, f.dial(f.T), election)
	wantNoTerm(f.T, second)
	equal(f.T, ended(term), false)
	term.Resign()
	term = awaitTerm(f.T, second)
	wantNoTerm(f.T, first)
	equal(f.T, ended(term), false)
}

func TestNATSLeaseOfADeadLeaderRunsOut(t *testing.T) {
	t.Parallel()
	url := NATS(t)
	election := broker.Election{Name: "allot.journal", Timeout: 8 * campaign.Beat}
	doomed := DialNATS(t, url)
	awaitTerm(t, join(t, doomed, election))
	standby := join(t, DialNATS(t, url), election)
	for range 3 { // past the timeout, which renewals put off
		wantNoTerm(t, standby)
	}
	must.OK(t, doomed.Close()) // so that it cannot release the lease
	awaitTerm(t, standby)
}

func TestNATSRestartKeepsALivingLeaderAndNoDeadOne(t *testing.T) {
	t.Parallel()
	options := embedded.Options{Dir: t.TempDir(), Listen: "127.0.0.1:0"}
	server, err := embedded.Start(options)
	must.OK(t, err)
	defer func() { server.Close() }()
	url := server.URL()
	options.Listen = strings.TrimPrefix(url, "nats://")
	restart := func() {
		must.OK(t, server.Close())
		server, err = embedded.Start(options)
		must.OK(t, err)
	}
	election := broker.Election{Name: "allot.journal", Timeout: patient}
	leader := DialNATS(t, url)
	term := awaitTerm(t, join(t, leader, election))
	standby := join(t, DialNATS(t, url), election)
	wantNoTerm(t, standby)
	restart()
	wantNoTerm(t, standby)
	equal(t, ended(term), false)

	must.OK(t, leader.Close())
	restart()
	awaitTerm(t, join(t, DialNATS(t, url), election))
}

func TestKafkaTermOutlastsAFailingCoordinator(t *testing.T) {
	t.Parallel()
	cluster := FakeCluster(t)
	f := kafkaFixture(t, cluster.ListenAddrs()[0])
	leader := join(t, f.log, broker.Election{Name: f.create(1).Topic})
	term := awaitTerm(t, leader)
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat, kmsg.FindCoordinator}, Err: kerr.CoordinatorNotAvailable, Count: 3})
	wantNoTerm(t, leader)
	equal(t, ended(term), false)
	term.Resign()
	awaitTerm(t, leader)
}

func TestKafkaRefusalEndsACampaign(t *testing.T) {
	f := kafkaFixture(t, FakeKafka(t))
	_, err := join(t, f.log, broker.Election{Name: f.create(1).Topic, Timeout: time.Second}).AwaitTerm(t.Context())
	is(t, err, broker.ErrRefused)
}
