package proof

import (
	"crypto/ed25519"
	"crypto/x509"
	"errors"
	"net/url"
	"testing"
)

func TestAProofHoldsForOneSecretAndOneKey(t *testing.T) {
	for _, secret := range []string{NewToken(), "a chosen password"} {
		uri, err := For(secret, []byte("key"))
		if err != nil {
			t.Fatal(err)
		}
		own := &x509.Certificate{RawSubjectPublicKeyInfo: []byte("key"), URIs: []*url.URL{uri}}
		if err := Check(secret, own); err != nil || !Offered(own) {
			t.Errorf("its own certificate gives %v", err)
		}
		if err := Check(NewToken(), own); !errors.Is(err, ErrUnproved) {
			t.Errorf("another secret gives %v", err)
		}
		copied := &x509.Certificate{RawSubjectPublicKeyInfo: []byte("another key"), URIs: own.URIs}
		if err := Check(secret, copied); !errors.Is(err, ErrUnproved) {
			t.Errorf("the proof, copied to another key's certificate, gives %v", err)
		}
	}
}

func TestALoginsTokenGivesNoMeansToProve(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	token := LoginToken("SECRET", public)
	signed := &x509.Certificate{RawTBSCertificate: []byte("body"), Signature: ed25519.Sign(private, []byte("body"))}
	err = Check(token, signed)
	if err != nil {
		t.Errorf("the authority's certificate gives %v", err)
	}
	uri, err := For(token, nil)
	if err != nil {
		t.Fatal(err)
	}
	forged := &x509.Certificate{RawTBSCertificate: []byte("another body"), Signature: signed.Signature, URIs: []*url.URL{uri}}
	if !errors.Is(Check(token, forged), ErrUnproved) || !errors.Is(Check(token[:len(token)-3], signed), ErrUnproved) {
		t.Error("a hash of the token, or a key that is cut short, passed for a proof")
	}
}
