package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/kafka"
)

// Secrets have variables but no flags, since any user can read a command line.
const (
	passwordVariable = "ALLOT_BROKER_PASSWORD"
	tokenVariable    = "ALLOT_NATS_TOKEN"
)

// securityFlags say how to secure the connection to a broker.
type securityFlags struct {
	tls                      bool
	ca, cert, key            string
	sasl, user, passwordFile string
	tokenFile, creds         string
}

func addSecurityFlags(cmd *cobra.Command) *securityFlags {
	s, flags := &securityFlags{}, cmd.Flags()
	flags.BoolVar(&s.tls, "tls", false, "reach the broker over TLS; any other --tls flag implies it")
	flags.StringVar(&s.ca, "tls-ca", "", "trust the authorities in this PEM `FILE` instead of the system's")
	flags.StringVar(&s.cert, "tls-cert", "", "PEM `FILE` of the client's certificate, for mutual TLS")
	flags.StringVar(&s.key, "tls-key", "", "PEM `FILE` of that certificate's key")
	flags.StringVar(&s.sasl, "sasl", "", "Kafka's SASL `MECHANISM`: "+kafka.Mechanisms)
	flags.StringVar(&s.user, "broker-user", "", "`NAME` to log in to the broker with")
	flags.StringVar(&s.passwordFile, "broker-password-file", "", "`FILE` with that user's password; or set "+passwordVariable)
	flags.StringVar(&s.tokenFile, "nats-token-file", "", "`FILE` with a NATS token; or set "+tokenVariable)
	flags.StringVar(&s.creds, "nats-creds", "", "NATS creds `FILE`, with a user's JWT and seed")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return s
}

// secure reads the files and variables into options, and checks the whole.
func (s *securityFlags) secure(cmd *cobra.Command, options connect.Options) (_ connect.Options, err error) {
	// An unset shell variable must not quietly mean less security.
	if err := refuseEmpty(cmd, "tls-ca", "tls-cert", "tls-key", "sasl", "broker-user", "broker-password-file", "nats-token-file", "nats-creds"); err != nil {
		return connect.Options{}, err
	}
	if s.tls || s.ca != "" || s.cert != "" {
		if !s.tls && cmd.Flags().Changed("tls") {
			return connect.Options{}, usagef("--tls=false contradicts the other --tls flags")
		}
		if options.TLS, err = s.loadTLS(); err != nil {
			return connect.Options{}, err
		}
	}
	options.SASL, options.NATSCreds, options.Credentials.User = s.sasl, s.creds, s.user
	if options.Credentials.Password, err = readSecret("--broker-password-file", s.passwordFile, passwordVariable); err != nil {
		return connect.Options{}, err
	}
	if options.Credentials.Token, err = readSecret("--nats-token-file", s.tokenFile, tokenVariable); err != nil {
		return connect.Options{}, err
	}
	// A space may be part of a password, but around a token it is left from copying.
	options.Credentials.Token = strings.TrimSpace(options.Credentials.Token)
	if err := options.Check(); err != nil {
		return connect.Options{}, usageError{err}
	}
	return options, nil
}

func (s *securityFlags) loadTLS() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if s.ca != "" {
		authorities, err := readText("--tls-ca", s.ca)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(authorities)) {
			return nil, fmt.Errorf("--tls-ca: %s has no certificate in PEM", s.ca)
		}
	}
	if s.cert == "" {
		return config, nil
	}
	cert, err := readText("--tls-cert", s.cert)
	if err != nil {
		return nil, err
	}
	key, err := readText("--tls-key", s.key)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

// readSecret returns the one line of a file or, with no file, a variable.
func readSecret(flag, path, variable string) (string, error) {
	secret := os.Getenv(variable)
	if path == "" {
		return secret, nil
	}
	if secret != "" {
		return "", usagef("give either %s or %s, not both", flag, variable)
	}
	text, err := readText(flag, path)
	if err != nil {
		return "", err
	}
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\r' || r == '\n' })
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	if len(lines) != 1 || strings.Contains(lines[0], "\x00") {
		return "", fmt.Errorf("%s: the file must hold one line of UTF-8 text", flag)
	}
	return lines[0], nil
}

// readText leaves the path out of its error, in case a secret was given in its place.
func readText(flag, path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%s: cannot read the file: %w", flag, errors.Unwrap(err))
	}
	return strings.TrimPrefix(string(text), "\ufeff"), nil
}
