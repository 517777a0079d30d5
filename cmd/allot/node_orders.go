package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// maxNodes bounds the nodes of one command, which waits for the answer for each in turn.
const maxNodes = 1000

func takesNodes(cmd *cobra.Command, nodes []string) error {
	if len(nodes) > maxNodes {
		return fmt.Errorf("%d nodes are named; the limit is %d", len(nodes), maxNodes)
	}
	return takes("NODE")(cmd, nodes[:min(len(nodes), 1)])
}

// giveToNodes is give for an order to each of some nodes. It sends none unless all are valid, and goes on after one that is refused.
func (c *clientFlags) giveToNodes(cmd *cobra.Command, nodes []string, orderFor func(node string) schemas.Event) error {
	for _, node := range nodes {
		if err := checkEvent(orderFor(node)); err != nil {
			return err
		}
	}
	return c.withClient(cmd, func(c *client) error { return c.orderEach(nodes, orderFor) })
}

func (c *client) orderEach(nodes []string, orderFor func(node string) schemas.Event) error {
	var failures []error
	for i, node := range nodes {
		answer, err := c.order(node, orderFor(node))
		err = c.tell(node, answer, err)
		if err == nil {
			failures = append(failures, checkNotAList(answer))
			continue
		}
		failures = append(failures, fmt.Errorf("%s: %w", node, err))
		_, refused := errors.AsType[consumers.RefusedError](err)
		if !refused && i+1 < len(nodes) {
			return errors.Join(append(failures, fmt.Errorf("nothing was sent for %s, or for any node after it", nodes[i+1]))...)
		}
	}
	return errors.Join(failures...)
}

// checkNotAList fails for a drain that was kept under a name like n1,n2 or n[1-2]. A node may have such a name, and only the answer says that none does.
func checkNotAList(answer *schemas.Answer) error {
	if answer.Result != schemas.AnswerKept || !strings.ContainsAny(answer.Node, ",[]") {
		return nil
	}
	return fmt.Errorf("no node is named %q, so none was drained for it: separate nodes by spaces, as in n1 n2; allot resume withdraws the drain that is kept for that name", answer.Node)
}
