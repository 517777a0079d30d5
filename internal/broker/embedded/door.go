package embedded

import (
	"errors"
	"log/slog"
	"math"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats/subjects"
)

// door lets clients into one NATS server. The owner gets the account that has the streams.
//
// Every other login gets an account of its own, which imports just the subjects that it may use. Permissions
// alone would not do: all would share the inboxes, and NATS sends a reply to any subject that a request
// names, so a tenant could have the server write its records to the admin topic or the journal.
type door struct {
	nats   *server.Server
	owner  broker.Credentials
	logins *logins
	logger *slog.Logger
}

// Check implements server.Authentication.
func (d *door) Check(client server.ClientAuthentication) bool {
	shown := client.GetOpts()
	if d.isOwner(shown) {
		return true
	}
	d.logins.mu.Lock()
	defer d.logins.mu.Unlock()
	login, found := d.logins.find(shown.Token)
	if !found {
		return false
	}
	account, err := d.accountOf(login)
	if err != nil {
		d.logger.Error("the embedded broker cannot give a login its rights", "login", login.name, "error", err)
		return false
	}
	// The permissions tell a client what it lacks, where the account would only leave it without an answer.
	client.RegisterUser(&server.User{Username: login.name, Account: account, Permissions: &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: login.publish},
		Subscribe: &server.SubjectPermission{Allow: slices.Concat(login.subscribe, []string{"_INBOX.>"})},
	}})
	return true
}

func (d *door) isOwner(shown *server.ClientOpts) bool {
	if d.owner.Token != "" {
		return sameSecret(shown.Token, d.owner.Token)
	}
	return shown.Username == d.owner.User && sameSecret(shown.Password, d.owner.Password)
}

// accountOf makes a login's account when its first client comes.
func (d *door) accountOf(login login) (*server.Account, error) {
	account, isNew := d.nats.LookupOrRegisterAccount(login.name)
	if !isNew {
		return account, nil
	}
	var problems []error
	for _, subject := range login.publish {
		problems = append(problems, d.importRequests(account, subject))
	}
	for _, subject := range login.subscribe {
		problems = append(problems, d.importMessages(account, subject))
	}
	return account, errors.Join(problems...)
}

// importRequests carries what an account publishes to the streams, and the replies back into that account.
func (d *door) importRequests(account *server.Account, subject string) error {
	replies := server.Singleton
	if strings.HasPrefix(subject, subjects.DirectGet) {
		replies = server.Streamed
	}
	streams := d.nats.GlobalAccount()
	err := streams.AddServiceExportWithResponse(subject, replies, []*server.Account{account})
	if err != nil {
		return err
	}
	return account.AddServiceImport(streams, subject, subject)
}

func (d *door) importMessages(account *server.Account, subject string) error {
	streams := d.nats.GlobalAccount()
	err := streams.AddStreamExport(subject, []*server.Account{account})
	if err != nil {
		return err
	}
	return account.AddStreamImport(streams, subject, "")
}

// disconnect closes every connection of a login.
func (s *Server) disconnect(login string) error {
	nats := s.nats.Load()
	open, err := nats.Connz(&server.ConnzOptions{Account: login, Limit: math.MaxInt32})
	if err != nil {
		return err
	}
	for _, connection := range open.Conns {
		_ = nats.DisconnectClientByID(connection.Cid) // It fails only for one that has closed meanwhile.
	}
	return nil
}
