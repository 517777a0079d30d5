package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/schemas"
)

// Sort has the fields of the scheduler's own.
type Sort struct {
	Column     string
	Descending bool
}

// key is what a thing is sorted by: a text or an amount.
type key struct {
	text   string
	amount resource.Ratio
}

func byText(text string) key { return key{text, resource.Ratio{Of: 1}} }
func byCount[N ~int | ~int32 | ~int64](count N) key {
	return key{"", resource.Ratio{Part: max(int64(count), 0), Of: 1}}
}

// byShare is the largest part that some amounts are of a whole, in any resource.
func byShare(amounts, whole resource.Vector) key {
	_, share := amounts.Dominant(whole)
	return key{"", share}
}

// columns has, by name, the keys that a list can be sorted by.
type columns[T any] map[string]func(*T) key

// sortedPage cuts a page from the whole list in order. Things that tie keep the order of their ids.
func sortedPage[I rows.ID, T, R any](all *rows.Registry[I, T], f Filter, by Sort, known columns[T], matches func(*T) bool, describe func(*T) R) (schemas.Page[R], error) {
	if by == (Sort{}) {
		return page(all, f, matches, describe), nil
	}
	keyOf := known[by.Column]
	if keyOf == nil {
		return schemas.Page[R]{}, fmt.Errorf("sort must be one of %q, after a - for the largest first", slices.Sorted(maps.Keys(known)))
	}

	// One more than the page needs tells whether another follows.
	end := f.From + f.Limit
	best := firstFew[T]{wanted: end + 1, descending: by.Descending}
	for item := range all.All {
		if matches(item) {
			best.offer(item, keyOf(item))
		}
	}
	best.trim()

	p := schemas.Page[R]{Items: []R{}}
	if len(best.kept) > end {
		p.Next = end
	}
	for _, e := range best.kept[min(f.From, len(best.kept)):min(end, len(best.kept))] {
		p.Items = append(p.Items, describe(e.item))
	}
	return p, nil
}

// firstFew keeps the first things of a list in order, without sorting the rest, since rounds wait meanwhile.
type firstFew[T any] struct {
	wanted, offered int
	descending      bool
	// full is set once the first entries of kept are as many as are wanted, and in order.
	full bool
	kept []entry[T]
}

type entry[T any] struct {
	key
	arrival int
	item    *T
}

func (x *firstFew[T]) compare(a, b entry[T]) int {
	order := cmp.Or(a.amount.Compare(b.amount), compareNames(a.text, b.text))
	if x.descending {
		order = -order
	}
	return cmp.Or(order, a.arrival-b.arrival)
}

func (x *firstFew[T]) offer(item *T, k key) {
	x.offered++
	e := entry[T]{k, x.offered, item}
	if x.full && x.compare(e, x.kept[x.wanted-1]) > 0 {
		return
	}
	x.kept = append(x.kept, e)
	if len(x.kept)/2 >= x.wanted {
		x.trim()
	}
}

func (x *firstFew[T]) trim() {
	slices.SortFunc(x.kept, x.compare)
	x.full = len(x.kept) >= x.wanted
	x.kept = x.kept[:min(len(x.kept), x.wanted)]
}

// compareNames orders names as people do: whatever the case of A to Z, and with n9 before n10.
func compareNames(a, b string) int {
	for a != "" && b != "" {
		if !isDigit(a[0]) || !isDigit(b[0]) {
			if lower(a[0]) != lower(b[0]) {
				return cmp.Compare(lower(a[0]), lower(b[0]))
			}
			a, b = a[1:], b[1:]
			continue
		}
		var left, right string
		left, a = cutNumber(a)
		right, b = cutNumber(b)
		if left != right {
			return cmp.Or(len(left)-len(right), strings.Compare(left, right))
		}
	}
	return len(a) - len(b)
}

// cutNumber returns the digits that start a text, without leading zeros, and the rest.
func cutNumber(text string) (digits, rest string) {
	end := 0
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	return strings.TrimLeft(text[:end], "0"), text[end:]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c - 'A' + 'a'
	}
	return c
}
