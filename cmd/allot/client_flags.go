package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/schemas"
)

// answerTimeout outlasts a failover.
const answerTimeout = 30 * time.Second

// clientFlags are the flags of the everyday commands that use the broker.
type clientFlags struct {
	*brokerFlags
	// source has the topics to use. ofSource, in its place, only says whose app is meant.
	source, ofSource string
	timeout          time.Duration
	json             bool
}

func addClientFlags(cmd *cobra.Command) *clientFlags {
	c := &clientFlags{brokerFlags: addBrokerFlags(cmd)}
	cmd.Flags().DurationVar(&c.timeout, "timeout", answerTimeout, "`TIME` to wait for an answer")
	cmd.Flags().BoolVar(&c.json, "json", false, "print JSON")
	return c
}

func (c *clientFlags) addSource(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.source, "source", "", "act as the tenant of the source `NAME`, through that source's own topics")
}

// client is a command's connection.
type client struct {
	*clientFlags
	cmd      *cobra.Command
	link     connect.Link
	producer *producers.Producer
}

// withClient connects, and lends the connection to use.
func (c *clientFlags) withClient(cmd *cobra.Command, use func(*client) error) error {
	if c.timeout <= 0 {
		return usagef("--timeout must be above 0")
	}
	if err := checkSources(cmd, "source", "of-source"); err != nil {
		return err
	}
	link, err := c.dial(cmd)
	if err != nil {
		return err
	}
	defer link.Log.Close()
	producer := producers.New(link)
	producer.Source = c.source
	return use(&client{c, cmd, link, producer})
}

// checkEvent refuses here what allot would refuse on the rejects topic.
func checkEvent(event schemas.Event) error {
	encoded, err := schemas.AppendEvent(nil, event)
	if err == nil {
		_, err = schemas.DecodeEvent(encoded)
	}
	if err != nil {
		return usageError{err}
	}
	return nil
}

// ask subscribes to the results with a key, or to all of them, and gives exchange until the timeout to send an event and get its answer.
func (c *client) ask(key string, exchange func(context.Context, *consumers.Consumer) error) error {
	ctx, cancel := context.WithTimeout(c.cmd.Context(), c.timeout)
	defer cancel()
	results, err := consumers.New(ctx, c.link, consumers.Subscription{Topics: []schemas.Topic{schemas.TopicResults}, Key: key, FromEnd: true, Source: c.source})
	if err != nil {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	err = exchange(ctx, results)
	if errors.Is(err, consumers.ErrNoAnswer) {
		return fmt.Errorf("%w: is `allot serve` running (or `allot route`, and the app's cell)? "+
			"The event is on the broker, and takes effect when allot reads it", consumers.ErrNoAnswer)
	}
	return err
}
