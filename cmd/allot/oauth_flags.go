package main

import (
	"strings"

	"github.com/spf13/cobra"
)

const oauthCommandFlag = "oauth-token-command"

// addOAuth adds the flags that say where the token for --sasl oauthbearer comes from.
func (s *securityFlags) addOAuth(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&s.account.OAuthFile, "oauth-token-file", "", "`FILE` with the token for --sasl oauthbearer")
	flags.StringVar(&s.account.OAuthCommand, oauthCommandFlag, "", "shell `COMMAND` that prints that token, and is run again before it expires")
	flags.StringSliceVar(&s.extensions, "sasl-extension", nil, "`NAME=VALUE` to send with that token; may be repeated")
	cmd.MarkFlagsMutuallyExclusive("oauth-token-file", oauthCommandFlag)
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
