package store

import (
	"context"
	"fmt"
)

// toVersion2 gives apps their source, and rewrites no row. A file of version 1 may lack causes,
// which says why requests were cancelled for their parents.
const toVersion2 = `
CREATE TABLE IF NOT EXISTS causes (request_id INTEGER PRIMARY KEY, cause TEXT NOT NULL);
ALTER TABLE apps ADD COLUMN source TEXT NOT NULL DEFAULT '';
ALTER TABLE apps ADD COLUMN inherited_by TEXT NOT NULL DEFAULT '';
CREATE INDEX apps_source ON apps (source) WHERE source != '';
PRAGMA user_version = 2;`

// upgrade brings a file of version 1 to Version, wholly or not at all.
func (s *Store) upgrade(ctx context.Context) error {
	t := begin(ctx, s.writer)
	if t.err == nil {
		_, t.err = t.tx.ExecContext(ctx, toVersion2)
	}
	err := t.commit()
	if err != nil {
		return fmt.Errorf("cannot upgrade the file's schema to version %d: %w", Version, err)
	}
	return nil
}
