package embedded

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io/fs"
	"math/big"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/allot/internal/broker/proof"
	"example.com/allot/internal/wholefile"
)

// The files of the data folder that say who the broker is.
const (
	// TokenFile holds the token that the broker made.
	TokenFile = "token"
	// authorityFile is for clients that cannot check a proof, and authoritySeedFile gives its key.
	authorityFile     = "ca.pem"
	authoritySeedFile = "ca.seed"
)

// readLine returns the line in a file, or "" if there is no file.
func readLine(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")), nil
}

// keepSecret returns the line in a file, which it makes first if the file is missing or empty.
func keepSecret(path string, makeOne func() string) (string, error) {
	secret, err := readLine(path)
	if err != nil {
		return "", err
	}
	if secret == "" {
		secret = makeOne()
	}
	return secret, wholefile.Write(path, []byte(secret+"\n"))
}

// keepToken returns the folder's token.
func keepToken(dir string) (string, error) {
	path := filepath.Join(dir, TokenFile)
	token, err := keepSecret(path, proof.NewToken)
	if err == nil && !proof.Required(token) {
		return "", errors.New(path + " holds no token that allot made: move it away, or name it with --nats-token-file")
	}
	return token, err
}

// newCertificate describes a certificate that is valid whatever a clock says.
func newCertificate(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, BasicConstraintsValid: true,
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC),
	}
}

// keepAuthority returns the folder's authority, which is the same at each start.
func keepAuthority(dir string) (*x509.Certificate, ed25519.PrivateKey, error) {
	text, err := keepSecret(filepath.Join(dir, authoritySeedFile), rand.Text)
	if err != nil {
		return nil, nil, err
	}
	seed := sha256.Sum256([]byte(text))
	key := ed25519.NewKeyFromSeed(seed[:])
	template := newCertificate("allot authority")
	template.SerialNumber, template.IsCA, template.KeyUsage = big.NewInt(1), true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	if err := wholefile.Write(filepath.Join(dir, authorityFile), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})); err != nil {
		return nil, nil, err
	}
	authority, err := x509.ParseCertificate(der)
	return authority, key, err
}

// newTLS makes a certificate for this run. It has the proof of secret, and is valid for localhost and the server's addresses.
func (s *Server) newTLS(secret string) (*tls.Config, error) {
	authority, authorityKey, err := keepAuthority(s.options.Dir)
	if err != nil {
		return nil, err
	}
	s.authority = authorityKey.Public().(ed25519.PublicKey)
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	encoded, err := x509.MarshalPKIXPublicKey(public)
	if err != nil {
		return nil, err
	}
	uri, err := proof.For(secret, encoded)
	if err != nil {
		return nil, err
	}
	template := newCertificate("allot")
	template.URIs, template.DNSNames = []*url.URL{uri}, []string{"localhost"}
	template.KeyUsage, template.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	for _, ip := range s.ips {
		template.IPAddresses = append(template.IPAddresses, ip.AsSlice())
	}
	der, err := x509.CreateCertificate(rand.Reader, template, authority, public, authorityKey)
	if err != nil {
		return nil, err
	}
	return &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}, nil
}
