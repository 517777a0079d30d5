package embedded

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"

	"example.com/allot/internal/broker/nats/subjects"
	"example.com/allot/internal/broker/proof"
	"example.com/allot/internal/broker/rights"
)

// AgentLogin names the login that all agents share.
const AgentLogin = "agent"

// login is a way in with fewer rights than the owner's.
type login struct {
	name, secret       string
	source             string // empty for the agents'
	publish, subscribe []string
}

// logins are those that the broker takes at present.
type logins struct {
	// mu is held while a client is let in, so none slips in between the end of a login and that of its connections.
	mu      sync.Mutex
	sources []string
	byName  map[string]login
}

// find returns the login of a token. The caller holds mu.
func (l *logins) find(token string) (login, bool) {
	secret := proof.LoginSecret(token)
	for _, known := range l.byName {
		if sameSecret(secret, known.secret) {
			return known, true
		}
	}
	return login{}, false
}

// sameSecret compares hashes, so that the time it takes tells nothing of either secret.
func sameSecret(a, b string) bool { return sha256.Sum256([]byte(a)) == sha256.Sum256([]byte(b)) }

func (l *logins) replace(sources []string, byName map[string]login) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sources, l.byName = sources, byName
}

// wantedLogins returns the logins of a cluster with these sources, without their secrets.
func (s *Server) wantedLogins(sources []string) []login {
	wanted := []login{s.newLogin(AgentLogin, rights.Holder{Role: rights.Worker})}
	for _, source := range sources {
		tenant := rights.Tenant(source)
		wanted = append(wanted, s.newLogin(tenant.Name(), tenant))
	}
	return wanted
}

func (s *Server) newLogin(name string, holder rights.Holder) login {
	made := login{name: name, source: holder.Source, publish: []string{subjects.AccountInfo}}
	for _, need := range holder.Needs(nil) {
		for _, right := range need.Rights {
			publish, subscribe := subjects.For(right, need.Topic.Name(s.options.TopicPrefix))
			made.publish = append(made.publish, publish...)
			made.subscribe = append(made.subscribe, subscribe...)
		}
	}
	return made
}

// loadLogins takes the logins of the last run, and writes nothing. Clients come back
// before the configuration is known, and give up if they are turned away.
func (s *Server) loadLogins() error {
	sources, err := s.storedSources()
	if err != nil {
		return err
	}
	loaded := map[string]login{}
	for _, stored := range s.wantedLogins(sources) {
		// KeepLogins reports a file that cannot be read.
		stored.secret, _ = s.readSecret(stored.name)
		if stored.secret != "" && checkOwnSecret(stored, loaded) == nil {
			loaded[stored.name] = stored
		}
	}
	s.logins.replace(sources, loaded)
	token := s.options.Credentials.Token
	_, limited := s.logins.find(token)
	if limited || proof.NamesKey(token) {
		return errors.New("it was given the token of an agent or a source, which would then have every right: unset ALLOT_NATS_TOKEN")
	}
	return nil
}

// checkOwnSecret refuses a copy of another login's token, since a client's rights follow from its token alone.
func checkOwnSecret(l login, others map[string]login) error {
	for _, other := range others {
		if other.secret == l.secret {
			return fmt.Errorf("it has the same token as %s: delete one of the two files", other.name)
		}
	}
	return nil
}

// Sources returns those that have logins.
func (s *Server) Sources() []string { return s.logins.sources }

// KeepLogins gives the agents and each of these sources a login, and ends every other. One whose token was
// deleted gets a new one. An error is about some logins, and the rest are in order. Make one call at a time.
func (s *Server) KeepLogins(sources []string) error {
	before, kept := s.logins.byName, map[string]login{}
	var problems []error
	for _, next := range s.wantedLogins(sources) {
		err := s.keepLogin(next, before[next.name], kept)
		if err != nil {
			problems = append(problems, fmt.Errorf("the login %s: %w", next.name, err))
		}
	}
	s.logins.replace(sources, kept)
	for name := range before {
		if before[name].secret != kept[name].secret {
			problems = append(problems, s.disconnect(name))
		}
	}
	return errors.Join(append(problems, s.removeOthers(sources))...)
}

// keepLogin adds a login to kept, if it has or can be given a token.
func (s *Server) keepLogin(next, before login, kept map[string]login) (err error) {
	next.secret, err = s.keepSecretOf(next, before.secret)
	if next.secret == "" {
		return err
	}
	copied := checkOwnSecret(next, kept)
	if copied != nil {
		return copied
	}
	kept[next.name] = next
	if next.secret != before.secret {
		s.options.Logger.Info("the embedded broker has a new login", "login", next.name, "file", s.loginFile(next.name, JoinFile))
	}
	return err
}
