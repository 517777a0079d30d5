package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/kafka"
	"example.com/allot/internal/broker/login"
)

// Secrets have variables but no flags, since any user can read a command line.
const (
	passwordVariable = "ALLOT_BROKER_PASSWORD"
	tokenVariable    = "ALLOT_NATS_TOKEN"
)

const oauthCommandFlag = "oauth-token-command"

// securityFlags say how to secure the connection to a broker.
type securityFlags struct {
	tls        login.TLS
	account    login.Account
	extensions []string
}

func addSecurityFlags(flags *pflag.FlagSet) *securityFlags {
	s := &securityFlags{}
	flags.BoolVar(&s.tls.On, "tls", false, "reach the broker over TLS; any other --tls flag implies it")
	flags.StringVar(&s.tls.CA, "tls-ca", "", "trust the authorities in this PEM `FILE` instead of the system's")
	flags.StringVar(&s.tls.Cert, "tls-cert", "", "PEM `FILE` of the client's certificate, for mutual TLS")
	flags.StringVar(&s.tls.Key, "tls-key", "", "PEM `FILE` of that certificate's key")
	flags.StringVar(&s.account.SASL, "sasl", "", "Kafka's SASL `MECHANISM`: "+kafka.Mechanisms)
	flags.StringVar(&s.account.User, "broker-user", "", "`NAME` to log in to the broker with")
	flags.StringVar(&s.account.PasswordFile, "broker-password-file", "", "`FILE` with that user's password; or set "+passwordVariable)
	flags.StringVar(&s.account.TokenFile, "nats-token-file", "", "`FILE` with a NATS token; or set "+tokenVariable)
	flags.StringVar(&s.account.Creds, "nats-creds", "", "NATS creds `FILE`, with a user's JWT and seed")
	flags.StringVar(&s.account.OAuthFile, "oauth-token-file", "", "`FILE` with the token for --sasl oauthbearer")
	flags.StringVar(&s.account.OAuthCommand, oauthCommandFlag, "", "shell `COMMAND` that prints that token, and is run again before it expires")
	flags.StringSliceVar(&s.extensions, "sasl-extension", nil, "`NAME=VALUE` to send with that token; may be repeated")
	return s
}

// secure reads the files and variables into options, and checks the whole.
func (s *securityFlags) secure(cmd *cobra.Command, options connect.Options) (connect.Options, error) {
	// An unset shell variable must not quietly mean less security.
	if err := refuseEmpty(cmd, "tls-ca", "tls-cert", "tls-key", "sasl", "broker-user", "broker-password-file", "nats-token-file", "nats-creds",
		"oauth-token-file", oauthCommandFlag); err != nil {
		return connect.Options{}, err
	}
	if (s.tls.CA != "" || s.tls.Cert != "") && !s.tls.On && cmd.Flags().Changed("tls") {
		return connect.Options{}, usagef("--tls=false contradicts the other --tls flags")
	}
	asFlag := func(flag string) string { return "--" + flag }
	if err := s.tls.Apply(&options, asFlag); err != nil {
		return connect.Options{}, err
	}
	account, err := s.wholeAccount()
	if err != nil {
		return connect.Options{}, err
	}
	if err := account.Apply(&options, asFlag); err != nil {
		return connect.Options{}, err
	}
	if err := options.Check(); err != nil {
		return connect.Options{}, usageError{err}
	}
	return options, nil
}

// wholeAccount adds the secrets that are in variables, and the extensions.
func (s *securityFlags) wholeAccount() (account login.Account, err error) {
	account = s.account
	account.Password, account.Token = os.Getenv(passwordVariable), os.Getenv(tokenVariable)
	switch {
	case account.Password != "" && account.PasswordFile != "":
		return account, usagef("give either --broker-password-file or %s, not both", passwordVariable)
	case account.Token != "" && account.TokenFile != "":
		return account, usagef("give either --nats-token-file or %s, not both", tokenVariable)
	}
	account.Extensions, err = parseExtensions(s.extensions)
	return account, err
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
