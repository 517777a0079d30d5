// Package subjects names the NATS subjects by which a topic is used. Clients
// send to them, and the embedded broker lets each login use only some.
package subjects

import (
	"strings"

	"example.com/allot/internal/broker"
)

const (
	// EmbeddedServer is the name by which a client knows the embedded broker.
	EmbeddedServer = "allot"
	// EmbeddedBatchMessages is its limit on an atomic batch. For each batch a server makes a folder of files and syncs about six times.
	EmbeddedBatchMessages = 8192
)

// AccountInfo is what every client asks when it connects.
const AccountInfo = "$JS.API.INFO"

// The subjects of JetStream's API, each before a stream's name.
const (
	Info      = "$JS.API.STREAM.INFO."
	Create    = "$JS.API.STREAM.CREATE."
	Purge     = "$JS.API.STREAM.PURGE."
	Get       = "$JS.API.STREAM.MSG.GET."
	DirectGet = "$JS.API.DIRECT.GET."
)

// Stream returns the name of a topic's stream, which may hold no dot.
func Stream(topic string) string { return strings.ReplaceAll(topic, ".", "_") }

// Stored is where a stream announces each message once it can be read.
func Stored(topic string) string { return "_STORED." + topic }

// For returns the subjects that a right to a topic needs.
func For(right broker.Right, topic string) (publish, subscribe []string) {
	stream := Stream(topic)
	switch right {
	case broker.RightRead:
		return []string{Info + stream, DirectGet + stream}, []string{Stored(topic)}
	case broker.RightWrite:
		return []string{Info + stream, topic}, nil
	case broker.RightTrim:
		return []string{Purge + stream}, nil
	case broker.RightCreate:
		return []string{Create + stream}, nil
	}
	return nil, nil
}
