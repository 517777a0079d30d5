package oauth

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
)

// separator ends each field of the client's message, by RFC 7628.
const separator = "\x01"

// CheckExtensions refuses what Kafka would not parse, or would take for another field.
func CheckExtensions(extensions map[string]string) error {
	key, value := regexp.MustCompile(`^[A-Za-z]+$`), regexp.MustCompile(`^[ -~]+$`)
	for _, name := range slices.Sorted(maps.Keys(extensions)) {
		if !key.MatchString(name) || name == "auth" {
			return fmt.Errorf("the name of a SASL extension has only letters, and is not auth; %q is none", name)
		}
		if !value.MatchString(extensions[name]) {
			return fmt.Errorf("the SASL extension %s needs a value in printable ASCII", name)
		}
	}
	return nil
}

// Login is the sasl.Mechanism that shows one token.
type Login struct {
	keeper *Keeper
	token  string
}

// Name implements sasl.Mechanism.
func (Login) Name() string { return "OAUTHBEARER" }

// Start implements sasl.Mechanism.
func (l Login) Start(context.Context) (sasl.StateMachine, []byte, error) {
	fields := []string{"n,,", "auth=Bearer " + l.token}
	extensions := l.keeper.options.Extensions
	for _, name := range slices.Sorted(maps.Keys(extensions)) {
		fields = append(fields, name+"="+extensions[name])
	}
	return l, []byte(strings.Join(fields, separator) + separator + separator), nil
}

// Next implements sasl.StateMachine. A broker that accepts the token says nothing.
func (Login) Next(_ context.Context, challenge []byte) (done bool, response []byte, err error) {
	if len(challenge) == 0 {
		return true, nil, nil
	}
	// The rest of the answer is left out, since a broker may quote the token.
	status := regexp.MustCompile(`\b(invalid_token|invalid_request|insufficient_scope)\b`).Find(challenge)
	if status == nil {
		return false, nil, kafkago.SASLAuthenticationFailed
	}
	return false, nil, fmt.Errorf("%s: %w", status, kafkago.SASLAuthenticationFailed)
}
