package main

import (
	"crypto/tls"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/kafka"
	"example.com/allot/internal/broker/secrets"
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
	oauth                    oauthFlags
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
	s.oauth.add(cmd)
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return s
}

// secure reads the files and variables into options, and checks the whole.
func (s *securityFlags) secure(cmd *cobra.Command, options connect.Options) (connect.Options, error) {
	// An unset shell variable must not quietly mean less security.
	if err := refuseEmpty(cmd, "tls-ca", "tls-cert", "tls-key", "sasl", "broker-user", "broker-password-file", "nats-token-file", "nats-creds",
		"oauth-token-file", oauthCommandFlag); err != nil {
		return connect.Options{}, err
	}
	if s.tls || s.ca != "" || s.cert != "" {
		if !s.tls && cmd.Flags().Changed("tls") {
			return connect.Options{}, usagef("--tls=false contradicts the other --tls flags")
		}
		if err := s.loadTLS(&options); err != nil {
			return connect.Options{}, err
		}
	}
	options.SASL, options.NATSCreds, options.Credentials.User = s.sasl, s.creds, s.user
	if err := s.loadSecrets(&options); err != nil {
		return connect.Options{}, err
	}
	if err := options.Check(); err != nil {
		return connect.Options{}, usageError{err}
	}
	return options, nil
}

func (s *securityFlags) loadTLS(options *connect.Options) error {
	options.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	if s.ca != "" {
		authorities, err := secrets.Authorities(secrets.File{Flag: "--tls-ca", Path: s.ca}, options.Logger)
		if err != nil {
			return err
		}
		options.TLS.RootCAs, options.Renewal.RootCAs = authorities(), authorities
	}
	if s.cert == "" {
		return nil
	}
	pair, err := secrets.KeyPair(secrets.File{Flag: "--tls-cert", Path: s.cert}, secrets.File{Flag: "--tls-key", Path: s.key}, options.Logger)
	if err != nil {
		return err
	}
	options.TLS.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		current := pair()
		// A broker that only asks for a certificate lets in a client with none, but not one with a stranger's.
		if request.SupportsCertificate(current) != nil {
			current = &tls.Certificate{}
		}
		return current, nil
	}
	return nil
}

func (s *securityFlags) loadSecrets(options *connect.Options) (err error) {
	login, renewal := &options.Credentials, &options.Renewal
	login.Password, renewal.Password, err = readSecret(secrets.File{Flag: "--broker-password-file", Path: s.passwordFile}, passwordVariable, options.Logger)
	if err != nil {
		return err
	}
	first, token, err := readSecret(secrets.File{Flag: "--nats-token-file", Path: s.tokenFile}, tokenVariable, options.Logger)
	if err != nil {
		return err
	}
	// A space may be part of a password, but around a token it is left from copying.
	login.Token = strings.TrimSpace(first)
	if token != nil {
		renewal.Token = func() string { return strings.TrimSpace(token()) }
	}
	options.OAuth, err = s.oauth.load(options.Logger)
	return err
}

// readSecret returns the one line of a file, and a function that reads it again. With no file, it returns a variable.
func readSecret(file secrets.File, variable string, logger *slog.Logger) (first string, again func() string, err error) {
	secret := os.Getenv(variable)
	if file.Path == "" {
		return secret, nil, nil
	}
	if secret != "" {
		return "", nil, usagef("give either %s or %s, not both", file.Flag, variable)
	}
	again, err = secrets.Line(file, logger)
	if err != nil {
		return "", nil, err
	}
	return again(), again, nil
}
