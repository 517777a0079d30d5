package main

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/rights"
	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/cli/doctor"
	"example.com/allot/internal/config"
)

const roleNames = "serve, submitter, worker, operator, analytics, router or router-in-cell"

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a login's rights and the topics' settings, or print Kafka's ACLs",
		Long: `Check that the broker gives this login all that allot needs: each right, and each topic's
settings. It prints a line for each check, and changes nothing. Give it the flags that serve gets.

The exit status is 1 if a check fails. A warning or a skipped check is no failure.

With --acls it asks no broker, and prints the kafka-acls.sh commands that grant those rights:
to every source and every role but a router's, or to the one that --role or --source names.`,
		Example: `  allot doctor --kafka localhost:9092 --config allot.yaml
  allot doctor --kafka localhost:9092 --source team
  allot doctor --acls --config allot.yaml --principal source-team=User:ana`,
		Args: takes(),
	}
	brokers := addBrokerFlags(cmd)
	var options doctor.Options
	flags := cmd.Flags()
	flags.StringVar((*string)(&options.Role), "role", "", "`ROLE` of the login: "+roleNames+" (default serve, or router if the topics are a router's)")
	addPartitionsFlag(cmd, &options.Partitions)
	cmd.Flag("partitions").Usage = "the number `N` that serve gets for this flag"
	flags.DurationVar(&options.ElectionTimeout, "election-timeout", broker.DefaultElectionTimeout, "the `TIME` that serve gets for this flag")
	configPath := flags.String("config", "", "serve's configuration `FILE`, whose sources are checked too")
	flags.StringVar(&options.Source, "source", "", "check the login as the tenant of the source `NAME`, and warn of any further right")
	asACLs := flags.Bool("acls", false, "print the commands that add Kafka's ACLs, and check nothing")
	principals := flags.StringArray("principal", nil, "with --acls, name a principal, as `LOGIN=PRINCIPAL`, like worker=User:agents; may be repeated")
	asJSON := flags.Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		err := completeDoctorOptions(cmd, &options, *configPath)
		switch {
		case err != nil:
			return err
		case !*asACLs && len(*principals) > 0:
			return usagef("--principal has no effect without --acls")
		case !*asACLs:
			return checkLogin(cmd, brokers, options, *asJSON)
		}
		holders := doctor.Holders(options.Sources)
		if options.Role != "" {
			holders = []rights.Holder{options.Holder}
		}
		logins, err := listACLs(holders, brokers.prefix, *principals)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return display.JSON(cmd.OutOrStdout(), logins)
		}
		return printACLs(cmd.OutOrStdout(), logins, brokers.kafka)
	}
	return cmd
}

// completeDoctorOptions checks what the flags gave, and adds the sources of the configuration.
func completeDoctorOptions(cmd *cobra.Command, options *doctor.Options, configPath string) error {
	err := cmp.Or(refuseEmpty(cmd, "config", "role"), checkSources(cmd, "source"))
	switch {
	case err != nil:
		return err
	case options.Role != "" && !slices.Contains(rights.Roles(), options.Role):
		return usagef("--role is %s, not %q", roleNames, options.Role)
	}
	if configPath != "" {
		settings, err := config.Load(configPath)
		if err != nil {
			return err
		}
		options.Sources = slices.Sorted(maps.Keys(settings.Sources))
	}
	switch {
	case options.Source == "":
	case options.Role == rights.Submitter || options.Role == "":
		options.Role = rights.Submitter
	default:
		// For any other role it is one more source of the cluster.
		if !slices.Contains(options.Sources, options.Source) {
			options.Sources = append(options.Sources, options.Source)
		}
		options.Source = ""
	}
	return nil
}

func checkLogin(cmd *cobra.Command, brokers *brokerFlags, options doctor.Options, asJSON bool) error {
	report, err := examine(cmd, brokers, options)
	if err != nil {
		return err
	}
	if asJSON {
		err = display.JSON(cmd.OutOrStdout(), report)
	} else {
		err = printReport(cmd.OutOrStdout(), report)
	}
	if err == nil && !report.OK {
		return fmt.Errorf("%d of %d checks failed", report.Count(broker.Failed), len(report.Checks))
	}
	return err
}

func examine(cmd *cobra.Command, brokers *brokerFlags, options doctor.Options) (doctor.Report, error) {
	dial, err := brokers.options(cmd)
	if err != nil {
		return doctor.Report{}, err
	}
	if err := checkPartitionsFlag(cmd, options.Partitions, dial); err != nil {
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
