package router

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/allot/internal/replica"
	"example.com/allot/internal/router/cells"
	"example.com/allot/internal/router/routing"
	"example.com/allot/schemas"
)

// These are no topics. A cell's addresses are stored as their identities, beside those of the cell's real ones.
const (
	addressTopic schemas.Topic = "address"
	// abandonedTopic is followed by the identity of the results topic there, a space and the address.
	abandonedTopic = "abandoned "
)

// lastSeen is where the journal has a cell. A cell's name must stay with its topics while it has apps there: other topics
// would be sent what the first have not answered, and under another name the first would get leases for apps that have moved.
type lastSeen struct {
	cell, address string
	// resultsID is empty if it is not known.
	resultsID string
	// abandoned says that the name has gone to other topics, so these will never be told which apps have moved.
	abandoned bool
}

// noteAddress has the next round store where a cell is.
func (l *loop) noteAddress(c cells.Cell) {
	stored := storedTopic(c.Name, addressTopic)
	l.marks[stored], l.moved[stored] = replica.Bookmark{ID: c.Address()}, true
}

// noteReached is noteAddress for a cell whose topics have been found. Any others that its name had are abandoned with that.
func (l *loop) noteReached(c *cell, resultsID string) {
	l.noteAddress(c.Cell)
	for _, seen := range c.occupied {
		if !seen.abandoned && seen.cell == c.Name && seen.conflict(c.Cell, resultsID) != nil {
			stored := storedTopic(c.Name, schemas.Topic(abandonedTopic+seen.resultsID+" "+seen.address))
			l.marks[stored], l.moved[stored] = replica.Bookmark{ID: seen.address}, true
		}
	}
}

// occupied returns where the cells are, or were, that have apps or moved ones to stop.
func (l *loop) occupied() (all []lastSeen) {
	for _, name := range l.core.Occupied() {
		stored := storedTopic(name, addressTopic)
		seen := lastSeen{cell: name, address: l.Topics[stored].ID, resultsID: l.marks[storedTopic(name, schemas.TopicResults)].ID}
		if seen.address != "" {
			all = append(all, seen)
		}
	}
	for _, stored := range slices.Sorted(maps.Keys(l.Topics)) {
		name, topic := splitStored(stored)
		if place, abandoned := strings.CutPrefix(string(topic), abandonedTopic); abandoned {
			resultsID, address, _ := strings.Cut(place, " ")
			all = append(all, lastSeen{cell: name, address: address, resultsID: resultsID, abandoned: true})
		}
	}
	return all
}

func hasApps(core *routing.Router, name string) bool {
	for _, status := range core.Cells() {
		if status.Name == name {
			return status.Apps > 0
		}
	}
	return false
}

// conflict goes by the identity of the results topic where it can, since a broker may have many addresses.
func (s lastSeen) conflict(c cells.Cell, resultsID string) error {
	prefix, _, _ := strings.Cut(s.address, " ")
	sameAddress, identified := s.address == c.Address(), s.resultsID != "" && resultsID != ""
	otherTopics := prefix != c.TopicPrefix || replica.Differ(s.resultsID, resultsID)
	sameTopics := !otherTopics && (sameAddress || identified)
	switch own := s.cell == c.Name; {
	case s.abandoned && sameTopics:
		return fmt.Errorf("its topics were those of the cell %s, which was replaced before it had stopped its moved apps; delete them, and start it afresh", s.cell)
	case s.abandoned:
	case own && otherTopics && !sameAddress:
		return fmt.Errorf("it has unfinished apps in other topics, with the prefix %s; put its topic_prefix and broker back, or evacuate it", s.address)
	case !own && sameTopics:
		return fmt.Errorf("its topics are those of the cell %s, and need that name until its apps there have ended or been stopped", s.cell)
	}
	return nil
}

// checkAddress refuses topics that are not the cell's own, or that are another cell's.
func (c *cell) checkAddress(ctx context.Context, resultsID string) error {
	for _, seen := range c.occupied {
		conflict := seen.conflict(c.Cell, resultsID)
		if conflict == nil {
			continue
		}
		if seen.abandoned {
			return conflict
		}
		// An evacuation may have settled it since. A cell that is replaced will never answer for its moved apps, so those do not count for it.
		var stands bool
		err := c.inspect(ctx, func(core *routing.Router) {
			stands = hasApps(core, seen.cell) || seen.cell != c.Name && slices.Contains(core.Occupied(), seen.cell)
		})
		if err != nil || stands {
			return conflict
		}
	}
	return nil
}
