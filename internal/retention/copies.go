package retention

import (
	"slices"

	"example.com/allot/schemas"
)

// The sources' own topics together get one of so many shares of the bound.
const copyShares = 4

// isCopy reports whether a topic is a source's copy of a shared one.
func isCopy(name schemas.Topic) bool {
	shared, source := name.Split()
	return source != "" && shared != schemas.TopicRequests
}

// copyLevel returns the size to which the largest copies must be cut, and what all the copies then hold.
// What the small ones leave goes to the large ones, so no source loses records to another's.
func copyLevel(topics []topic, bound int64) (level, total int64) {
	var sizes []int64
	for _, t := range topics {
		if isCopy(t.name) {
			sizes = append(sizes, t.bytes())
		}
	}
	slices.Sort(sizes)
	room := bound / copyShares
	for i, size := range sizes {
		even := (room - total) / int64(len(sizes)-i)
		if size > even {
			// Cutting a tenth more spares the passes that follow, since each cut may rewrite a file.
			return even - even/10, room
		}
		total += size
	}
	return unbounded, total
}
