package oauth

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/retry"
)

// These tests run on synctest's clock, so no real time passes.

func jwt(life time.Duration) string {
	return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, time.Now().Add(life).Unix())) + ".sesame"
}

// issuer gives a Keeper its tokens, and hears its log.
type issuer struct {
	*Keeper
	t *testing.T

	lock  sync.Mutex
	issue func(context.Context) (string, error)
	calls int
	log   bytes.Buffer
}

func start(t *testing.T, issue func() string) *issuer {
	i := &issuer{t: t, issue: func(context.Context) (string, error) { return issue(), nil }}
	keeper, err := Start(t.Context(), broker.OAuth{Token: i.next}, slog.New(slog.NewTextHandler(&i.log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(keeper.Close)
	i.Keeper = keeper
	return i
}

func (i *issuer) next(ctx context.Context) (string, error) {
	i.lock.Lock()
	i.calls++
	issue := i.issue
	i.lock.Unlock()
	return issue(ctx)
}

func (i *issuer) become(issue func(context.Context) (string, error)) {
	i.lock.Lock()
	defer i.lock.Unlock()
	i.issue = issue
}

// pass lets time pass, and returns how many tokens were asked for meanwhile.
func (i *issuer) pass(d time.Duration) int {
	retry.Pause(i.t.Context(), d)
	synctest.Wait()
	i.lock.Lock()
	defer i.lock.Unlock()
	calls := i.calls
	i.calls = 0
	return calls
}

func counting() func() string {
	n := 0
	return func() string {
		n++
		return fmt.Sprint("sesame", n)
	}
}

func TestAJWTIsRenewedAtHalfItsLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		i := start(t, func() string { return jwt(time.Hour) })
		first := i.Login()
		first.Accepted(3 * time.Second)
		if calls := i.pass(29 * time.Minute); calls != 1 {
			t.Errorf("%d calls before half its life", calls)
		}
		if calls := i.pass(2 * time.Minute); calls != 1 || i.Login() == first {
			t.Errorf("%d calls after half its life", calls)
		}
	})
}

func TestAnOpaqueTokenIsRenewedByItsAgeOrByTheBrokersWord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		i := start(t, counting())
		if calls := i.pass(opaqueAge); calls != 2 {
			t.Errorf("%d calls by its age", calls)
		}
		i.Login().Accepted(time.Minute)
		if calls := i.pass(31 * time.Second); calls != 1 {
			t.Errorf("%d calls by the broker's word", calls)
		}
	})
}

func TestABadIssuerDisplacesNoToken(t *testing.T) {
	prints := func(text string) func(context.Context) (string, error) {
		return func(context.Context) (string, error) { return text, nil }
	}
	for want, issue := range map[string]func(context.Context) (string, error){
		"is down":         func(context.Context) (string, error) { return "", errors.New("it is down") },
		"is empty":        prints("null\n"),
		"no whole JWT":    prints("e30.sesame"),
		"one word":        prints("sesame\x01a=b"),
		"came within 30s": func(ctx context.Context) (string, error) { <-ctx.Done(); return "", ctx.Err() },
	} {
		synctest.Test(t, func(t *testing.T) {
			i := start(t, func() string { return jwt(time.Hour) })
			first := i.Login()
			i.become(issue)
			if calls := i.pass(40 * time.Minute); calls < 10 || calls > 30 || i.Login() != first {
				t.Errorf("%s: %d calls, and the token is %v", want, calls, i.Login().token)
			}
			i.become(prints(jwt(time.Hour)))
			i.pass(fetchTimeout + maxPause)
			if i.Login() == first {
				t.Errorf("%s: the token was never renewed", want)
			}
			i.Close()
			if log := i.log.String(); !strings.Contains(log, want) || strings.Contains(log, "sesame") {
				t.Errorf("want %q and no token in:\n%s", want, log)
			}
		})
	}
}

func TestARefusedTokenIsReplacedButNotInAHotLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		i := start(t, counting())
		for end := time.Now().Add(10 * time.Minute); time.Now().Before(end); {
			refused := i.Login()
			if err := refused.Refused(t.Context()); err != nil || i.Login() == refused {
				t.Fatalf("it was not replaced: %v", err)
			}
		}
		if calls := i.pass(0); calls < 20 || calls > 30 {
			t.Errorf("%d calls in ten minutes", calls)
		}
	})
}

func TestTheFirstMessageIsThatOfRFC7628(t *testing.T) {
	options := broker.OAuth{
		Token:      func(context.Context) (string, error) { return " Bearer abc=\r\n", nil },
		Extensions: map[string]string{"logicalCluster": "lkc-1", "identityPoolId": "p1,p2"},
	}
	keeper, err := Start(t.Context(), options, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer keeper.Close()
	session, message, _ := keeper.Login().Start(t.Context())
	if want := "n,,\x01auth=Bearer abc=\x01identityPoolId=p1,p2\x01logicalCluster=lkc-1\x01\x01"; string(message) != want {
		t.Errorf("got %q, want %q", message, want)
	}
	_, _, err = session.Next(t.Context(), []byte(`{"status":"invalid_token","detail":"abc="}`))
	if err == nil || !strings.Contains(err.Error(), "invalid_token") || strings.Contains(err.Error(), "abc") {
		t.Errorf("a refusal gave %v", err)
	}
}
