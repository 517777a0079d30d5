package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/config"
	"example.com/allot/schemas"
)

// applyReport is what config apply prints with --json. Changes is absent if they are not known.
type applyReport struct {
	Hash    string           `json:"hash"`
	Changes []display.Change `json:"changes,omitzero"`
	Applied bool             `json:"applied"`
}

func newConfigApplyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Show what a configuration file changes, and put it in force",
		Long: `List what a configuration file changes, send it, and wait until allot has put it in force.
It fails if allot refuses the file or does not answer.

The file goes through the broker. The list of changes comes from --http, which must be of the same
allot. If that is out of reach, the command says so, and sends the file all the same.`,
		Example: `  allot config apply allot.yaml --dry-run
  allot config apply allot.yaml --kafka localhost:9092`,
		Args: takes("FILE"),
	}
	flags, api := addClientFlags(cmd), addAPIFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "show the changes, and send nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		next, err := config.Load(args[0])
		if err != nil {
			return err
		}
		out, result := cmd.OutOrStdout(), applyReport{Hash: next.Hash()}
		result.Changes, err = api.changesTo(cmd.Context(), next)
		switch {
		case err != nil && *dryRun:
			return err
		case err != nil:
			why := strings.ReplaceAll(err.Error(), "\n", ". ")
			err = display.Linef(cmd.ErrOrStderr(), "The changes cannot be shown, but the file is sent all the same: %s", why)
		case flags.json:
		case len(result.Changes) == 0:
			err = display.Linef(out, "No setting differs from those in force.")
		default:
			err = display.Changes(out, result.Changes)
		}
		if err == nil && !*dryRun {
			err = flags.withClient(cmd, func(c *client) error { return c.configure(next) })
			result.Applied = true
		}
		switch {
		case err != nil:
			return err
		case flags.json:
			return display.JSON(out, result)
		case result.Applied:
			return display.Linef(out, "%s is in force (hash %s).", args[0], result.Hash)
		}
		return nil
	}
	return cmd
}

func (a *apiFlag) changesTo(ctx context.Context, next *schemas.Config) ([]display.Change, error) {
	var inForce struct {
		Config jsontext.Value `json:"config"`
	}
	if err := a.get(ctx, "config", &inForce); err != nil {
		return nil, err
	}
	// Written again by this program, equal settings are equal bytes.
	current, err := schemas.ParseStoredConfig(inForce.Config)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration in force: %w", err)
	}
	return display.Compare(current.JSON(), next.JSON()), nil
}

// configure returns once this very configuration has taken effect, or has been refused.
func (c *client) configure(next *schemas.Config) error {
	return c.ask("", func(ctx context.Context, results *consumers.Consumer) error {
		return results.Configure(ctx, c.producer, next)
	})
}
