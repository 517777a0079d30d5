package broker

import (
	"errors"
	"fmt"
	"regexp"
)

// Errors to tell apart with errors.Is. Any other, such as a timeout or a lost
// connection, may pass, and leaves it unknown whether an append landed.
var (
	// ErrTooLarge is an append past MaxAppendBytes or the broker's own limit.
	ErrTooLarge = errors.New("too large for the broker")
	// ErrNoTopic is a topic or partition that does not exist.
	ErrNoTopic = errors.New("no such topic or partition")
	// ErrRefused is any other request that is invalid or not allowed.
	ErrRefused = errors.New("refused")
	// ErrWrongOffset is an AppendAt on a partition that ends elsewhere, or will if a record under way lands.
	ErrWrongOffset = errors.New("the partition does not end at the expected offset")
	// ErrBelowStart is a fetch of records that have been deleted.
	ErrBelowStart = errors.New("the offset is below the start of the partition")
	// ErrPastEnd is a fetch beyond the end: the log was cut short or made anew.
	ErrPastEnd = errors.New("the offset is past the end of the partition")
	// ErrFull is a write for which the broker has no room. Unlike the errors
	// above it is not Permanent, since it passes once room is made.
	ErrFull = errors.New("the broker's disk or storage limit is full")
)

// Permanent reports whether the same call would only fail again.
func Permanent(err error) bool {
	for _, kind := range []error{ErrTooLarge, ErrNoTopic, ErrRefused, ErrWrongOffset, ErrBelowStart, ErrPastEnd} {
		if errors.Is(err, kind) {
			return true
		}
	}
	return false
}

// CheckAppend returns the error that every Log gives for records that cannot
// be one append, or nil.
func CheckAppend(records []Record) error {
	if len(records) == 0 {
		return fmt.Errorf("%w: no records", ErrRefused)
	}
	size := 0
	for i := range records {
		size += records[i].Size()
	}
	if size > MaxAppendBytes {
		return fmt.Errorf("%w: %d bytes, where the limit is %d", ErrTooLarge, size, MaxAppendBytes)
	}
	return nil
}

// Check returns the error that every Log gives for a fetch outside r, or nil.
func (r Range) Check(offset int64) error {
	switch {
	case offset < r.Start:
		return fmt.Errorf("%w: %d, where it starts at %d", ErrBelowStart, offset, r.Start)
	case offset > r.End:
		return fmt.Errorf("%w: %d, where it ends at %d", ErrPastEnd, offset, r.End)
	}
	return nil
}

// CheckFetch returns the error that every Log gives for positions that cannot
// be one fetch, or nil.
func CheckFetch(from []Position) error {
	if len(from) == 0 {
		return fmt.Errorf("%w: no partitions to fetch", ErrRefused)
	}
	seen := make(map[Partition]bool, len(from))
	for _, p := range from {
		if seen[p.Partition] {
			return fmt.Errorf("%w: %s is named twice", ErrRefused, p.Partition)
		}
		seen[p.Partition] = true
	}
	return nil
}

// Check returns the error that every Log gives for a topic that cannot be
// created, or nil.
func (t Topic) Check() error {
	if err := CheckName(t.Name); err != nil {
		return err
	}
	if t.Partitions < 1 {
		return fmt.Errorf("%w: topic %s needs at least one partition", ErrRefused, t.Name)
	}
	if t.Journal && t.Retention != nil {
		return fmt.Errorf("%w: the journal %s cannot have a retention", ErrRefused, t.Name)
	}
	return nil
}

var topicName = regexp.MustCompile(`^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$`)

// CheckName refuses a topic name that either broker would not take literally.
func CheckName(topic string) error {
	const maxBytes = 249 // Kafka's limit
	if len(topic) > maxBytes || !topicName.MatchString(topic) {
		return fmt.Errorf("%w: topic name %q must be up to %d letters, digits, _ and -, in parts joined by dots",
			ErrRefused, topic, maxBytes)
	}
	return nil
}
