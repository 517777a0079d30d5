package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"example.com/allot/internal/archive/pace"
	"example.com/allot/schemas"

	"github.com/go-json-experiment/json"
)

// transaction keeps its first error and does nothing after it, so callers check once, at the end.
type transaction struct {
	// Pace, unless it is nil, spreads the statements out.
	Pace *pace.Pace

	ctx        context.Context
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	err        error
}

func begin(ctx context.Context, db *sql.DB) *transaction {
	tx, err := db.BeginTx(ctx, nil)
	return &transaction{ctx: ctx, tx: tx, statements: map[string]*sql.Stmt{}, err: err}
}

func (t *transaction) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

func (t *transaction) prepared(query string) *sql.Stmt {
	t.Pace.Rest()
	if t.err == nil && t.statements[query] == nil {
		t.statements[query], t.err = t.tx.PrepareContext(t.ctx, query)
	}
	return t.statements[query]
}

func (t *transaction) exec(query string, args ...any) {
	statement := t.prepared(query)
	if t.err == nil {
		_, t.err = statement.ExecContext(t.ctx, args...)
	}
}

// each scans every row into the same places, and calls visit after each.
func (t *transaction) each(query string, args, into []any, visit func()) {
	statement := t.prepared(query)
	if t.err != nil {
		return
	}
	rows, err := statement.QueryContext(t.ctx, args...)
	if err != nil {
		t.fail(err)
		return
	}
	defer rows.Close()
	for t.err == nil && rows.Next() {
		t.err = rows.Scan(into...)
		if t.err == nil {
			visit()
		}
	}
	t.fail(rows.Err())
}

// one is for a query that has at most one row, and reports whether it had one.
func (t *transaction) one(query string, args []any, into ...any) (found bool) {
	t.each(query, args, into, func() { found = true })
	return found
}

// numbers returns a query's only column.
func (t *transaction) numbers(query string, args ...any) (all []int64) {
	var number int64
	t.each(query, args, []any{&number}, func() { all = append(all, number) })
	return all
}

// number returns a query's only value, or 0 if it has no row.
func (t *transaction) number(query string, args ...any) (number int64) {
	t.one(query, args, &number)
	return number
}

func (t *transaction) commit() error {
	if t.err != nil {
		t.rollback()
		return t.err
	}
	return t.tx.Commit()
}

func (t *transaction) rollback() {
	if t.tx != nil {
		_ = t.tx.Rollback() // It fails only if the transaction is already over.
	}
}

// decode reads a column of JSON.
func (t *transaction) decode(text string, into any) {
	err := json.Unmarshal([]byte(text), into)
	if err != nil {
		t.fail(errors.Join(ErrDamaged, err))
	}
}

// sizes has the columns of resources that have been decoded, of which few differ.
type sizes map[string]schemas.Resources

func (t *transaction) sizeOf(known sizes, text string) schemas.Resources {
	if known[text] == nil {
		var size schemas.Resources
		t.decode(text, &size)
		known[text] = size
	}
	return known[text]
}

// encode writes a map of names or amounts the same way each time.
func encode[V string | int64](entries map[string]V) string {
	text, err := json.Marshal(entries, json.Deterministic(true))
	if err != nil {
		panic(fmt.Sprintf("what was read as JSON cannot be written as JSON: %v", err))
	}
	return string(text)
}
