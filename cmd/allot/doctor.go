package main

import (
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/cli/doctor"
	"example.com/allot/internal/config"
)

const roleNames = "serve, submitter, worker, operator or analytics"

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a login's rights and the topics' settings, without writing",
		Long: `Check that the broker gives this login all that allot needs: each right, and each topic's
settings. It prints a line for each check, and changes nothing.

The status is 1 if a check fails. A warning or a skipped check does not fail.`,
		Example: `  allot doctor --kafka localhost:9092 --config allot.yaml
  allot doctor --kafka localhost:9092 --role submitter --source team`,
		Args: takes(),
	}
	brokers := addBrokerFlags(cmd)
	var options doctor.Options
	flags := cmd.Flags()
	flags.StringVar((*string)(&options.Role), "role", string(doctor.Serve), "`ROLE` of the login: "+roleNames)
	flags.IntVar(&options.Partitions, "partitions", 4, "`N` partitions, as serve is given")
	flags.DurationVar(&options.ElectionTimeout, "election-timeout", broker.DefaultElectionTimeout, "`TIME`, as serve is given")
	configPath := flags.String("config", "", "serve's configuration `FILE`, whose sources are checked too")
	source := flags.String("source", "", "`NAME` of the source whose topic a submitter writes")
	asJSON := flags.Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if !slices.Contains(doctor.Roles(), options.Role) {
			return usagef("--role is %s, not %q", roleNames, options.Role)
		}
		if options.Partitions < 1 {
			return usagef("--partitions must be at least 1")
		}
		if err := refuseEmpty(cmd, "config", "source"); err != nil {
			return err
		}
		if options.Sources, err = sourcesToCheck(options.Role, *configPath, *source); err != nil {
			return err
		}
		report, err := examine(cmd, brokers, options)
		if err != nil {
			return err
		}
		if *asJSON {
			err = display.JSON(cmd.OutOrStdout(), report)
		} else {
			err = printReport(cmd.OutOrStdout(), report)
		}
		if err == nil && !report.OK {
			return fmt.Errorf("%d of %d checks failed", report.Count(broker.Failed), len(report.Checks))
		}
		return err
	}
	return cmd
}

// sourcesToCheck gives serve those of its file, and a submitter its own alone.
func sourcesToCheck(role doctor.Role, configPath, source string) ([]string, error) {
	sources := map[string]bool{}
	if source != "" {
		sources[source] = true
	}
	if configPath != "" && role == doctor.Serve {
		settings, err := config.Load(configPath)
		if err != nil {
			return nil, err
		}
		for name := range settings.Sources {
			sources[name] = true
		}
	}
	return slices.Sorted(maps.Keys(sources)), nil
}

func examine(cmd *cobra.Command, brokers *brokerFlags, options doctor.Options) (doctor.Report, error) {
	dial, err := brokers.options(cmd)
	if err != nil {
		return doctor.Report{}, err
	}
	// The report has each refusal, which the connection would also log.
	dial.Logger = slog.New(slog.DiscardHandler)
	link, err := brokers.dialWith(cmd, dial)
	if err != nil {
		return doctor.Report{}, err
	}
	defer link.Log.Close()
	return doctor.Examine(cmd.Context(), link, options)
}

func printReport(out io.Writer, report doctor.Report) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, f := range report.Checks {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", f.Verdict, f.Subject, f.Check, display.Escape(f.Detail)) // Flush reports a failure.
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return display.Linef(out, "As %s: %d ok, %d with a warning, %d skipped, %d failed.", report.Role,
		report.Count(broker.Passed), report.Count(broker.Warned), report.Count(broker.Skipped), report.Count(broker.Failed))
}
