package engine

import (
	"context"
	"fmt"
	"slices"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// ConfigFile is applied unless Hash is that of the last file applied.
type ConfigFile struct {
	Path   string
	Hash   string
	Config *schemas.Config
}

// A standby hands its file to the leader at once, as a config event with this key: a
// hash, and the round at which the file was noticed. So none is left for a takeover to apply.
const fileKey = "file %q %d"

// waitingFile is this process's file, from the start or a change until the journal has dealt with it.
type waitingFile struct {
	*ConfigFile // nil if none waits
	// asOf is the round at which the file was noticed, and is valid once dated is set.
	asOf  uint64
	dated bool
	// sent says that a standby has tried to hand it over. If that worked, the admin topic then ended at sentTo.
	sent   bool
	sentTo int64
	// undoes says that an earlier file may be on its way, so this one counts even if it is in force.
	undoes bool
}

func (w *waitingFile) change(file ConfigFile) {
	*w = waitingFile{ConfigFile: &file, undoes: w.ConfigFile != nil}
}

// waits reports whether the file is still to be applied, and forgets it if not.
func (w *waitingFile) waits(l *replica.Progress) bool {
	if w.ConfigFile == nil {
		return false
	}
	if !w.dated || w.asOf > l.LastRound { // a fenced leader's last rounds never happened
		w.asOf, w.dated = l.LastRound, true
	}
	inForce := w.Hash == l.ConfigFile && !w.undoes
	read := w.sentTo > 0 && l.Offset(schemas.TopicAdmin, 0) >= w.sentTo
	if inForce || read || l.FileAsOf > w.asOf {
		*w = waitingFile{}
	}
	return w.ConfigFile != nil
}

// forwardFile makes one attempt to hand a standby's file to the leader.
func (e *Engine) forwardFile(ctx context.Context, past *history) {
	past.Following.Lock()
	waits, neverLed := e.file.waits(&past.Progress), past.LastRound == 0
	past.Following.Unlock()
	if !waits || neverLed || e.file.sent {
		return
	}
	o, file := e.options, &e.file
	value, err := schemas.AppendEvent(nil, &schemas.Configure{Config: file.Config})
	final, offset := err != nil, int64(0)
	if err == nil {
		record := broker.Record{Key: fmt.Appendf(nil, fileKey, file.Hash, file.asOf), Value: value}
		offset, err = o.Link.Log.Append(ctx, broker.Partition{Topic: o.Link.Name(schemas.TopicAdmin)}, []broker.Record{record})
	}
	switch {
	case err == nil:
		file.sent, file.sentTo = true, offset+1
		o.Logger.Info("handed the configuration file to the leader", "path", file.Path)
	case final || broker.Permanent(err):
		file.sent = true
		o.Logger.Error("cannot hand the configuration file to the leader, so it waits until this process leads", "path", file.Path, "error", err)
	}
}

// forwardedFile reads the key of a record that a standby may have sent.
func forwardedFile(record *consumers.Record) (hash string, asOf uint64, ok bool) {
	if _, configures := record.Event.(*schemas.Configure); !configures || record.Err != nil {
		return "", 0, false
	}
	// Scanning into the results would put them on the heap for every record.
	var key struct {
		hash string
		asOf uint64
	}
	_, err := fmt.Sscanf(string(record.Key), fileKey, &key.hash, &key.asOf)
	return key.hash, key.asOf, err == nil
}

// withoutStaleFiles drops the files from standbys that are in force, or older than the one that is.
func (l *loop) withoutStaleFiles(records []consumers.Record) []consumers.Record {
	last, lastAsOf := l.ConfigFile, l.FileAsOf
	return slices.DeleteFunc(records, func(record consumers.Record) bool {
		hash, asOf, ok := forwardedFile(&record)
		if !ok {
			return false
		}
		if hash == last || asOf < lastAsOf {
			return true
		}
		last, lastAsOf = hash, min(asOf, l.LastRound)
		return false
	})
}

// noteFiles records in round the last file among its records.
func (l *loop) noteFiles(round *journal.Round, records []consumers.Record) {
	for i := range records {
		if hash, asOf, ok := forwardedFile(&records[i]); ok {
			round.ConfigFile, round.FileAsOf = hash, min(asOf, l.LastRound)
		}
	}
}

// applyFile runs a round with nothing but the file, if one waits. It goes on
// waiting until a later look at the journal, since this round may never be committed.
func (l *loop) applyFile(ctx context.Context) error {
	waits := l.file.waits(&l.Progress)
	if !waits {
		return nil
	}
	file := *l.file.ConfigFile
	round := journal.Round{ConfigFile: file.Hash, FileAsOf: l.LastRound + 1}
	var inputs []scheduler.Input
	if file.Hash != l.ConfigFile {
		inputs = append(inputs, scheduler.Input{Event: &schemas.Configure{Config: file.Config}})
		l.options.Logger.Info("applying the configuration file", "path", file.Path)
	}
	result, err := l.decide(inputs, l.hearing.until)
	if err != nil {
		l.options.Logger.Error("the configuration stays as it was", "path", file.Path, "error", err)
		l.file = waitingFile{}
		return err
	}
	if len(result.Refusals) > 0 {
		l.options.Logger.Error("the configuration stays as it was", "path", file.Path, "error", result.Refusals[0].Message)
		l.file, round = waitingFile{}, journal.Round{}
	}
	return l.finish(ctx, result, round)
}
