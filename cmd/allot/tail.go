package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/cli/lines"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

const tailTopics = "decisions, results, output, metrics, rejects, requests, outcomes, heartbeats, admin"

func newTailCommand() *cobra.Command {
	var fromEnd, noFollow bool
	cmd := &cobra.Command{
		Use:   "tail [TOPIC...]",
		Short: "Print the records of topics",
		Long: `Print the records of topics as JSON Lines, from the start, and wait for more.

The topics are ` + tailTopics + `.
A source's are requests.SOURCE, results.SOURCE, rejects.SOURCE, output.SOURCE and metrics.SOURCE.
The default is decisions and results; at a router or with --source, it is results alone.

Each partition comes in order; for the order over all of them, sort by seq.
A decision that was delivered again is printed once.`,
		Example: `  allot tail
  allot tail rejects --no-follow
  allot tail results.team-a
  allot tail metrics --from-end --kafka localhost:9092`,
	}
	cmd.ValidArgs = strings.Split(tailTopics, ", ")
	brokers := addBrokerFlags(cmd)
	cmd.Flags().BoolVar(&fromEnd, "from-end", false, "print only what is written from now on")
	cmd.Flags().BoolVar(&noFollow, "no-follow", false, "stop at the end instead of waiting for more")
	source := cmd.Flags().String("source", "", "print only the records of the source `NAME`, from its own topics")
	cmd.MarkFlagsMutuallyExclusive("from-end", "no-follow")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := refuseEmpty(cmd, "source"); err != nil {
			return err
		}
		subscription, err := parseTopics(args, brokers.prefix, *source)
		if err != nil {
			return err
		}
		link, err := brokers.dial(cmd)
		if err != nil {
			return err
		}
		defer link.Log.Close()
		subscription.FromEnd = fromEnd
		consumer, err := consumers.New(cmd.Context(), link, subscription)
		if len(args) == 0 && errors.Is(err, broker.ErrNoTopic) {
			// A router's front has no decisions.
			subscription.Topics = []schemas.Topic{schemas.TopicResults}
			consumer, err = consumers.New(cmd.Context(), link, subscription)
		}
		if err != nil {
			return err
		}
		var topics []schemas.Topic
		for _, at := range consumer.Positions() {
			topics = append(topics, at.Topic)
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
func parseTopics(names []string, prefix, source string) (consumers.Subscription, error) {
	switch {
	case len(names) > 0:
	case source == "":
		names = []string{"decisions", "results"}
	default:
		names = []string{"results"}
	}
	subscription := consumers.Subscription{Source: source}
	for _, name := range names {
		topic := schemas.Topic(strings.TrimPrefix(name, prefix+"."))
		shared, _ := topic.Split()
		if !slices.Contains(strings.Split(tailTopics, ", "), string(shared)) {
			return subscription, usagef("cannot tail %q; the topics are %s, and a source's, such as results.SOURCE", name, tailTopics)
		}
		subscription.Topics = append(subscription.Topics, topic)
	}
	return subscription, nil
}
