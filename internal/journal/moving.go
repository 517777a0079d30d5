package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/retry"
)

// Errors about the two ends of a journal's life.
var (
	ErrSealed = errors.New("this cluster was stopped for good by `allot state save --final`; " +
		"run allot on the broker to which that file was restored")
	ErrUnrestored = errors.New("`allot state restore` has not finished on this broker; run it again")
	// ErrUsed and ErrOtherRestore say why a restore cannot begin.
	ErrUsed         = errors.New("the broker already has a journal")
	ErrOtherRestore = errors.New("the broker holds an unfinished restore of another state")
)

// Seal ends a journal for good. Like a claim it is valid wherever it lands, so no later round counts.
// Every version of allot stops at it, since one that does not know its kind takes it for a newer version's.
func Seal(ctx context.Context, log broker.Log, topic string, retries *retry.Monitor) error {
	_, err := store{log, broker.Partition{Topic: topic}, retries}.append(ctx, record{kind: kindSeal})
	return err
}

// Sealed reports whether a Reader with UpToSeal has come to a seal.
func (r *Reader) Sealed() bool { return r.sealed }

// CheckSeal reads a journal without building a state, and returns ErrSealed if it comes to a seal.
func CheckSeal(ctx context.Context, log broker.Log, topic string, retries *retry.Monitor) error {
	return NewReader(log, topic, retries, answer{}).Follow(ctx, 0)
}

// answer is a State that keeps nothing, and always returns its error.
type answer struct{ err error }

func (a answer) Restore(Snapshot) error { return a.err }
func (a answer) Apply(Round) error      { return a.err }

// CheckUnused returns nil if a journal has no state, and no unfinished restore but of the state so named.
// It reports whether there is such a restore.
func CheckUnused(ctx context.Context, log broker.Log, topic string, retries *retry.Monitor, state []byte) (resumes bool, _ error) {
	r := NewReader(log, topic, retries, answer{ErrUsed})
	err := r.Follow(ctx, 0)
	switch {
	case errors.Is(err, ErrUnrestored) && bytes.Equal(r.restoring, state):
		return true, nil
	case errors.Is(err, ErrUnrestored):
		return false, ErrOtherRestore
	case errors.Is(err, ErrUsed), err == nil && r.next > 0:
		return false, ErrUsed
	case errors.Is(err, ErrSealed), errors.Is(err, ErrCorrupt), errors.Is(err, ErrNewer):
		return false, fmt.Errorf("%w (%s)", ErrUsed, err.Error())
	}
	return false, err
}

// BeginRestore claims a journal that CheckUnused has passed. Until the Writer completes
// a snapshot, every Reader ends with ErrUnrestored. state is any name that is not empty.
func BeginRestore(ctx context.Context, log broker.Log, topic string, retries *retry.Monitor, id WriterID, state []byte) (*Writer, error) {
	r := NewReader(log, topic, retries, answer{ErrUsed})
	landed, err := r.append(ctx, record{kind: kindRestore, writer: id, body: state})
	if err != nil {
		return nil, err
	}
	// A leader may have begun since the check.
	if err := r.readUpTo(ctx, landed+1); err != nil {
		return nil, err
	}
	return &Writer{store: r.store, id: id, next: r.next}, nil
}

// takeRestore drops what an earlier restore left unfinished. After a state it is only a claim.
func (r *Reader) takeRestore(rec record) {
	if rec.writer == r.owner { // it may land twice
		return
	}
	r.owner, r.entry, r.draft = rec.writer, entry{}, nil
	if r.lastRound == 0 {
		r.seeking, r.restoring = true, rec.body
	}
}
