// Package btree keeps ids sorted by a key of whole numbers, with a summary of every run of them.
// So "the first that can use this" takes logarithmic time, however many cannot.
//
// Entries lie side by side in pages and hold no pointer, which suits the things that grow with the
// load. The package ordered does the same for the few whose order takes more than a key.
package btree

import "slices"

// Key sorts by Major, and then by Minor. No two entries of one tree have the same key.
type Key struct{ Major, Minor int64 }

// Before reports whether k sorts before other.
func (k Key) Before(other Key) bool {
	return k.Major < other.Major || k.Major == other.Major && k.Minor < other.Minor
}

// Summary describes one entry, or several once joined.
type Summary[S any] interface {
	comparable
	Join(S) S
}

// Plain is the Summary of a tree that needs none.
type Plain struct{}

// Join returns the one value of Plain.
func (Plain) Join(Plain) Plain { return Plain{} }

// Entry is one id in a tree.
type Entry[S Summary[S]] struct {
	Key     Key
	Summary S
	ID      int32
}

// pageEntries is the most that a page holds. A page is read in one sweep, so it should span only a few cache lines.
const pageEntries = 24

// page is a leaf if it has no children. Otherwise it has an entry for each child: the summary of
// all below it, and a key that is not after any of them and, but for the first, after all that come before.
type page[S Summary[S]] struct {
	entries  []Entry[S]
	children []page[S]
}

// Tree is a B+ tree. The zero Tree is empty.
type Tree[S Summary[S]] struct {
	root    page[S]
	summary S
}

// Empty reports whether the tree has no entry.
func (t *Tree[S]) Empty() bool { return len(t.root.entries) == 0 }

// Summary joins the summaries of all entries. The tree must not be empty.
func (t *Tree[S]) Summary() *S { return &t.summary }

// First returns the first entry. The tree must not be empty.
func (t *Tree[S]) First() *Entry[S] {
	p := &t.root
	for p.children != nil {
		p = &p.children[0]
	}
	return &p.entries[0]
}

// find returns the position of the last entry whose key is not after key, or -1.
func (p *page[S]) find(key Key) int {
	// Most keys go last, and most entries that leave are first.
	last := len(p.entries) - 1
	if last < 0 || !key.Before(p.entries[last].Key) {
		return last
	}
	at := 0
	for !key.Before(p.entries[at].Key) {
		at++
	}
	return at - 1
}

// Put adds an entry whose key the tree lacks.
func (t *Tree[S]) Put(e Entry[S]) {
	if t.Empty() {
		t.summary = e.Summary
	} else if t.summary != e.Summary {
		t.summary = t.summary.Join(e.Summary)
	}
	if right, split := t.root.put(&e); split {
		left := t.root
		t.root = page[S]{entries: []Entry[S]{left.asChild(), right.asChild()}, children: []page[S]{left, right}}
	}
}

// put adds e below p. If p was full, it returns a new page that follows it.
func (p *page[S]) put(e *Entry[S]) (right page[S], split bool) {
	at := p.find(e.Key)
	if p.children == nil {
		return p.insert(at+1, e, nil)
	}
	if at < 0 {
		at = 0
		p.entries[0].Key = e.Key
	}
	child, above := &p.children[at], &p.entries[at]
	next, childSplit := child.put(e)
	if !childSplit {
		if above.Summary != e.Summary {
			above.Summary = above.Summary.Join(e.Summary)
		}
		return right, false
	}
	above.Summary = child.summarize(nil)
	nextEntry := next.asChild()
	return p.insert(at+1, &nextEntry, &next)
}

// insert puts an entry, with its child unless p is a leaf, at a position. If p was full, it returns a new page that follows it.
func (p *page[S]) insert(at int, e *Entry[S], child *page[S]) (right page[S], split bool) {
	if len(p.entries) < pageEntries {
		p.makeRoom(1)
		p.entries = append(p.entries, *e)
		if at < len(p.entries)-1 {
			copy(p.entries[at+1:], p.entries[at:])
			p.entries[at] = *e
		}
		if child != nil {
			p.children = slices.Insert(p.children, at, *child)
		}
		return right, false
	}
	// Keys that only rise leave full pages behind them.
	keep := pageEntries / 2
	if at == pageEntries {
		keep = pageEntries
	}
	// A tree that has filled one page is likely to fill the next, so that does not grow in steps.
	right.entries = append(make([]Entry[S], 0, pageEntries), p.entries[keep:]...)
	p.entries = p.entries[:keep]
	if child != nil {
		right.children = append(make([]page[S], 0, pageEntries), p.children[keep:]...)
		p.children = slices.Delete(p.children, keep, pageEntries)
	}
	if at < keep {
		p.insert(at, e, child)
	} else {
		right.insert(at-keep, e, child)
	}
	return right, true
}

// makeRoom lets a page take some more entries. It grows in small steps, since there may be very many that are far from full.
func (p *page[S]) makeRoom(more int) {
	const step = pageEntries / 4
	if need := len(p.entries) + more; need > cap(p.entries) {
		p.entries = append(make([]Entry[S], 0, min(2*need-1, (need+step-1)/step*step)), p.entries...)
	}
}

func (p *page[S]) asChild() Entry[S] {
	return Entry[S]{Key: p.entries[0].Key, Summary: p.summarize(nil)}
}

// summarize joins the page's summaries. If the result is known to be at most a bound, it stops once it has reached that.
func (p *page[S]) summarize(bound *S) S {
	joined := p.entries[0].Summary
	for i := 1; i < len(p.entries) && (bound == nil || joined != *bound); i++ {
		joined = joined.Join(p.entries[i].Summary)
	}
	return joined
}

// Remove takes out the entry with a key, which must be in the tree.
func (t *Tree[S]) Remove(key Key) {
	if t.root.remove(key) && !t.Empty() {
		t.summary = t.root.summarize(&t.summary)
	}
	for len(t.root.children) == 1 {
		t.root = t.root.children[0]
	}
}

// remove reports whether the page's summary may have changed.
func (p *page[S]) remove(key Key) (changed bool) {
	at := p.find(key)
	if p.children == nil {
		if at < 0 || p.entries[at].Key != key {
			panic("btree: the key to remove is not in the tree")
		}
		p.entries = append(p.entries[:at], p.entries[at+1:]...)
		return true
	}
	child, above := &p.children[at], &p.entries[at]
	changed = child.remove(key)
	if len(child.entries) == 0 {
		p.dropChild(at)
		return true
	}
	if changed {
		summary := child.summarize(&above.Summary)
		changed, above.Summary = summary != above.Summary, summary
	}
	if at > 0 {
		p.mergeIfSparse(at)
	}
	return changed
}

func (p *page[S]) dropChild(at int) {
	p.entries = slices.Delete(p.entries, at, at+1)
	p.children = slices.Delete(p.children, at, at+1)
}

// mergeIfSparse moves a child's entries into the one before it, if both together fill no more than half a page.
func (p *page[S]) mergeIfSparse(at int) {
	left, right := &p.children[at-1], &p.children[at]
	if len(left.entries)+len(right.entries) > pageEntries/2 {
		return
	}
	left.makeRoom(len(right.entries))
	left.entries = append(left.entries, right.entries...)
	left.children = append(left.children, right.children...)
	p.entries[at-1].Summary = p.entries[at-1].Summary.Join(p.entries[at].Summary)
	p.dropChild(at)
}

// Replace gives the entry with a key, which must be in the tree, another summary.
func (t *Tree[S]) Replace(key Key, summary S) {
	if t.root.replace(key, &summary) {
		t.summary = t.root.summarize(nil)
	}
}

// replace reports whether the page's summary may have changed.
func (p *page[S]) replace(key Key, summary *S) (changed bool) {
	at := p.find(key)
	next := *summary
	if p.children != nil {
		if !p.children[at].replace(key, summary) {
			return false
		}
		next = p.children[at].summarize(nil)
	}
	changed = p.entries[at].Summary != next
	p.entries[at].Summary = next
	return changed
}

// Walk visits entries in order until visit returns false, and reports whether it reached the
// end. It skips every run of entries whose summary admits refuses. The tree must not change meanwhile.
func (t *Tree[S]) Walk(admits func(*S) bool, visit func(*Entry[S]) bool) bool {
	return t.Empty() || !admits(&t.summary) || t.root.walk(admits, visit)
}

func (p *page[S]) walk(admits func(*S) bool, visit func(*Entry[S]) bool) bool {
	for i := range p.entries {
		switch e := &p.entries[i]; {
		case !admits(&e.Summary):
		case p.children == nil:
			if !visit(e) {
				return false
			}
		case !p.children[i].walk(admits, visit):
			return false
		}
	}
	return true
}

// WalkBackward is Walk from the last entry to the first.
func (t *Tree[S]) WalkBackward(admits func(*S) bool, visit func(*Entry[S]) bool) bool {
	return t.root.walkBackward(admits, visit)
}

func (p *page[S]) walkBackward(admits func(*S) bool, visit func(*Entry[S]) bool) bool {
	for i := len(p.entries) - 1; i >= 0; i-- {
		switch e := &p.entries[i]; {
		case !admits(&e.Summary):
		case p.children == nil:
			if !visit(e) {
				return false
			}
		case !p.children[i].walkBackward(admits, visit):
			return false
		}
	}
	return true
}

// All yields every entry in order.
func (t *Tree[S]) All(yield func(*Entry[S]) bool) { t.root.walk(func(*S) bool { return true }, yield) }
