package recent

import (
	"github.com/cespare/xxhash/v2"
)

// Key stands for an app, or a request in one. It is a 128-bit hash, so that millions
// cost the same however long the names are. Snapshots store keys, so it must not change.
type Key [2]uint64

// KeyOf returns the key of a request, or with an empty id that of its app.
func KeyOf(app, id string) Key {
	// Longer names are rare, and a larger buffer would cost every key the time to clear it.
	var buffer [128]byte
	// An id has no slash, so no two pairs give the same text.
	text := append(append(append(append(buffer[:0], 0), app...), '/'), id...)
	return Key{xxhash.Sum64(text), xxhash.Sum64(text[1:])}
}

// Within returns the key that k has inside a named scope. The empty scope leaves it as it is.
func (k Key) Within(scope string) Key {
	if scope != "" {
		k[0] ^= xxhash.Sum64String(scope)
	}
	return k
}

// Outside undoes Within.
func (k Key) Outside(scope string) Key { return k.Within(scope) }

// Hash is the part of a key by which tables find it.
func (k Key) Hash() uint32 { return uint32(k[1] ^ k[0]>>32) }
