// Package store keeps history in a SQLite file: it folds decisions into rows, prunes them, and answers questions.
package store

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"example.com/allot/schemas"
)

const (
	// Version is the file's user_version.
	Version = 3
	// applicationID spells "alot".
	applicationID = 0x616c6f74
	// Queries take turns on few connections, so that they leave the cores to the scheduler.
	readers = 2
)

//go:embed schema.sql
var schema string

var (
	// ErrBadQuery is a question that cannot be answered as it is put.
	ErrBadQuery = errors.New("bad query")
	// ErrNotFound is a name or an id that the file lacks.
	ErrNotFound = errors.New("not found")
	// ErrDamaged is damage that SQLite itself does not see.
	ErrDamaged = errors.New("the file is damaged")
)

type mistake struct {
	kind error
	text string
}

func (m mistake) Error() string { return m.text }
func (m mistake) Unwrap() error { return m.kind }

func badQuery(format string, args ...any) error {
	return mistake{ErrBadQuery, fmt.Sprintf(format, args...)}
}

// Damaged reports whether an error says that the file can no longer be trusted.
func Damaged(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return errors.Is(err, ErrDamaged)
	}
	primary := failure.Code() & 0xff
	return primary == sqlite3.SQLITE_CORRUPT || primary == sqlite3.SQLITE_NOTADB
}

// Store is one file. One goroutine may write while any number read.
type Store struct {
	writer, reader *sql.DB
}

// Open creates the file if it is missing. It leaves alone a database that is not its own, or is of a later version.
func Open(ctx context.Context, path string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite would let every user read a new file.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	file.Close()
	// A commit that a power cut undoes takes its place in the topics with it, so commits need no sync.
	writer, err := connect(path, 1, "synchronous(normal)", "cache_size(-32768)", "journal_size_limit(4194304)")
	if err != nil {
		return nil, err
	}
	reader, err := connect(path, readers, "query_only(1)", "cache_size(-16384)")
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	s := &Store{writer, reader}
	err = s.prepare(ctx)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func connect(path string, connections int, pragmas ...string) (*sql.DB, error) {
	// A container may have no folder for temporary files.
	settings := url.Values{"_pragma": append(pragmas, "busy_timeout(5000)", "temp_store(memory)")}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}).String())
	if err == nil {
		db.SetMaxOpenConns(connections)
	}
	return db, err
}

func (s *Store) prepare(ctx context.Context) error {
	var id, version, tables int
	const header = `SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version`
	err := s.writer.QueryRowContext(ctx, header).Scan(&id, &version, &tables)
	switch {
	case err != nil:
		return err
	case tables == 0:
		const create = `PRAGMA auto_vacuum = incremental; PRAGMA journal_mode = wal; BEGIN; %s PRAGMA application_id = %d; COMMIT`
		_, err = s.writer.ExecContext(ctx, fmt.Sprintf(create, schema+toVersion2+toVersion3, applicationID))
		return err
	case id != applicationID:
		return errors.New("the file is a database of another program")
	case version < 1 || version > Version:
		return fmt.Errorf("the file's schema has version %d, and this allot knows version %d", version, Version)
	}
	// A copy made with VACUUM INTO has lost this mode.
	_, err = s.writer.ExecContext(ctx, `PRAGMA journal_mode = wal`)
	if err != nil || version == Version {
		return err
	}
	return s.upgrade(ctx, version)
}

// Close waits for queries that have begun.
func (s *Store) Close() error { return errors.Join(s.reader.Close(), s.writer.Close()) }

// Progress is what the file says of itself.
type Progress struct {
	// Place is what the last Commit was given.
	Place []byte
	// What ended before PrunedBefore was deleted. What ended before MissingBefore may never have been read.
	PrunedBefore, MissingBefore schemas.Time
	lastID                      int64
}

// Progress is for the goroutine that writes.
func (s *Store) Progress(ctx context.Context) (Progress, error) {
	t := begin(ctx, s.writer)
	defer t.rollback()
	progress := t.progress()
	return progress, t.err
}

func (t *transaction) progress() (p Progress) {
	found := t.one(`SELECT place, last_id, pruned_before, missing_before FROM progress`, nil, &p.Place, &p.lastID, &p.PrunedBefore, &p.MissingBefore)
	if !found {
		t.fail(ErrDamaged)
	}
	return p
}
