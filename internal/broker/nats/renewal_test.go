package nats

import (
	"os"
	"strings"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/proof"
)

func TestARenewedTokenIsTheOneThatTheBrokerMustProve(t *testing.T) {
	address, token, _ := embeddedServer(t)
	options := Options{URL: address, Credentials: broker.Credentials{Token: proof.NewToken()}}
	options.Renewal.Token = func() string { return token }
	if _, err := login(options, address); err != nil {
		t.Error(err)
	}
}

func TestARenewedTokenThatNeedsAProofIsNotSentWithoutOne(t *testing.T) {
	address, made := plainServer(t), proof.NewToken()
	options := Options{URL: address, Credentials: broker.Credentials{Token: "sesame"}}
	options.Renewal.Token = func() string { return made }
	if sent, err := login(options, address); err != nil || strings.Contains(sent, made) {
		t.Errorf("sent %q, and got %v", sent, err)
	}
}

func TestCredsAreReadAgainUnlessTheyWouldLeakInTheClear(t *testing.T) {
	path := credsFile(t, false)
	conn := got(Options{URL: farAway, CredsFile: path}.connect(
		natsgo.SetCustomDialer(&wire{to: plainServer(t)}), natsgo.SkipHostLookup(), natsgo.Timeout(time.Minute)))
	defer conn.Close()
	for _, bearer := range []bool{false, true} {
		creds := got(os.ReadFile(credsFile(t, bearer)))
		if err := os.WriteFile(path, creds, 0o600); err != nil {
			t.Fatal(err)
		}
		token, err := conn.Opts.UserJWT()
		if given := err == nil && strings.Contains(string(creds), token); given == bearer {
			t.Errorf("with bearer=%v, the next connection got %q and %v", bearer, token, err)
		}
	}
}
