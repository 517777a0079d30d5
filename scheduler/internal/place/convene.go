package place

import "cmp"

// convene gives a gang that is about to start a port on the node of its first member. The members on one node are side by side.
func (x *Placer) convene(c *choice) {
	var perNode []int
	for i, member := range c.slots {
		if i == 0 || member.node != c.slots[i-1].node {
			perNode = append(perNode, 0)
		}
		perNode[len(perNode)-1]++
	}
	l, leader := x.l, c.slots[0].node
	if len(perNode) > 1 || l.Shape(c.request).Within != "" {
		x.compared += leader.Partition.Nodes
	}
	l.Convene(c.request, l.Ports.Next(leader.Name, cmp.Or(leader.Address, leader.Name), l.Seq), perNode)
}
