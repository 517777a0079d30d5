package wire

import (
	"context"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// tokenLogin is a mechanism whose keeper must hear what the broker made of its token.
type tokenLogin interface {
	Accepted(lifetime time.Duration)
	// Refused returns nil once there is another token to try.
	Refused(ctx context.Context) error
}

// logIn also notes when the connection must be replaced: a broker hangs up on
// the first request after a login has expired (connections.max.reauth.ms).
func (c *conn) logIn(ctx context.Context, mechanism sasl.Mechanism) error {
	began := time.Now()
	handshake, err := c.exchange(ctx, &kmsg.SASLHandshakeRequest{Mechanism: mechanism.Name()})
	if err != nil {
		return err
	}
	if code := handshake.(*kmsg.SASLHandshakeResponse).ErrorCode; code != 0 {
		return kafkago.Error(code)
	}
	session, proof, err := mechanism.Start(ctx)
	if err != nil {
		return err
	}
	var lifetime time.Duration
	for done := false; !done; {
		message, err := c.exchange(ctx, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: proof})
		if err != nil {
			return err
		}
		response := message.(*kmsg.SASLAuthenticateResponse)
		if response.ErrorCode != 0 {
			return kafkago.Error(response.ErrorCode)
		}
		lifetime = max(lifetime, time.Duration(response.SessionLifetimeMillis)*time.Millisecond)
		done, proof, err = session.Next(ctx, response.SASLAuthBytes)
		if err != nil {
			return fmt.Errorf("log in: %w", err)
		}
	}
	if lifetime > 0 {
		// The last quarter is left for a request to arrive in.
		c.expires = began.Add(lifetime - lifetime/4)
	}
	if token, isToken := mechanism.(tokenLogin); isToken {
		token.Accepted(lifetime)
	}
	return nil
}
