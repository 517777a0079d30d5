package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/allot/internal/archive"
	"example.com/allot/internal/service"
)

// addHistoryFlags returns a function that checks the flags, and puts them in options.
func addHistoryFlags(cmd *cobra.Command, options *service.Options) (read func() error) {
	flags := cmd.Flags()
	keepSeconds, maxMebibytes := secondsFlag(archive.DefaultRetention/time.Second), mebibytesFlag(archive.DefaultMaxBytes>>20)
	flags.BoolVar(&options.NoHistory, "no-history", false, "keep no history, so that jobs, show and usage do not work")
	flags.StringVar(&options.History.File, "history-file", "", "SQLite `FILE` for history, on a local disk (default in --data, or else in ~/.local/state/allot-history)")
	flags.Var(&keepSeconds, "history-retention", "`TIME` for which history keeps a job after its end")
	flags.Var(&maxMebibytes, "history-max-data", "`SIZE` beyond which history deletes the jobs that ended first")
	flags.Lookup("history-retention").DefValue = fmt.Sprintf("%dd", archive.DefaultRetention/(24*time.Hour))
	flags.Lookup("history-max-data").DefValue = fmt.Sprintf("%dGi", archive.DefaultMaxBytes>>30)
	return func() error {
		for _, name := range []string{"history-file", "history-retention", "history-max-data"} {
			if flags.Changed(name) && options.NoHistory {
				return usagef("--%s has no effect beside --no-history", name)
			}
		}
		switch {
		case flags.Changed("history-file") && options.History.File == "":
			return usagef("--history-file is empty; to keep no history, give --no-history")
		case keepSeconds < 1 || keepSeconds > maxRetentionDays*24*60*60:
			return usagef("--history-retention must be from 1s to %dd", maxRetentionDays)
		case maxMebibytes < archive.MinMaxBytes>>20:
			return usagef("--history-max-data must be at least %dMi", archive.MinMaxBytes>>20)
		}
		options.History.Retention, options.History.MaxBytes = time.Duration(keepSeconds)*time.Second, int64(maxMebibytes)<<20
		return nil
	}
}
