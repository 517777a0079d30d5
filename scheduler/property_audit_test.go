package scheduler_test

import (
	"fmt"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// checked is a scheduler that is audited after every round, Apply and whole Restore.
type checked struct{ *scheduler.Scheduler }

func newChecked(shards int) checked { return checked{scheduler.New(shards)} }

// Round panics if the audit fails, which forEachRun reports and shrinks like any other failure.
func (s checked) Round(b scheduler.Batch) scheduler.Result {
	result := s.Scheduler.Round(b)
	if err := s.audit("Round"); err != nil {
		panic(err)
	}
	return result
}

func (s checked) Apply(at schemas.Time, effects []byte) (scheduler.Result, error) {
	result, err := s.Scheduler.Apply(at, effects)
	if err != nil {
		return result, err
	}
	return result, s.audit("Apply")
}

// applyAll applies a whole journal. It audits only after the rounds from some on, since an earlier scheduler has passed through the states before.
func (s checked) applyAll(journal []scheduler.Result, auditedFrom int) error {
	for i, stored := range journal {
		apply := s.Apply
		if i < auditedFrom {
			apply = s.Scheduler.Apply
		}
		if _, err := apply(stored.Time, stored.Effects); err != nil {
			return err
		}
	}
	return nil
}

func (s checked) Restore(part []byte) (last bool, err error) {
	last, err = s.Scheduler.Restore(part)
	if err != nil || !last {
		return last, err
	}
	return last, s.audit("Restore")
}

func (s checked) audit(after string) error {
	if err := s.Audit(); err != nil {
		return fmt.Errorf("after %s at %d: %w", after, s.Now(), err)
	}
	return nil
}
