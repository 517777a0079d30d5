package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// orderReport is what the commands that give an order print with --json. Without an answer it has only Confirmed, and any Node.
type orderReport struct {
	// Confirmed says that the order was applied.
	Confirmed bool                 `json:"confirmed"`
	Result    schemas.AnswerResult `json:"result,omitzero"`
	Message   string               `json:"message,omitzero"`
	Node      string               `json:"node,omitzero"`
}

// order sends a cancel, an update, a finish, a drain or a resume for an app or a node, and waits for the answer.
func (c *client) order(name string, event schemas.Event) (answer *schemas.Answer, _ error) {
	err := c.ask(name, func(ctx context.Context, results *consumers.Consumer) (err error) {
		answer, err = results.Order(ctx, c.producer, event)
		return err
	})
	return answer, err
}

// give checks an order, connects, and prints the answer that send gets. It fails unless the order was applied or kept.
func (c *clientFlags) give(cmd *cobra.Command, order schemas.Event, send func(*client) (*schemas.Answer, error)) error {
	if err := checkEvent(order); err != nil {
		return err
	}
	return c.withClient(cmd, func(c *client) error {
		answer, err := send(c)
		err = c.tell("", answer, err)
		hint := sourceHint(c.app("").Source, "--source or --of-source")
		// Without its source, a cancel succeeds and leaves a source's app running.
		if err == nil && !c.json && answer.Result == schemas.AnswerKept && hint != "" {
			cmd.PrintErrln(strings.TrimSpace(hint))
		}
		return err
	})
}

// tell prints what came of an order, which may be for a node. It returns the error that it is given, and any of its own.
func (c *client) tell(node string, answer *schemas.Answer, err error) error {
	if refused, ok := errors.AsType[consumers.RefusedError](err); ok {
		answer = refused.Answer
	}
	out := c.cmd.OutOrStdout()
	switch {
	case c.json && answer != nil:
		return errors.Join(err, display.JSON(out, orderReport{answer.Result == schemas.AnswerApplied, answer.Result, answer.Message, node}))
	case c.json && errors.Is(err, consumers.ErrNoAnswer):
		return errors.Join(err, display.JSON(out, orderReport{Node: node}))
	case err != nil:
		return err
	}
	return display.Linef(out, "%s", describeAnswer(answer))
}

func describeAnswer(answer *schemas.Answer) string {
	name := cmp.Or(answer.App, answer.Node)
	if answer.Request != "" {
		name += "/" + answer.Request
	}
	if answer.Source != "" {
		name += " of " + answer.Source
	}
	return fmt.Sprintf("%s: %s: %s", name, answer.Result, answer.Message)
}
