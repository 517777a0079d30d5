package store

import (
	"context"

	"example.com/allot/schemas"
)

// View is the file as it was at one moment.
type View struct {
	*transaction
	status       schemas.HistoryStatus
	prunedBefore schemas.Time
}

// Read lends look a View whose answers carry status.
func (s *Store) Read(ctx context.Context, status schemas.HistoryStatus, look func(*View) error) error {
	t := begin(ctx, s.reader)
	defer t.rollback()
	progress := t.progress()
	if t.err != nil {
		return t.err
	}
	status.CompleteFrom = max(progress.PrunedBefore, progress.MissingBefore)
	return look(&View{t, status, progress.PrunedBefore})
}

// Status is what every answer of the View carries.
func (v *View) Status() schemas.HistoryStatus { return v.status }

// notFound lets a failure to read come first, since that finds nothing too.
func (v *View) notFound(text string) error {
	v.fail(mistake{ErrNotFound, text})
	return v.err
}
