package store

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"example.com/allot/schemas"
)

// Paging chooses the order of a list, and a page of it.
type Paging struct {
	// Sort is a column, or empty for the list's own.
	Sort       string
	Descending bool
	// Limit is at least 1.
	Limit int
	// After is the Next of the page before.
	After string
}

// order is how to sort by one column.
type order struct {
	key string
	// index, if there is one, has the rows in this order.
	index string
}

// condition is part of a WHERE clause. Only its args come from users.
type condition struct {
	sql  string
	args []any
}

func where(sql string, args ...any) condition { return condition{sql, args} }

// list is a query that can be paged.
type list struct {
	table      string
	conditions []condition
	orders     map[string]order
	usualSort  string
	// access, if set, is how SQLite is to read the table, in place of the order's index.
	access string
}

// bookmark is the last row of a page. Going on from a row, and not from a count, repeats and skips nothing as rows are added.
type bookmark struct {
	Sort   string  `json:"s"`
	Text   *string `json:"t,omitzero"`
	Number int64   `json:"n,omitzero"`
	ID     int64   `json:"i"`
	// AsOf is that of the first page, so that running containers keep their order by time.
	AsOf schemas.Time `json:"a"`
}

func (b bookmark) key() any {
	if b.Text != nil {
		return *b.Text
	}
	return b.Number
}

// asOf stands for the bookmark's AsOf in an order's key.
const asOf = "$as_of"

func pageOf[T any](v *View, l list, p Paging, load func(id int64) T) (schemas.HistoryPage[T], error) {
	page := schemas.HistoryPage[T]{History: v.status}
	by, known := l.orders[cmp.Or(p.Sort, l.usualSort)]
	if !known {
		return page, badQuery("sort must be one of %q", slices.Sorted(maps.Keys(l.orders)))
	}
	direction, beyond := "ASC", ">"
	if p.Descending {
		direction, beyond = "DESC", "<"
	}
	last, err := readBookmark(p.After, bookmark{Sort: cmp.Or(p.Sort, l.usualSort) + beyond, AsOf: v.status.AsOf})
	if err != nil {
		return page, err
	}
	key := strings.ReplaceAll(by.key, asOf, fmt.Sprint(int64(last.AsOf)))
	access := cmp.Or(l.access, "INDEXED BY "+by.index)
	parts := []condition{where("1")}
	switch {
	case p.After == "":
	case l.access == "":
		// SQLite would seek by the key alone, and then pass every row that shares it.
		parts = []condition{where(key+" = ? AND id "+beyond+" ?", last.key(), last.ID), where(key+" "+beyond+" ?", last.key())}
	default:
		parts = []condition{where("("+key+", id) "+beyond+" (?, ?)", last.key(), last.ID)}
	}
	var found []bookmark
	for _, part := range parts {
		for _, c := range l.conditions {
			part = where(part.sql+" AND ("+c.sql+")", slices.Concat(part.args, c.args)...)
		}
		query := fmt.Sprintf("SELECT id, %s FROM %s %s WHERE %s ORDER BY 2 %s, 1 %[5]s LIMIT ?", key, l.table, access, part.sql, direction)
		found = append(found, v.bookmarks(last, query, append(part.args, p.Limit+1-len(found)))...)
	}
	if len(found) > p.Limit {
		found = found[:p.Limit]
		text, err := json.Marshal(found[p.Limit-1])
		v.fail(err)
		page.Next = base64.RawURLEncoding.EncodeToString(text)
	}
	for _, one := range found {
		page.Items = append(page.Items, load(one.ID))
	}
	return page, v.err
}

func readBookmark(after string, first bookmark) (bookmark, error) {
	if after == "" {
		return first, nil
	}
	var last bookmark
	text, err := base64.RawURLEncoding.DecodeString(after)
	if err != nil || json.Unmarshal(text, &last) != nil || last.Sort != first.Sort {
		return last, badQuery("after must be the next of a page with the same sort and order")
	}
	return last, nil
}

func (v *View) bookmarks(like bookmark, query string, args []any) (found []bookmark) {
	var key any
	v.each(query, args, []any{&like.ID, &key}, func() {
		like.Text = nil
		like.Number, _ = key.(int64)
		text, isText := key.(string)
		if isText {
			like.Text = &text
		}
		found = append(found, like)
	})
	return found
}
