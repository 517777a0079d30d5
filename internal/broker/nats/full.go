package nats

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
)

// JetStream's error codes for a lack of room, which nats.go has no name for.
const (
	codeAccountFull jetstream.ErrorCode = 10002
	codeServerFull  jetstream.ErrorCode = 10023
	codeNoStorage   jetstream.ErrorCode = 10047
)

// classifyWrite is classify for a request that needs room.
func classifyWrite(err error) error {
	api, ok := errors.AsType[*jetstream.APIError](err)
	if ok && saysFull(api) {
		return fmt.Errorf("%w: %w", broker.ErrFull, err)
	}
	return classify(err)
}

func saysFull(api *jetstream.APIError) bool {
	switch api.ErrorCode {
	case codeAccountFull, codeServerFull, codeNoStorage:
		return true
	}
	// The server has one code for every failure to store, so only its words tell the cause.
	return strings.Contains(api.Description, syscall.ENOSPC.Error()) || strings.Contains(api.Description, "maximum bytes exceeded")
}
