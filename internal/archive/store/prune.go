package store

import (
	"context"
	"fmt"

	"example.com/allot/schemas"
)

// pruneRows bounds one transaction's deletions, and so the log that SQLite keeps of it.
const pruneRows = 1000

// Prune deletes some of what ended before a time, or of what ended first if the file is near maxBytes.
// It reports whether there may be more to delete. Work that has not ended stays.
func (s *Store) Prune(ctx context.Context, before schemas.Time, maxBytes int64) (more bool, _ error) {
	t := begin(context.WithoutCancel(ctx), s.writer)
	page, pages, free := t.number(`PRAGMA page_size`), t.number(`PRAGMA page_count`), t.number(`PRAGMA freelist_count`)
	if (pages-free)*page > maxBytes/10*9 {
		before = schemas.MaxTime
	}
	var through int64
	for _, table := range []string{"containers", "requests", "apps"} {
		query := `SELECT count(*), coalesce(max(ended), 0) FROM (SELECT ended FROM ` + table + ` WHERE ended > 0 AND ended < ? ORDER BY ended LIMIT ?)`
		var rows, latest int64
		t.one(query, []any{before, pruneRows}, &rows, &latest)
		through = max(through, latest)
		if rows == pruneRows {
			before = schemas.Time(latest + 1)
		}
	}
	if through > 0 {
		t.deleteBefore(min(before, schemas.Time(through+1)))
	}
	shrinks := pages*page > maxBytes && free > 0
	if shrinks {
		t.exec(fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, pruneRows))
		shrinks = t.number(`PRAGMA page_count`) < pages
	}
	return through > 0 || shrinks, t.commit()
}

func (t *transaction) deleteBefore(before schemas.Time) {
	for _, statement := range []string{
		`INSERT INTO app_names (app_names, rowid, folded) SELECT 'delete', id, folded FROM apps WHERE ended > 0 AND ended < ? ORDER BY +id`,
		`DELETE FROM containers WHERE ended > 0 AND ended < ?`,
		`DELETE FROM causes WHERE request_id IN (SELECT id FROM requests WHERE ended > 0 AND ended < ?)`,
		`DELETE FROM requests WHERE ended > 0 AND ended < ?`,
		`DELETE FROM apps WHERE ended > 0 AND ended < ?`,
		`DELETE FROM nodes WHERE state = 'lost' AND changed < ?`,
		fmt.Sprintf(`DELETE FROM rollups WHERE tagged IN (0, 1) AND span IN (%d, %d) AND start < ?`, schemas.Hour, schemas.Day),
		`UPDATE progress SET pruned_before = max(pruned_before, ?)`,
	} {
		t.exec(statement, before)
	}
}
