package secrets

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, file File, text string) {
	t.Helper()
	if err := os.WriteFile(file.Path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func fileWith(t *testing.T, text string) File {
	file := File{"--flag", filepath.Join(t.TempDir(), "file")}
	write(t, file, text)
	return file
}

func newPair() (cert, key string) {
	public, private, _ := ed25519.GenerateKey(nil)
	der := got(x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private))
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: got(x509.MarshalPKCS8PrivateKey(private))}))
}

func TestALineOutlastsItsFileBeingEmptyOrGone(t *testing.T) {
	var log bytes.Buffer
	file := fileWith(t, "sesame1\n")
	line := got(Line(file, slog.New(slog.NewTextHandler(&log, nil))))
	write(t, file, "")
	seen := []string{line(), line()}
	if err := os.Remove(file.Path); err != nil {
		t.Fatal(err)
	}
	seen = append(seen, line())
	write(t, file, "sesame2\n")
	if all := strings.Join(append(seen, line()), " "); all != "sesame1 sesame1 sesame1 sesame2" {
		t.Error(all)
	}
	if strings.Count(log.String(), "WARN") != 2 || strings.Contains(log.String(), "sesame") {
		t.Errorf("want a warning of each problem, and no secret:\n%s", &log)
	}
}

func TestAPairChangesOnceBothItsFilesHave(t *testing.T) {
	oldCert, oldKey := newPair()
	newCert, newKey := newPair()
	cert, key := fileWith(t, oldCert), fileWith(t, oldKey)
	pair := got(KeyPair(cert, key, slog.New(slog.DiscardHandler)))
	old := pair()
	for i, step := range []func(){
		func() { write(t, cert, newCert) },
		func() { write(t, key, newKey[:40]) },
		func() { write(t, cert, newCert+oldCert[:40]); write(t, key, newKey) },
	} {
		step()
		if pair() != old {
			t.Errorf("it changed at step %d", i)
		}
	}
	write(t, cert, newCert)
	if pair().Leaf.Equal(old.Leaf) {
		t.Error("it never changed")
	}
}

func TestHalfABundleOfAuthoritiesIsNotTaken(t *testing.T) {
	first, _ := newPair()
	second, _ := newPair()
	file := fileWith(t, second)
	pool := got(Authorities(file, slog.New(slog.DiscardHandler)))
	old := pool()
	write(t, file, first+second[:40])
	if !pool().Equal(old) {
		t.Error("half was taken")
	}
	write(t, file, first+second)
	if pool().Equal(old) {
		t.Error("the whole was not taken")
	}
}

func newPipe(t *testing.T) File {
	pipe := File{"--flag", filepath.Join(t.TempDir(), "pipe")}
	if err := syscall.Mkfifo(pipe.Path, 0o600); err != nil {
		t.Fatal(err)
	}
	return pipe
}

func TestAPipeIsReadOnce(t *testing.T) {
	pipe := newPipe(t)
	go func() { _ = os.WriteFile(pipe.Path, []byte("sesame"), 0) }()
	// A second read would wait for ever.
	if line := got(Line(pipe, slog.New(slog.DiscardHandler)))(); line != "sesame" {
		t.Error(line)
	}
}

func TestACommandThatHangsIsKilledWithItsChildren(t *testing.T) {
	pipe := newPipe(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failure := make(chan error)
	go func() {
		_, err := Command("sleep 1000 9>'" + pipe.Path + "' & wait")(ctx)
		failure <- err
	}()
	// The pipe opens when the child starts, and ends when it dies.
	child := got(os.Open(pipe.Path))
	defer child.Close()
	cancel()
	got(io.ReadAll(child))
	if err := <-failure; !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestACommandThatNeverStopsPrintingIsRefused(t *testing.T) {
	if _, err := Command("yes")(t.Context()); err == nil || !strings.Contains(err.Error(), "more than 64 KiB") {
		t.Error(err)
	}
}
