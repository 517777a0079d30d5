package main

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/secrets"
)

const oauthCommandFlag = "oauth-token-command"

// oauthFlags say where the token for --sasl oauthbearer comes from.
type oauthFlags struct {
	file, command string
	extensions    []string
}

func (o *oauthFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&o.file, "oauth-token-file", "", "`FILE` with the token for --sasl oauthbearer")
	flags.StringVar(&o.command, oauthCommandFlag, "", "shell `COMMAND` that prints that token, and is run again before it expires")
	flags.StringSliceVar(&o.extensions, "sasl-extension", nil, "`NAME=VALUE` to send with that token; may be repeated")
	cmd.MarkFlagsMutuallyExclusive("oauth-token-file", oauthCommandFlag)
}

func (o *oauthFlags) load(logger *slog.Logger) (broker.OAuth, error) {
	extensions, err := parseExtensions(o.extensions)
	if err != nil {
		return broker.OAuth{}, err
	}
	login := broker.OAuth{Extensions: extensions}
	switch {
	case o.command != "":
		login.Token = secrets.Command(o.command)
	case o.file != "":
		line, err := secrets.Line(secrets.File{Flag: "--oauth-token-file", Path: o.file}, logger)
		if err != nil {
			return broker.OAuth{}, err
		}
		login.Token = func(context.Context) (string, error) { return line(), nil }
		login.Interval = time.Second
	}
	return login, nil
}

// parseExtensions joins again a value that was split at its commas, as a list of Confluent's identity pools is.
func parseExtensions(pieces []string) (map[string]string, error) {
	extensions, last := map[string]string{}, ""
	for _, piece := range pieces {
		name, value, named := strings.Cut(piece, "=")
		_, repeated := extensions[name]
		switch {
		case !named && last == "":
			return nil, usagef("--sasl-extension must be like logicalCluster=lkc-abc123")
		case !named:
			extensions[last] += "," + piece
		case repeated:
			return nil, usagef("--sasl-extension names %q twice", name)
		default:
			extensions[name], last = value, name
		}
	}
	return extensions, nil
}
