package proof

import (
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
