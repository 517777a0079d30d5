package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/service"
)

func newRepairCommand() *cobra.Command {
	options := service.Options{Listen: "127.0.0.1:0"}
	cmd := &cobra.Command{
		Use:   "repair",
		Short: "Go on past lost input, a damaged journal or changed partitions",
		Long: `Let serve go on past what stopped it: input that was deleted unread or made anew, a journal
that is empty, cut short or corrupt, or a changed number of partitions of decisions or results.

It prints each gap and what is lost by it, and keeps seq rising. Where there is no gap it
changes nothing, so it is safe to run twice.`,
		Example: `  allot repair --kafka localhost:9092 --dry-run
  allot repair --kafka localhost:9092`,
		Args: takes(),
	}
	brokers := addBrokerFlags(cmd)
	addDataFlag(cmd, &options)
	dryRun := cmd.Flags().Bool("dry-run", false, "print the gaps, and change nothing")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if options.Broker, err = brokers.options(cmd); err != nil {
			return err
		}
		if err := checkEmbeddedFlags(cmd, options); err != nil {
			return err
		}
		findings, err := repairFully(cmd.Context(), options, *dryRun)
		if err != nil {
			return err
		}
		for _, finding := range findings {
			if _, err := fmt.Fprintln(cmd.OutOrStdout(), finding); err != nil {
				return err
			}
		}
		switch {
		case len(findings) == 0:
			cmd.PrintErrln("There is nothing to repair.")
		case *dryRun:
			cmd.PrintErrln("Nothing was changed. To accept this, run the command without --dry-run.")
		default:
			cmd.PrintErrln("Repaired. Start `allot serve` again.")
		}
		return nil
	}
	return cmd
}

// repairFully goes over the embedded broker's data twice. At its next start that broker may cut a damaged
// file short, and with it what the first pass added. The second pass then repeats the same repair.
func repairFully(ctx context.Context, options service.Options, dryRun bool) ([]string, error) {
	findings, err := service.Repair(ctx, options, dryRun)
	if err == nil && len(findings) > 0 && !dryRun && options.Embeds() {
		_, err = service.Repair(ctx, options, false)
	}
	return findings, err
}

// repairLine is the repair command for the broker that has serve's topics, which beside Kafka is not NATS.
func repairLine(serve *cobra.Command, brokers connect.Options) string {
	line, repair := "allot repair", newRepairCommand()
	serve.Flags().Visit(func(flag *pflag.Flag) {
		if repair.Flags().Lookup(flag.Name) == nil || brokers.NodeNATS != "" && strings.HasPrefix(flag.Name, "nats") {
			return
		}
		value := withoutSecrets(flagText(flag))
		// A command that gets a token often has a client's secret in it.
		if flag.Name == oauthCommandFlag {
			value = "COMMAND"
		}
		line += " --" + flag.Name + "=" + shellWord(value)
	})
	return line
}

// withoutSecrets hides what a URL has before its host, which may be a password or a token.
func withoutSecrets(value string) string {
	return regexp.MustCompile(`://[^/]*@`).ReplaceAllString(value, "://SECRET@")
}
