// Package proof lets the embedded broker show that it knows a client's secret before the client sends it.
//
// The broker's certificate carries a proof: a hash of the secret, salted with the certificate's
// public key. The TLS handshake shows that the broker holds that key, and only someone who knows
// the secret can make the proof for a key. So a client needs no authority and no host name.
// The token of an agent or a source has another proof, which LoginToken describes.
package proof

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"net/url"
	"strings"
)

const (
	// tokenPrefix marks a token that a broker made, so that every client knows to ask for the proof.
	tokenPrefix = "allot1_"
	// scheme marks a proof among a certificate's URIs.
	scheme = "allot-proof"
	// slowRounds makes it costly to guess a chosen secret from its proof, which anyone who connects can see.
	slowRounds = 600_000
)

// ErrUnproved is a server that has not shown that it knows the secret.
var ErrUnproved = errors.New("the server has not proved that it knows this token or password, so it was not sent")

// NewToken returns a random token that clients send only to a broker with its proof.
func NewToken() string { return tokenPrefix + rand.Text() }

// Required reports whether a secret is from NewToken.
func Required(secret string) bool { return strings.HasPrefix(secret, tokenPrefix) }

// For returns the URI to put in a certificate whose public key, in PKIX form, is publicKey.
func For(secret string, publicKey []byte) (*url.URL, error) {
	rounds := slowRounds
	if Required(secret) {
		rounds = 1 // Its 130 random bits cannot be guessed.
	}
	hash, err := pbkdf2.Key(sha256.New, secret, append([]byte(scheme), publicKey...), rounds, sha256.Size)
	return &url.URL{Scheme: scheme, Opaque: hex.EncodeToString(hash)}, err
}

// Offered reports whether a certificate has a proof of some secret, as only an embedded broker's has.
func Offered(certificate *x509.Certificate) bool {
	for _, uri := range certificate.URIs {
		if uri.Scheme == scheme {
			return true
		}
	}
	return false
}

// Check returns ErrUnproved unless the certificate has the proof of secret.
func Check(secret string, certificate *x509.Certificate) error {
	if NamesKey(secret) {
		return checkSignature(secret, certificate)
	}
	want, err := For(secret, certificate.RawSubjectPublicKeyInfo)
	if err != nil {
		return err
	}
	for _, uri := range certificate.URIs {
		if subtle.ConstantTimeCompare([]byte(uri.String()), []byte(want.String())) == 1 {
			return nil
		}
	}
	return ErrUnproved
}
