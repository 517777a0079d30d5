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
`

// toVersion3 lets a source list the apps that it has inherited. Their use also moves to its accounts.
const toVersion3 = `
CREATE INDEX apps_inherited_by ON apps (inherited_by) WHERE inherited_by != '';
PRAGMA user_version = 3;`

// upgrade brings a file of an earlier version to Version, wholly or not at all.
func (s *Store) upgrade(ctx context.Context, from int) error {
	b := s.Begin(ctx)
	defer b.Close()
	if from < 2 {
		b.exec(toVersion2)
	}
	b.exec(toVersion3)
	for _, id := range b.numbers(`SELECT id FROM apps WHERE inherited_by != ''`) {
		var a app
		b.fetch(&a, "id = ?", id)
		heir := a.heir
		a.heir = ""
		b.bequeath(&a, heir)
	}
	err := b.Commit(b.Place)
	if err != nil {
		return fmt.Errorf("cannot upgrade the file's schema to version %d: %w", Version, err)
	}
	return nil
}
