// Package ordered keeps items sorted, with a summary of every run of them, so that
// "the first item that can use this" takes logarithmic time however many cannot.
//
// Items are compared with each other, so this suits queues and apps, whose ranks fit in no key. The package btree has the rest.
package ordered

// Item is what a Tree sorts. No two items of one tree may tie.
type Item[T any] interface{ Before(T) bool }

// Summary describes one item, or several once joined.
type Summary[S any] interface {
	comparable
	Join(S) S
}

// Entry is an item's place in one Tree. Embedding it in the item saves an allocation.
type Entry[T Item[T], S Summary[S]] struct {
	// What a descent reads comes first, so that it shares a cache line.
	item                T
	left, right, parent *Entry[T, S]
	// height is the entry's heap key, and 0 while it is in no tree.
	height       uint32
	subtree, own S
}

// Linked reports whether e is in a tree.
func (e *Entry[T, S]) Linked() bool { return e.height != 0 }

// Tree is a treap: a search tree by item, and a heap by a scrambled counter, which
// keeps it balanced. No result depends on its shape. The zero Tree is empty.
type Tree[T Item[T], S Summary[S]] struct {
	// Most walks end at the first item, and most new items go last.
	root, first, last *Entry[T, S]
	inserts           uint32
}

// Empty reports whether the tree has no item.
func (t *Tree[T, S]) Empty() bool { return t.root == nil }

// Single reports whether the tree has exactly one item.
func (t *Tree[T, S]) Single() bool { return t.root != nil && t.first == t.last }

// Summary joins the summaries of all items. The tree must not be empty.
func (t *Tree[T, S]) Summary() S { return t.root.subtree }

// First returns the first item, or the zero T.
func (t *Tree[T, S]) First() (item T) {
	if t.first != nil {
		item = t.first.item
	}
	return item
}

// Put inserts item, or moves it after a change to its order or its summary.
// Only one item's order may have changed since the last Put.
func (t *Tree[T, S]) Put(e *Entry[T, S], item T, summary S) {
	if e.Linked() && e.inOrder() {
		if e.own != summary {
			e.own = summary
			e.summarizeUpward()
		}
		return
	}
	t.Remove(e)
	t.inserts++
	e.item, e.own, e.subtree, e.height = item, summary, summary, scramble(t.inserts)|1
	t.hang(e)
	if e.parent != nil && e.parent.subtree != summary {
		e.parent.summarizeUpward()
	}
	for e.parent != nil && e.height > e.parent.height {
		t.lift(e)
	}
}

// hang puts e in its place among the leaves.
func (t *Tree[T, S]) hang(e *Entry[T, S]) {
	switch {
	case t.root == nil:
		t.root, t.first, t.last = e, e, e
	case t.last.item.Before(e.item):
		e.parent, t.last.right, t.last = t.last, e, e
	default:
		link := &t.root
		for *link != nil {
			e.parent = *link
			if e.item.Before(e.parent.item) {
				link = &e.parent.left
			} else {
				link = &e.parent.right
			}
		}
		*link = e
		if t.first.left == e {
			t.first = e
		}
	}
}

// Remove takes e out, if it is in.
func (t *Tree[T, S]) Remove(e *Entry[T, S]) {
	if !e.Linked() {
		return
	}
	above := e.parent
	if e == t.first {
		t.first = above
		for below := e.right; below != nil; below = below.left {
			t.first = below
		}
	}
	if e == t.last {
		t.last = above
		for below := e.left; below != nil; below = below.right {
			t.last = below
		}
	}
	*t.linkTo(e) = merge(e.left, e.right, above)
	if above != nil && !above.coversAll() {
		above.summarizeUpward()
	}
	e.left, e.right, e.parent, e.height = nil, nil, nil, 0
}

// Walk visits items in order until visit returns false, and reports whether it reached
// the end. It skips every run of items whose summary admits refuses. The tree must not
// change meanwhile.
func (t *Tree[T, S]) Walk(admits func(*S) bool, visit func(T) bool) bool {
	e := t.first
	if e == nil {
		return true
	}
	if admits(&e.own) && !visit(e.item) {
		return false
	}
	if !admits(&t.root.subtree) {
		return true
	}
	for e.right.walk(admits, visit) {
		e = e.parent
		if e == nil {
			return true
		}
		if admits(&e.own) && !visit(e.item) {
			break
		}
	}
	return false
}

// All yields every item in order.
func (t *Tree[T, S]) All(yield func(T) bool) { t.Walk(func(*S) bool { return true }, yield) }

func (e *Entry[T, S]) walk(admits func(*S) bool, visit func(T) bool) bool {
	for ; e != nil && admits(&e.subtree); e = e.right {
		if e.left != nil && !e.left.walk(admits, visit) {
			return false
		}
		if admits(&e.own) && !visit(e.item) {
			return false
		}
	}
	return true
}

// inOrder reports whether e still sorts between its neighbours.
func (e *Entry[T, S]) inOrder() bool {
	var previous, next *Entry[T, S]
	for below := e.left; below != nil; below = below.right {
		previous = below
	}
	for below := e.right; below != nil; below = below.left {
		next = below
	}
	for at := e; at.parent != nil && (previous == nil || next == nil); at = at.parent {
		if at.parent.right == at && previous == nil {
			previous = at.parent
		} else if at.parent.left == at && next == nil {
			next = at.parent
		}
	}
	return (next == nil || e.item.Before(next.item)) && (previous == nil || previous.item.Before(e.item))
}

// lift rotates e above its parent.
func (t *Tree[T, S]) lift(e *Entry[T, S]) {
	parent := e.parent
	*t.linkTo(parent) = e
	e.parent, parent.parent = parent.parent, e
	var moved *Entry[T, S]
	if parent.left == e {
		moved, parent.left, e.right = e.right, e.right, parent
	} else {
		moved, parent.right, e.left = e.left, e.left, parent
	}
	if moved != nil {
		moved.parent = parent
	}
	e.subtree = parent.subtree
	if !parent.coversAll() {
		parent.summarize()
	}
}

// coversAll reports that losing items below e cannot change its summary. Items are often
// alike, and then this spares reading the children, which are seldom in the cache.
func (e *Entry[T, S]) coversAll() bool { return e.own == e.subtree }

// merge makes one subtree of two, of which left sorts wholly first.
func merge[T Item[T], S Summary[S]](left, right, parent *Entry[T, S]) *Entry[T, S] {
	top := left
	switch {
	case left == nil && right == nil:
		return nil
	case left == nil:
		top = right
	case right == nil:
	case left.height > right.height:
		left.right = merge(left.right, right, left)
		left.summarize()
	default:
		top = right
		right.left = merge(left, right.left, right)
		right.summarize()
	}
	top.parent = parent
	return top
}

func (t *Tree[T, S]) linkTo(e *Entry[T, S]) **Entry[T, S] {
	switch {
	case e.parent == nil:
		return &t.root
	case e.parent.left == e:
		return &e.parent.left
	}
	return &e.parent.right
}

func (e *Entry[T, S]) summarize() (changed bool) {
	joined := e.own
	if e.left != nil {
		joined = joined.Join(e.left.subtree)
	}
	if e.right != nil {
		joined = joined.Join(e.right.subtree)
	}
	changed, e.subtree = joined != e.subtree, joined
	return changed
}

func (e *Entry[T, S]) summarizeUpward() {
	for e != nil && e.summarize() {
		e = e.parent
	}
}

// scramble spreads consecutive numbers evenly over all 32 bits.
func scramble(n uint32) uint32 {
	x := uint64(n) * 0x9e3779b97f4a7c15
	x = (x ^ x>>29) * 0xbf58476d1ce4e5b9
	return uint32(x >> 32)
}
