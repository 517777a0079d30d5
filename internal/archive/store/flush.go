package store

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Rows are written with OR FAIL, since SQLite would otherwise copy each page that it touches, to be able to undo
// that one statement. An error drops the whole batch anyway.

// flush writes the changed rows, so that a query sees them.
func (b *Batch) flush() {
	var added []*app
	for _, id := range slices.Sorted(maps.Keys(b.changed)) {
		r := b.changed[id]
		values := valuesOf(r)
		before := b.stored[id]
		b.stored[id] = values
		if before != nil {
			b.update(r.table(), before, values)
			continue
		}
		b.exec("INSERT OR FAIL INTO "+r.table()+" VALUES (?"+strings.Repeat(",?", len(values)-1)+")", values...)
		if a, isApp := r.(*app); isApp {
			added = append(added, a)
		}
	}
	for _, a := range added {
		b.exec(`INSERT INTO app_names (rowid, folded) VALUES (?, ?)`, a.ID, a.folded)
	}
	b.storedID = b.lastID
	clear(b.changed)
}

// fetch finds a row that the batch may change.
func (b *Batch) fetch(into row, rest string, args ...any) bool {
	found := b.find(into, rest, args...)
	if found {
		b.stored[into.key()] = valuesOf(into)
	}
	return found
}

// update names only the columns that differ, since SQLite writes the indexes of every column that is named.
func (b *Batch) update(table string, before, after []any) {
	var names []string
	var args []any
	for i, name := range b.columnsOf(table) {
		if after[i] != before[i] {
			names, args = append(names, name), append(args, after[i])
		}
	}
	if len(names) > 0 {
		b.exec("UPDATE OR FAIL "+table+" SET "+strings.Join(names, " = ?, ")+" = ? WHERE id = ?", append(args, after[0])...)
	}
}

func (b *Batch) columnsOf(table string) []string {
	if b.columns[table] == nil {
		var name string
		b.each(`SELECT name FROM pragma_table_info(?) ORDER BY cid`, []any{table}, []any{&name}, func() { b.columns[table] = append(b.columns[table], name) })
	}
	return b.columns[table]
}

// valuesOf copies a row's fields, in the types that the driver takes as they are.
func valuesOf(r row) []any {
	values := r.fields()
	for i, field := range values {
		value := reflect.Indirect(reflect.ValueOf(field).Elem())
		switch value.Kind() {
		case reflect.String:
			values[i] = value.String()
		case reflect.Bool:
			values[i] = value.Bool()
		case reflect.Invalid:
			values[i] = nil
		default:
			values[i] = value.Int()
		}
	}
	return values
}
