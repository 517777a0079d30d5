package embedded

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/allot/internal/broker/proof"
	"example.com/allot/internal/broker/rights"
	"example.com/allot/internal/wholefile"
	"example.com/allot/schemas"
)

const (
	// JoinFile holds the shell line that lets another user or machine in.
	JoinFile = "join"
	// LoginsFolder has a folder for each login, with a TokenFile and a JoinFile like the owner's.
	LoginsFolder = "logins"

	// These describe what rand.Text returns.
	secretLength  = 26
	secretLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
)

func (s *Server) loginFile(login, file string) string {
	return filepath.Join(s.options.Dir, LoginsFolder, login, file)
}

// JoinAddress is where other machines reach the server or, if they cannot, where this one does.
func (s *Server) JoinAddress() netip.AddrPort {
	addresses := s.Addresses()
	outside := slices.IndexFunc(addresses, func(address netip.AddrPort) bool { return !address.Addr().IsLoopback() })
	return addresses[max(outside, 0)]
}

// JoinLine is the content of a JoinFile. A tenant's names its source, which every command of theirs needs.
func (s *Server) JoinLine(token, source string) []byte {
	// export is built into the shell, so the token shows on no process's command line.
	line := fmt.Appendf(nil, "export ALLOT_NATS='nats://%s' ALLOT_NATS_TOKEN=%s", s.JoinAddress(), token)
	if source != "" {
		line = append(line, " ALLOT_SOURCE="+source...)
	}
	return append(line, '\n')
}

// storedSources returns the sources that have a folder.
func (s *Server) storedSources() (sources []string, _ error) {
	entries, err := os.ReadDir(filepath.Join(s.options.Dir, LoginsFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		source, isTenant := strings.CutPrefix(entry.Name(), rights.TenantPrefix)
		if isTenant && schemas.ValidSourceName(source) {
			sources = append(sources, source)
		}
	}
	return sources, err
}

// errNotMade is a token that somebody chose or damaged. It might be guessed, or not be one word in a shell.
var errNotMade = errors.New("holds no token that allot made: delete it")

// readSecret returns "" if a login's token is missing or empty.
func (s *Server) readSecret(login string) (string, error) {
	path := s.loginFile(login, TokenFile)
	token, err := readLine(path)
	if err != nil || token == "" {
		return "", err
	}
	secret := proof.LoginSecret(token)
	if len(secret) < secretLength || strings.Trim(secret, secretLetters) != "" {
		return "", fmt.Errorf("%s %w", path, errNotMade)
	}
	return secret, nil
}

// keepSecretOf returns a login's secret, and makes one if it has none. With an error, it may still return one that is good.
func (s *Server) keepSecretOf(l login, before string) (string, error) {
	secret, err := s.readSecret(l.name)
	switch {
	case errors.Is(err, errNotMade):
		return "", err
	case err != nil:
		return before, err // A passing fault, such as too many open files, should lock nobody out.
	case secret == before && s.written[l.name] && exists(s.loginFile(l.name, JoinFile)):
		return secret, nil
	case secret != "":
		return secret, s.writeLogin(l, secret)
	}
	secret = rand.Text()
	err = s.writeLogin(l, secret)
	if err != nil {
		return "", err
	}
	return secret, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// writeLogin is needed once in each run even for an old login, since the address or the authority may have changed.
func (s *Server) writeLogin(l login, secret string) error {
	s.written[l.name] = false
	token := proof.LoginToken(secret, s.authority)
	path := s.loginFile(l.name, TokenFile)
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err != nil {
		return err
	}
	err = errors.Join(wholefile.Write(path, []byte(token+"\n")), wholefile.Write(s.loginFile(l.name, JoinFile), s.JoinLine(token, l.source)))
	s.written[l.name] = err == nil
	return err
}

// removeOthers deletes the logins of all other sources, so that a later source of the same name gets a token of its own.
func (s *Server) removeOthers(sources []string) error {
	stored, err := s.storedSources()
	for _, source := range stored {
		if slices.Contains(sources, source) {
			continue
		}
		login := rights.Tenant(source).Name()
		delete(s.written, login)
		// The token goes by itself first, since that waits for the disk.
		path := s.loginFile(login, TokenFile)
		err = errors.Join(err, wholefile.Remove(path), os.RemoveAll(filepath.Dir(path)))
	}
	return err
}
