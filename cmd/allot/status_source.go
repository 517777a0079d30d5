package main

import (
	"context"
	"time"

	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/cli/overview"
	"example.com/allot/schemas"
)

// sourceStatus cannot wait for newer rollups, as status does, since a source gets none while nothing of its own changes.
func (c *client) sourceStatus() error {
	ctx, cancel := context.WithTimeout(c.cmd.Context(), c.timeout)
	defer cancel()
	found, err := overview.OfSource(ctx, c.link, c.source)
	if err != nil {
		return err
	}
	if found.Since != 0 {
		c.cmd.PrintErrf("Apps that have not changed since %v are left out.\n", found.Since)
	}
	out := c.cmd.OutOrStdout()
	switch {
	case c.json:
		return display.JSON(out, found)
	case found.Time == 0:
		return display.Linef(out, "The source %s has no rollups yet. They follow a change within the rollup_interval.", c.source)
	}
	age := schemas.Time(time.Now().UnixMilli()) - found.Time
	err = display.Linef(out, "Source %s, as of %v, %s ago", c.source, found.Time, display.Span(int64(max(age, 0))))
	if err != nil {
		return err
	}
	return display.Source(out, found.Queues, found.Apps)
}
