// Package dag keeps a directed graph free of cycles while edges come in any order.
//
// It follows the algorithm for sparse graphs of Bender, Fineman, Gilbert and Tarjan. Each node has a level, which is
// never above its children's. An edge that leads to a higher level needs no search. Any other takes a short search
// among the ancestors on its own level, and may raise levels. So m edges cost at most about m times the root of m.
package dag

import "math/bits"

// Graph has nodes that hold an N, and edges that hold an E. The zero Graph is empty.
type Graph[N, E any] struct {
	edges int
	// searches counts them, so that a node's mark from an earlier one needs no clearing.
	searches int
	// steps counts the edges that they have followed.
	steps int
}

// Steps returns the cost of all searches so far.
func (g *Graph[N, E]) Steps() int { return g.steps }

// Node is part of a graph while it has edges.
type Node[N, E any] struct {
	Value N
	// children is the first of a list of edges.
	children *Edge[N, E]
	// peers has those of its parents that are on its own level. Both lists keep edges that have been cut.
	parents, peers []*Edge[N, E]
	level, mark    int
}

// Edge leads from a parent to a child.
type Edge[N, E any] struct {
	Value E
	// Parent is nil once the edge is cut.
	Parent, Child  *Node[N, E]
	previous, next *Edge[N, E]
}

// HasChildren reports whether any edge leads from the node.
func (n *Node[N, E]) HasChildren() bool { return n.children != nil }

// Children yields the edges from the node, newest first. The one that it has just yielded may be cut meanwhile.
func (n *Node[N, E]) Children(yield func(*Edge[N, E]) bool) {
	for e := n.children; e != nil; {
		next := e.next
		if !yield(e) {
			return
		}
		e = next
	}
}

// Link adds an edge between two nodes, unless it would close a cycle. It reports whether it did.
func (g *Graph[N, E]) Link(parent, child *Node[N, E], value E) bool {
	if !g.makeRoom(parent, child) {
		return false
	}
	g.Relink(parent, child, value)
	return true
}

// Relink adds an edge without a search. It is for copying a graph without cycles into one that has had no Link.
func (g *Graph[N, E]) Relink(parent, child *Node[N, E], value E) {
	e := &Edge[N, E]{Value: value, Parent: parent, Child: child, next: parent.children}
	if e.next != nil {
		e.next.previous = e
	}
	parent.children = e
	child.parents = append(child.parents, e)
	if parent.level == child.level {
		child.peers = append(child.peers, e)
	}
	g.edges++
}

// Cut removes an edge.
func (g *Graph[N, E]) Cut(e *Edge[N, E]) {
	if e.previous == nil {
		e.Parent.children = e.next
	} else {
		e.previous.next = e.next
	}
	if e.next != nil {
		e.next.previous = e.previous
	}
	e.Parent, e.previous, e.next = nil, nil, nil
	g.edges--
}

// CutParents removes every edge to a node, and passes each parent to left.
func (g *Graph[N, E]) CutParents(n *Node[N, E], left func(*Node[N, E])) {
	for _, e := range n.parents {
		if parent := e.Parent; parent != nil {
			g.Cut(e)
			left(parent)
		}
	}
	n.parents, n.peers = nil, nil
}

// makeRoom sees to it that a child's level is at least its parent's. It reports false if the child is an ancestor of the parent.
func (g *Graph[N, E]) makeRoom(parent, child *Node[N, E]) bool {
	if parent.level < child.level {
		return true
	}
	if !child.HasChildren() {
		child.raise(parent.level)
		return true
	}
	g.searches++
	complete := g.markPeersAbove(parent)
	switch {
	case child.mark == g.searches:
		return false
	case !complete:
		return g.raiseBelow(child, parent.level+1)
	case child.level < parent.level:
		return g.raiseBelow(child, parent.level)
	}
	return true
}

func (n *Node[N, E]) raise(level int) (raised bool) {
	if n.level >= level {
		return false
	}
	n.level, n.peers = level, n.peers[:0]
	return true
}

// markPeersAbove marks a node and its ancestors on its own level. It gives up after about the root of the number of edges.
func (g *Graph[N, E]) markPeersAbove(n *Node[N, E]) (complete bool) {
	budget := 1 << (bits.Len(uint(g.edges)) / 2)
	n.mark = g.searches
	for stack := []*Node[N, E]{n}; len(stack) > 0; {
		n, stack = stack[len(stack)-1], stack[:len(stack)-1]
		for _, e := range n.peers {
			if budget == 0 {
				return false
			}
			budget--
			g.steps++
			if e.Parent != nil && e.Parent.mark != g.searches {
				e.Parent.mark = g.searches
				stack = append(stack, e.Parent)
			}
		}
	}
	return true
}

// raiseBelow brings a node and its descendants up to a level, and reports false if one of them is marked.
// It goes on even then, so that the levels stay right.
func (g *Graph[N, E]) raiseBelow(n *Node[N, E], level int) (unmarked bool) {
	unmarked = true
	n.raise(level)
	for stack := []*Node[N, E]{n}; len(stack) > 0; {
		n, stack = stack[len(stack)-1], stack[:len(stack)-1]
		for e := n.children; e != nil; e = e.next {
			g.steps++
			child := e.Child
			unmarked = unmarked && child.mark != g.searches
			raised := child.raise(level)
			if raised {
				stack = append(stack, child)
			}
			if child.level == level {
				child.peers = append(child.peers, e)
			}
		}
	}
	return unmarked
}
