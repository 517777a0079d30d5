package replica

import (
	"cmp"
	"slices"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// Bookmark is how far one topic has been read.
type Bookmark struct {
	// ID is that of the topic in which the offsets were reached, or empty if any will do.
	ID      string
	Offsets []int64
}

// Bookmarks says where reading goes on, in a journal whose topic now has journalID.
func (p *Progress) Bookmarks(journalID string) map[schemas.Topic]Bookmark {
	// A journal that is whole but has another identity was restored or copied, and so were its inputs.
	copied := Differ(p.Topics[schemas.TopicJournal].ID, journalID)
	marks := map[schemas.Topic]Bookmark{}
	for topic, offsets := range p.Inputs {
		mark := Bookmark{ID: p.Topics[topic].ID, Offsets: slices.Clone(offsets)}
		if copied {
			mark.ID = ""
		}
		marks[topic] = mark
	}
	return marks
}

// Differ reports whether two identities are both known, and are not the same.
func Differ(id, other string) bool { return id != "" && other != "" && id != other }

// Positions has one for each partition.
func (b Bookmark) Positions(topic schemas.Topic) []consumers.Position {
	positions := make([]consumers.Position, len(b.Offsets))
	for i, offset := range b.Offsets {
		positions[i] = consumers.Position{Topic: topic, Partition: i, Offset: offset, TopicID: b.ID}
	}
	return positions
}

// KeepPositions moves the marks to where a consumer is, which they were given to.
func KeepPositions(marks map[schemas.Topic]Bookmark, positions []consumers.Position) {
	for _, at := range positions {
		mark := marks[at.Topic]
		mark.ID, mark.Offsets[at.Partition] = cmp.Or(mark.ID, at.TopicID), at.Offset
		marks[at.Topic] = mark
	}
}
