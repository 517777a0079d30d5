package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/allot/internal/cli/lines"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

const tailTopics = "decisions, results, output, metrics, rejects, requests, requests.SOURCE, outcomes, heartbeats, admin"

func newTailCommand() *cobra.Command {
	var fromEnd, noFollow bool
	cmd := &cobra.Command{
		Use:   "tail [TOPIC...]",
		Short: "Print the records of topics",
		Long: `Print the records of topics as JSON Lines, from the start, and wait for more.

Topics: ` + tailTopics + `.
The default is decisions and results. A decision that was delivered again is printed once.`,
		Example: `  allot tail
  allot tail rejects --no-follow
  allot tail metrics --from-end --kafka localhost:9092`,
	}
	cmd.ValidArgs = slices.DeleteFunc(strings.Split(tailTopics, ", "), func(name string) bool { return name == "requests.SOURCE" })
	brokers := addBrokerFlags(cmd)
	cmd.Flags().BoolVar(&fromEnd, "from-end", false, "print only what is written from now on")
	cmd.Flags().BoolVar(&noFollow, "no-follow", false, "stop at the end instead of waiting for more")
	cmd.MarkFlagsMutuallyExclusive("from-end", "no-follow")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		topics, err := parseTopics(args, brokers.prefix)
		if err != nil {
			return err
		}
		link, err := brokers.dial(cmd)
		if err != nil {
			return err
		}
		defer link.Log.Close()
		consumer, err := consumers.New(cmd.Context(), link, consumers.Subscription{Topics: topics, FromEnd: fromEnd})
		if err != nil {
			return err
		}
		done := func() bool { return noFollow && !consumer.ReadUntil(topics...).IsZero() }
		err = lines.Tail(cmd.Context(), consumer, cmd.OutOrStdout(), done, func(record consumers.Record) {
			cmd.PrintErrf("%s/%d@%d is not JSON: %.80q\n", link.Name(record.Topic), record.Partition, record.Offset, record.Value)
		})
		if errors.Is(err, context.Canceled) && !noFollow { // the usual way to end
			return nil
		}
		return err
	}
	return cmd
}

// parseTopics takes names with or without the prefix.
func parseTopics(names []string, prefix string) (topics []schemas.Topic, err error) {
	if len(names) == 0 {
		return []schemas.Topic{schemas.TopicDecisions, schemas.TopicResults}, nil
	}
	for _, name := range names {
		topic := strings.TrimPrefix(name, prefix+".")
		source, _ := schemas.Topic(topic).Source()
		if source == "" && !slices.Contains(strings.Split(tailTopics, ", "), topic) {
			return nil, usagef("cannot tail %q; the topics are %s", name, tailTopics)
		}
		topics = append(topics, schemas.Topic(topic))
	}
	return topics, nil
}
