package secrets

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"strings"
)

// Authorities follows a file of certificates in PEM.
func Authorities(file File, logger *slog.Logger) (func() *x509.CertPool, error) {
	return follow([]File{file}, logger, func(texts []string) (*x509.CertPool, error) {
		pool := x509.NewCertPool()
		if !pool.AppendCertsFromPEM([]byte(texts[0])) {
			return nil, fmt.Errorf("%s: the file has no certificate in PEM", file.Flag)
		}
		return pool, checkWhole(file, texts[0])
	})
}

// KeyPair follows a certificate and its key. While only one of them has been replaced, it gives the old pair.
func KeyPair(cert, key File, logger *slog.Logger) (func() *tls.Certificate, error) {
	return follow([]File{cert, key}, logger, func(texts []string) (*tls.Certificate, error) {
		pair, err := tls.X509KeyPair([]byte(texts[0]), []byte(texts[1]))
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", cert.Flag, key.Flag, err)
		}
		return &pair, checkWhole(cert, texts[0])
	})
}

// checkWhole finds a last certificate that is cut short, which the parsers pass over in silence.
func checkWhole(file File, text string) error {
	if strings.LastIndex(text, "-----BEGIN CERTIFICATE") > strings.LastIndex(text, "-----END CERTIFICATE-----") {
		return fmt.Errorf("%s: the file ends in the middle of a certificate", file.Flag)
	}
	return nil
}
