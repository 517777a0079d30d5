// Package login turns the settings of a broker's login, from flags or from a file, into options for a connection.
package login

import (
	"context"
	"crypto/tls"
	"log/slog"
	"strings"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/secrets"
)

// TLS says how to secure a connection. CA, Cert and Key are paths.
type TLS struct {
	On            bool
	CA, Cert, Key string
}

// Account says who logs in.
type Account struct {
	SASL, User                     string
	PasswordFile, TokenFile, Creds string
	OAuthFile, OAuthCommand        string
	Extensions                     map[string]string
	// Password and Token stand in for their files.
	Password, Token string
}

// Namer gives the name by which the user knows a setting, from that of its flag.
type Namer func(flag string) string

// Apply reads the files, and replaces the TLS settings of options.
func (t TLS) Apply(options *connect.Options, name Namer) error {
	options.TLS, options.Renewal.RootCAs = nil, nil
	if t == (TLS{}) {
		return nil
	}
	options.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CA != "" {
		authorities, err := secrets.Authorities(secrets.File{Flag: name("tls-ca"), Path: t.CA}, options.Logger)
		if err != nil {
			return err
		}
		options.TLS.RootCAs, options.Renewal.RootCAs = authorities(), authorities
	}
	if t.Cert == "" {
		return nil
	}
	pair, err := secrets.KeyPair(secrets.File{Flag: name("tls-cert"), Path: t.Cert}, secrets.File{Flag: name("tls-key"), Path: t.Key}, options.Logger)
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

// Apply reads the files, and replaces the credentials of options.
func (a Account) Apply(options *connect.Options, name Namer) (err error) {
	options.SASL, options.NATSCreds = a.SASL, a.Creds
	login, renewal := &options.Credentials, &options.Renewal
	*login, renewal.Token = broker.Credentials{User: a.User}, nil
	login.Password, renewal.Password, err = readSecret(secrets.File{Flag: name("broker-password-file"), Path: a.PasswordFile}, a.Password, options.Logger)
	if err != nil {
		return err
	}
	first, token, err := readSecret(secrets.File{Flag: name("nats-token-file"), Path: a.TokenFile}, a.Token, options.Logger)
	if err != nil {
		return err
	}
	// A space may be part of a password, but around a token it is left from copying.
	login.Token = strings.TrimSpace(first)
	if token != nil {
		renewal.Token = func() string { return strings.TrimSpace(token()) }
	}
	options.OAuth, err = a.oauth(name, options.Logger)
	return err
}

func (a Account) oauth(name Namer, logger *slog.Logger) (broker.OAuth, error) {
	login := broker.OAuth{Extensions: a.Extensions}
	switch {
	case a.OAuthCommand != "":
		login.Token = secrets.Command(a.OAuthCommand)
	case a.OAuthFile != "":
		line, err := secrets.Line(secrets.File{Flag: name("oauth-token-file"), Path: a.OAuthFile}, logger)
		if err != nil {
			return broker.OAuth{}, err
		}
		login.Token = func(context.Context) (string, error) { return line(), nil }
		login.Interval = time.Second
	}
	return login, nil
}

// readSecret returns the one line of a file, and a function that reads it again. With no file, it returns given.
func readSecret(file secrets.File, given string, logger *slog.Logger) (first string, again func() string, err error) {
	if file.Path == "" {
		return given, nil, nil
	}
	again, err = secrets.Line(file, logger)
	if err != nil {
		return "", nil, err
	}
	return again(), again, nil
}
