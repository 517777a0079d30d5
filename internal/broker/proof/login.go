package proof

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"strings"
)

// keySeparator comes between a login's secret and its broker's key.
const keySeparator = "."

// LoginToken returns the token of a login with fewer rights than the broker's owner. Its holders must not
// be able to pose as the broker, even to each other. So it names the key of the broker's authority, and the
// proof is that authority's signature. A broker without TLS has no key, and gives out the bare secret.
func LoginToken(secret string, authority ed25519.PublicKey) string {
	if authority == nil {
		return secret
	}
	return tokenPrefix + secret + keySeparator + base64.RawURLEncoding.EncodeToString(authority)
}

// LoginSecret undoes LoginToken.
func LoginSecret(token string) string {
	secret, _, _ := strings.Cut(strings.TrimPrefix(token, tokenPrefix), keySeparator)
	return secret
}

// NamesKey reports whether a token is from LoginToken, with a key.
func NamesKey(token string) bool { return Required(token) && strings.Contains(token, keySeparator) }

// checkSignature returns ErrUnproved unless the authority that a token names has signed the certificate.
func checkSignature(token string, certificate *x509.Certificate) error {
	_, encoded, _ := strings.Cut(token, keySeparator)
	key, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || len(key) != ed25519.PublicKeySize || !ed25519.Verify(key, certificate.RawTBSCertificate, certificate.Signature) {
		return ErrUnproved
	}
	return nil
}
