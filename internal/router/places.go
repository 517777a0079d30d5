package router

import (
	"errors"
	"fmt"
	"maps"
	"sync"
)

// places tells two cells that are one, which the file cannot show if it gives one broker two addresses. Each would drop the other's events.
// It is safe for concurrent use.
type places struct {
	front place

	mu    sync.Mutex
	taken map[place]*cell
}

// place is a results topic, by its name and its identity on its broker.
type place struct{ name, id string }

func (p *places) take(name, id string, c *cell) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := place{name, id}
	switch holder := p.taken[at]; {
	case id == "":
		return nil
	case at == p.front:
		return errors.New("its topics are the router's own")
	case holder != nil && holder.Name != c.Name:
		return fmt.Errorf("its topics are those of the cell %s", holder.Name)
	}
	p.taken[at] = c
	return nil
}

func (p *places) leave(c *cell) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.taken, func(_ place, holder *cell) bool { return holder == c })
}
