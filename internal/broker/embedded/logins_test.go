package embedded

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats"
	"example.com/allot/internal/broker/proof"
	"example.com/allot/internal/broker/rights"
)

// tenanted is a broker with the sources team and team-b, the first a prefix of the second.
type tenanted struct {
	*Server
	t *testing.T
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func loginOptions(dir string) Options {
	return Options{Dir: dir, Listen: "127.0.0.1:0", MakeToken: true, TopicPrefix: "allot", Logger: slog.New(slog.DiscardHandler)}
}

func startWith(t *testing.T, options Options) tenanted {
	server, err := Start(options)
	noError(t, err)
	t.Cleanup(func() { server.Close() })
	return tenanted{server, t}
}

func startTenanted(t *testing.T, options Options) tenanted {
	b := startWith(t, options)
	noError(t, b.KeepLogins([]string{"team", "team-b"}))
	return b
}

func (b tenanted) token(login string) string {
	token, err := readLine(b.loginFile(login, TokenFile))
	noError(b.t, err)
	return token
}

func (b tenanted) tryToken(token string) error {
	log, err := nats.Dial(b.t.Context(), nats.Options{URL: b.URL(), Credentials: broker.Credentials{Token: token}})
	if err != nil {
		return err
	}
	return log.Close()
}

func (b tenanted) dial(login broker.Credentials) *nats.Log {
	log, err := nats.Dial(b.t.Context(), nats.Options{URL: b.URL(), Credentials: login})
	noError(b.t, err)
	b.t.Cleanup(func() { log.Close() })
	return log
}

// owner creates topics, and returns a connection with every right.
func (b tenanted) owner(topics ...string) *nats.Log {
	log := b.dial(b.Credentials())
	for _, topic := range topics {
		noError(b.t, log.EnsureTopics(b.t.Context(), broker.Topic{Name: topic, Partitions: 1}))
	}
	return log
}

// plainClient is any NATS client with a login's token and ca.pem. closed tells when its connection ends.
func (b tenanted) plainClient(login string) (_ *natsgo.Conn, closed <-chan struct{}) {
	ended := make(chan struct{})
	conn, err := natsgo.Connect(b.URL(), natsgo.Token(b.token(login)), natsgo.RootCAs(filepath.Join(b.options.Dir, authorityFile)),
		natsgo.NoReconnect(), natsgo.ClosedHandler(func(*natsgo.Conn) { close(ended) }), natsgo.ErrorHandler(func(*natsgo.Conn, *natsgo.Subscription, error) {}))
	noError(b.t, err)
	b.t.Cleanup(conn.Close)
	return conn, ended
}

func (b tenanted) awaitClose(closed <-chan struct{}) {
	b.t.Helper()
	select {
	case <-closed:
	case <-time.After(time.Minute):
		b.t.Fatal("a connection outlived its login")
	}
}

func records(count int) []broker.Record {
	all := make([]broker.Record, count)
	for i := range all {
		all[i].Value = []byte("{}")
	}
	return all
}

func TestEachLoginHasJustTheRightsOfItsRole(t *testing.T) {
	t.Parallel()
	b := startTenanted(t, loginOptions(t.TempDir()))
	for login, want := range map[string]string{
		"agent":       "write outcomes, write heartbeats, read decisions, write output",
		"source-team": "write requests.team, read results.team, read rejects.team, read output.team, read metrics.team",
	} {
		log := b.dial(broker.Credentials{Token: b.token(login)})
		var got []string
		for _, need := range (rights.Holder{Role: rights.Serve}).Needs(b.Sources()) {
			tried := []broker.Right{broker.RightRead, broker.RightWrite, broker.RightTrim}
			findings, err := log.InspectTopic(t.Context(), broker.Topic{Name: need.Topic.Name("allot")}, tried)
			noError(t, err)
			for _, finding := range findings {
				if finding.Verdict == broker.Passed {
					got = append(got, finding.Check+" "+string(need.Topic))
				}
			}
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s may %s", login, strings.Join(got, ", "))
		}
	}
}

func TestATenantWritesAndFollowsItsTopics(t *testing.T) {
	t.Parallel()
	for name, chosen := range map[string]broker.Credentials{"made": {}, "token": {Token: "sesame"}, "password": {User: "ana", Password: "sesame"}} {
		t.Run(name, func(t *testing.T) {
			options := loginOptions(t.TempDir())
			options.Credentials = chosen
			b := startTenanted(t, options)
			owner, tenant := b.owner("allot.requests.team", "allot.results.team"), b.dial(broker.Credentials{Token: b.token("source-team")})
			for _, wrong := range []string{"", "open", strings.Repeat("A", secretLength)} {
				if b.tryToken(wrong) == nil {
					t.Errorf("the token %q got in", wrong)
				}
			}
			// One record, a chain and an atomic batch each travel in a way of their own.
			var end int64
			for _, count := range []int{1, 3, 20} {
				first, err := tenant.Append(t.Context(), broker.Partition{Topic: "allot.requests.team"}, records(count))
				if err != nil || first != end {
					t.Fatalf("%d records went to %d: %v", count, first, err)
				}
				end += int64(count)
			}
			results := broker.Partition{Topic: "allot.results.team"}
			_, err := owner.Append(t.Context(), results, records(20))
			noError(t, err)
			batches, err := tenant.Fetch(t.Context(), []broker.Position{{Partition: results}}, broker.FetchLimits{MaxBytes: 1 << 20})
			if err != nil || len(batches[0].Records) != 20 {
				t.Errorf("read %+v: %v", batches, err)
			}
		})
	}
}

func TestATenantHearsOfItsOwnRecordsAndOfNoOthersReplies(t *testing.T) {
	t.Parallel()
	b := startTenanted(t, loginOptions(t.TempDir()))
	owner := b.owner("allot.results", "allot.results.team", "allot.results.team-b")
	conn, _ := b.plainClient("source-team")
	heard := make(chan *natsgo.Msg, 100)
	for _, subject := range []string{"_INBOX.>", ">", "allot.>", "_STORED.>", "$JS.>", "$SYS.>", "_R_.>", "_STORED.allot.results.team"} {
		_, err := conn.ChanSubscribe(subject, heard)
		noError(t, err)
	}
	noError(t, conn.Flush())
	other := b.dial(broker.Credentials{Token: b.token("source-team-b")})
	for topic, reader := range map[string]*nats.Log{"allot.results": owner, "allot.results.team-b": other} {
		_, err := owner.Append(t.Context(), broker.Partition{Topic: topic}, records(1))
		noError(t, err)
		batches, err := reader.Fetch(t.Context(), []broker.Position{{Partition: broker.Partition{Topic: topic}}}, broker.FetchLimits{MaxBytes: 100})
		if err != nil || len(batches[0].Records) != 1 {
			t.Fatalf("read %+v: %v", batches, err)
		}
	}
	_, err := owner.Append(t.Context(), broker.Partition{Topic: "allot.results.team"}, records(1))
	noError(t, err)
	select {
	case first := <-heard:
		if first.Subject != "_STORED.allot.results.team" {
			t.Errorf("it heard %s: %s", first.Subject, first.Data)
		}
	case <-time.After(time.Minute):
		t.Error("its own record was not announced")
	}
}

func TestAReplyReachesNoTopicThatTheLoginMayNotWrite(t *testing.T) {
	t.Parallel()
	b := startTenanted(t, loginOptions(t.TempDir()))
	owner := b.owner("allot.admin", "allot.requests.team", "allot.results.team")
	_, err := owner.Append(t.Context(), broker.Partition{Topic: "allot.results.team"}, records(1))
	noError(t, err)
	conn, _ := b.plainClient("source-team")
	for _, subject := range []string{"$JS.API.DIRECT.GET.allot_results_team", "$JS.API.STREAM.INFO.allot_results_team", "allot.requests.team"} {
		noError(t, conn.PublishRequest(subject, "allot.admin", []byte(`{"seq":1}`)))
		// The answer to the same request comes after the first one's.
		_, err := conn.Request(subject, []byte(`{"seq":1}`), time.Minute)
		noError(t, err)
	}
	first, err := owner.Append(t.Context(), broker.Partition{Topic: "allot.admin"}, records(1))
	if err != nil || first != 0 {
		t.Errorf("%d replies were stored on the admin topic: %v", first, err)
	}
}

func TestATenantMayUseNoOtherPartOfJetStream(t *testing.T) {
	t.Parallel()
	conn, _ := startTenanted(t, loginOptions(t.TempDir())).plainClient("source-team")
	for _, call := range []string{
		"STREAM.LIST", "STREAM.NAMES", "STREAM.CREATE.mirror", "STREAM.UPDATE.allot_results_team", "STREAM.SNAPSHOT.allot_results_team",
		"STREAM.DELETE.allot_requests_team", "STREAM.MSG.GET.allot_results", "DIRECT.GET.allot_results.allot.results",
		"CONSUMER.CREATE.allot_results_team", "CONSUMER.DURABLE.CREATE.allot_results.c", "CONSUMER.MSG.NEXT.allot_results.c",
	} {
		noError(t, conn.PublishRequest("$JS.API."+call, conn.NewInbox(), nil))
		noError(t, conn.Flush())
		err := conn.LastError()
		if !errors.Is(err, natsgo.ErrPermissionViolation) || !strings.Contains(err.Error(), call+`"`) {
			t.Errorf("%s gave %v", call, err)
		}
	}
}

func TestALoginEndsAloneAndWithItsConnections(t *testing.T) {
	t.Parallel()
	b := startTenanted(t, loginOptions(t.TempDir()))
	bystander, _ := b.plainClient("source-team-b")
	remove := func() { noError(t, b.KeepLogins([]string{"team-b"})) }
	for login, end := range map[string]func(){
		"source-team": remove,
		"agent":       func() { noError(t, os.Remove(b.loginFile("agent", TokenFile))) },
	} {
		old := b.token(login)
		_, closed := b.plainClient(login)
		end()
		noError(t, b.KeepLogins([]string{"team", "team-b"}))
		b.awaitClose(closed)
		err := b.tryToken(old)
		if !errors.Is(err, natsgo.ErrAuthorization) {
			t.Errorf("the old token of %s gave %v", login, err)
		}
		noError(t, b.tryToken(b.token(login)))
	}
	noError(t, bystander.Flush())
}

func TestLoginsArePrivateAndWorkAsSoonAsTheBrokerIsBack(t *testing.T) {
	t.Parallel()
	options := loginOptions(t.TempDir())
	first := startTenanted(t, options)
	tokens := []string{first.token("agent"), first.token("source-team")}
	noError(t, filepath.Walk(filepath.Join(options.Dir, LoginsFolder), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
	first.Close()
	for _, token := range tokens {
		given := options
		given.Credentials.Token = token
		wantRefused(t, given, "the token of an agent or a source")
	}

	again := startWith(t, options)
	for _, token := range tokens {
		noError(t, again.tryToken(token))
	}
	noError(t, again.KeepLogins(again.Sources()))
	line, err := os.ReadFile(again.loginFile("source-team", JoinFile))
	if err != nil || !strings.Contains(string(line), again.URL()+"' ALLOT_NATS_TOKEN="+tokens[1]+" ALLOT_SOURCE=team\n") {
		t.Errorf("the line is %q: %v", line, err)
	}
}

func TestAChosenOrCopiedTokenIsNoLogin(t *testing.T) {
	t.Parallel()
	b := startTenanted(t, loginOptions(t.TempDir()))
	for token, want := range map[string]string{"$(guess)": "no token that allot made", b.token("agent"): "the same token as agent"} {
		noError(t, os.WriteFile(b.loginFile("source-team", TokenFile), []byte(token), 0o600))
		err := b.KeepLogins(b.Sources())
		_, kept := b.logins.byName["source-team"]
		if kept || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestALoginsTokenIsSentToNoOtherBroker(t *testing.T) {
	t.Parallel()
	token := startTenanted(t, loginOptions(t.TempDir())).token("agent")
	err := startWith(t, loginOptions(t.TempDir())).tryToken(token)
	if !errors.Is(err, proof.ErrUnproved) {
		t.Errorf("got %v", err)
	}
}

// lines is a log that a test can wait on.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestAWrongTokenIsLoggedInPlainWords(t *testing.T) {
	t.Parallel()
	logged := make(lines, 100)
	b := startWith(t, Options{
		Dir: t.TempDir(), Listen: "127.0.0.1:0", Credentials: broker.Credentials{Token: "sesame"}, Logger: slog.New(slog.NewTextHandler(logged, nil)),
	})
	if b.tryToken("barley") == nil {
		t.Fatal("the login worked")
	}
	if line := <-logged; !strings.Contains(line, `refused a wrong password or token" client=127.0.0.1:`) {
		t.Errorf("the broker logged %s", line)
	}
}

func TestARefusalThatIsReturnedIsNotLoggedToo(t *testing.T) {
	t.Parallel()
	b, logged := startTenanted(t, loginOptions(t.TempDir())), make(lines, 100)
	log, err := nats.Dial(t.Context(), nats.Options{
		URL: b.URL(), Credentials: broker.Credentials{Token: b.token(AgentLogin)}, Logger: slog.New(slog.NewTextHandler(logged, nil)),
	})
	noError(t, err)
	defer log.Close()
	if _, err := log.Offsets(t.Context(), "allot.results"); !errors.Is(err, broker.ErrRefused) {
		t.Fatalf("an agent's read of the results gave %v", err)
	}
	if len(logged) > 0 {
		t.Errorf("the client logged %s", <-logged)
	}
}
