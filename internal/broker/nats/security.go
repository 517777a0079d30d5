package nats

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	natsgo "github.com/nats-io/nats.go"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/proof"
)

var errURL = errors.New("the NATS URL is not like nats://host:port (any password in it must be percent-encoded)")

// Check refuses options that cannot work, without connecting.
func (o Options) Check() error {
	if strings.Trim(o.URL, ", ") == "" {
		return errors.New("no NATS URL was given")
	}
	if _, err := o.servers(); err != nil {
		return err
	}
	ways := 0
	for _, given := range []bool{strings.Contains(o.URL, "@"), o.Credentials != broker.Credentials{}, o.CredsFile != ""} {
		if given {
			ways++
		}
	}
	if ways > 1 {
		return errors.New("give NATS credentials in one way only: a user and password, a token, a creds file or the URL")
	}
	return o.Credentials.Check()
}

// servers parses the URL of each server.
func (o Options) servers() (servers []*url.URL, _ error) {
	for server := range strings.SplitSeq(o.URL, ",") {
		server = strings.TrimSpace(server)
		switch {
		case server == "":
			continue
		case strings.Contains(server, "://"):
		case strings.Contains(server, "@"):
			return nil, errURL
		default:
			server = "nats://" + server
		}
		// The parser's own errors quote the URL, or what it took for the port.
		parsed, err := url.Parse(server)
		if err != nil || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
			return nil, errURL
		}
		servers = append(servers, parsed)
	}
	return servers, nil
}

// Anonymous reports whether the options have no way to log in.
func (o Options) Anonymous() bool {
	return o.Credentials == broker.Credentials{} && o.CredsFile == "" && o.SavedToken == "" && !strings.Contains(o.URL, "@")
}

// Address returns the server's host and port, if the URL names just one.
func (o Options) Address() (host string, port uint16, ok bool) {
	servers, _ := o.servers()
	if len(servers) != 1 {
		return "", 0, false
	}
	number, err := strconv.ParseUint(cmp.Or(servers[0].Port(), strconv.Itoa(natsgo.DefaultPort)), 10, 16)
	return servers[0].Hostname(), uint16(number), err == nil
}

// hosts leaves out what may be a password or token, for error messages.
func hosts(urls string) string { return urls[strings.LastIndexByte(urls, '@')+1:] }

// explainLogin puts the cause first, if err is from a server that turned a connection away.
func (o Options) explainLogin(err error) error {
	switch {
	case o.SavedToken != "" && (errors.Is(err, proof.ErrUnproved) || errors.Is(err, natsgo.ErrSecureConnWanted)):
		return fmt.Errorf("this is not the embedded broker that you ran at this address, so it got no token. "+
			"If you trust what listens there now, delete %s: %w", o.SavedToken, err)
	case errors.Is(err, proof.ErrUnproved):
		return fmt.Errorf("wrong password or token, or not the broker that it is for: %w", err)
	case o.Anonymous() && isEmbedded(err):
		return errors.New("the broker needs credentials, and none were given. It is an embedded one: " +
			"ask whoever runs it for the line in one of the files called `join` in its data folder")
	case errors.Is(err, natsgo.ErrTLS) && broker.HungUp(err): // before its alert could be read
		return fmt.Errorf("the broker hung up, as it does when a client certificate is missing or not trusted: %w", err)
	case !errors.Is(err, natsgo.ErrAuthorization):
		return broker.ExplainTLS(err)
	case o.Anonymous():
		return fmt.Errorf("the broker needs credentials, and none were given: %w", err)
	}
	return fmt.Errorf("wrong user or password, token or creds file: %w", err)
}
