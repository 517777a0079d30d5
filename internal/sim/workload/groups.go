package workload

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"example.com/allot/schemas"
)

// group is nodes that are alike, but for their names and perhaps their racks.
type group struct {
	node schemas.Heartbeat
	// rackSize, unless it is 0, is how many of them go in each rack.
	rackSize int
}

// appendGroups reads groups joined by +, each like 8:vcores=64,gpu=4,partition=gpu,rack_size=4,label.model=a100.
func appendGroups(nodes []*schemas.Heartbeat, spec string) (_ []*schemas.Heartbeat, err error) {
	for text := range strings.SplitSeq(spec, "+") {
		nodes, err = appendGroup(nodes, text)
		if err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

func appendGroup(nodes []*schemas.Heartbeat, text string) ([]*schemas.Heartbeat, error) {
	countText, pairs, found := strings.Cut(text, ":")
	count, err := strconv.Atoi(strings.TrimSpace(countText))
	if !found || err != nil || count < 1 {
		return nil, errors.New("a group starts with a count above 0 and a colon")
	}
	g, given := group{node: schemas.Heartbeat{Capacity: schemas.Resources{}}}, map[string]bool{}
	for pair := range strings.SplitSeq(pairs, ",") {
		name, value, _ := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		if given[name] {
			return nil, fmt.Errorf("%.40q is given twice", name)
		}
		given[name] = true
		if err := g.set(name, strings.TrimSpace(value)); err != nil {
			return nil, fmt.Errorf("%.40q %w", pair, err)
		}
	}
	if len(g.node.Capacity) == 0 {
		return nil, errors.New("a group needs a resource, such as vcores=8")
	}
	return g.appendTo(nodes, count)
}

func (g *group) set(name, value string) (err error) {
	label, isLabel := strings.CutPrefix(name, "label.")
	switch {
	case value == "":
		return errors.New("is not a name, = and a value")
	case isLabel:
		if g.node.Labels == nil {
			g.node.Labels = map[string]string{}
		}
		g.node.Labels[label] = value
	case name == "partition":
		g.node.Partition = value
	case name == "rack":
		g.node.Rack = value
	case name == "rack_size":
		g.rackSize, err = strconv.Atoi(value)
		if err != nil || g.rackSize < 1 {
			return errors.New("is not a number of nodes above 0")
		}
	default:
		g.node.Capacity[name], err = strconv.ParseInt(value, 10, 64)
		if err != nil {
			return errors.New("is not a resource, = and a whole number; a label is written like label.model=a100")
		}
	}
	return nil
}

// appendTo names a rack after its first node, so that two groups never share one by chance.
func (g *group) appendTo(nodes []*schemas.Heartbeat, count int) ([]*schemas.Heartbeat, error) {
	if count > maxNodes-len(nodes) {
		return nil, fmt.Errorf("a cluster has at most %d nodes", maxNodes)
	}
	for i := range count {
		node, number := g.node, len(nodes)+1
		node.Node = fmt.Sprintf("node-%04d", number)
		if g.rackSize > 0 {
			node.Rack = fmt.Sprintf("%s-%04d", cmp.Or(node.Rack, "rack"), number-i%g.rackSize)
		}
		nodes = append(nodes, &node)
	}
	return nodes, validate(nodes[len(nodes)-1])
}

func appendAlike(nodes []*schemas.Heartbeat, count int, capacity schemas.Resources) ([]*schemas.Heartbeat, error) {
	g := group{node: schemas.Heartbeat{Capacity: capacity}}
	return g.appendTo(nodes, count)
}
