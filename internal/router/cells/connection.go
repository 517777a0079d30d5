package cells

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/login"
	"example.com/allot/schemas"
)

// connection has the keys that are named like the broker's flags.
type connection struct {
	Kafka hosts  `json:"kafka"`
	NATS  string `json:"nats"`

	TLS  *bool  `json:"tls"`
	CA   string `json:"tls_ca"`
	Cert string `json:"tls_cert"`
	Key  string `json:"tls_key"`

	SASL         string            `json:"sasl"`
	User         string            `json:"broker_user"`
	PasswordFile string            `json:"broker_password_file"`
	TokenFile    string            `json:"nats_token_file"`
	Creds        string            `json:"nats_creds"`
	OAuthFile    string            `json:"oauth_token_file"`
	OAuthCommand string            `json:"oauth_token_command"`
	Extensions   map[string]string `json:"sasl_extension"`
}

// hosts is a list, or a text with commas as the flag takes.
type hosts []string

// UnmarshalJSON reads either form.
func (h *hosts) UnmarshalJSON(data []byte) error {
	var items []jsontext.Value
	if json.Unmarshal(data, &items) != nil {
		items = []jsontext.Value{data}
	}
	for _, item := range items {
		var text string
		// Within braces, the YAML library reads [host:9092] as a list of mappings.
		var ports map[string]int
		switch {
		case json.Unmarshal(item, &text) == nil:
		case json.Unmarshal(item, &ports) == nil && len(ports) == 1:
			for host, port := range ports {
				text = net.JoinHostPort(host, strconv.Itoa(port))
			}
		default:
			return errors.New("must be host:port, or a list of those")
		}
		for host := range strings.SplitSeq(text, ",") {
			*h = append(*h, strings.TrimSpace(host))
		}
	}
	return nil
}

// options returns what to dial. Only a cell on the front's own broker gets the front's TLS settings and login, each unless it has its own.
func (c connection) options(name, folder string, front connect.Options) (connect.Options, error) {
	if err := c.check(); err != nil {
		return connect.Options{}, err
	}
	options := connect.Options{Kafka: c.Kafka, NATS: c.NATS, ClientID: front.ClientID}
	if c.Kafka == nil && c.NATS == "" || isWithin(options, front) {
		options = front
	}
	if front.Logger != nil {
		options.Logger = front.Logger.With("cell", name)
	}
	at := func(path string) string {
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(folder, path)
	}
	tls := login.TLS{On: c.TLS != nil && *c.TLS, CA: at(c.CA), Cert: at(c.Cert), Key: at(c.Key)}
	if c.TLS != nil || tls != (login.TLS{}) {
		if err := tls.Apply(&options, keyOf); err != nil {
			return options, atItsKey(err)
		}
	}
	account := login.Account{
		SASL: c.SASL, User: c.User, PasswordFile: at(c.PasswordFile), TokenFile: at(c.TokenFile), Creds: at(c.Creds),
		OAuthFile: at(c.OAuthFile), OAuthCommand: c.OAuthCommand, Extensions: c.Extensions,
	}
	if !reflect.ValueOf(account).IsZero() {
		account.SASL = cmp.Or(account.SASL, options.SASL)
		if err := account.Apply(&options, keyOf); err != nil {
			return options, atItsKey(err)
		}
	}
	return options, options.Check()
}

func (c connection) check() error {
	switch {
	case strings.Contains(c.NATS, "@"):
		return fault("nats", "must hold no login: give broker_user and broker_password_file, or nats_token_file")
	case c.NATS != "" && slices.ContainsFunc(addresses(connect.Options{NATS: c.NATS}), isNoAddress):
		return fault("nats", "must be like nats://host:4222")
	case c.Kafka != nil && slices.ContainsFunc(addresses(connect.Options{Kafka: c.Kafka}), isNoAddress):
		return fault("kafka", "must be host:port, or a list of those")
	case c.Cert != "" && c.Key == "":
		return fault("tls_cert", "needs tls_key")
	case c.Cert == "" && c.Key != "":
		return fault("tls_key", "needs tls_cert")
	case c.TLS != nil && !*c.TLS && c.CA+c.Cert != "":
		return fault("tls", "false contradicts the other tls keys")
	case c.OAuthFile != "" && c.OAuthCommand != "":
		return fault("oauth_token_command", "cannot stand beside oauth_token_file")
	}
	return nil
}

func keyOf(flag string) string { return strings.ReplaceAll(flag, "-", "_") }

// atItsKey gives an error about a file, which begins with the key, that key's line.
func atItsKey(err error) error {
	key, problem, found := strings.Cut(err.Error(), ": ")
	if !found || strings.Contains(key, " ") {
		return err
	}
	return &schemas.FieldError{Path: []string{key}, Problem: problem}
}

// addresses returns the host:port of each of a broker's servers.
func addresses(options connect.Options) (found []string) {
	for _, host := range options.Kafka {
		found = append(found, strings.ToLower(host))
	}
	if len(found) > 0 {
		return found
	}
	for server := range strings.SplitSeq(cmp.Or(options.NATS, connect.EmbeddedAddress), ",") {
		server = strings.TrimSpace(server)
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		parsed, err := url.Parse(server)
		if err != nil {
			return []string{""}
		}
		found = append(found, net.JoinHostPort(strings.ToLower(parsed.Hostname()), cmp.Or(parsed.Port(), "4222")))
	}
	return found
}

func isNoAddress(address string) bool {
	host, port, err := net.SplitHostPort(address)
	_, portErr := strconv.ParseUint(port, 10, 16)
	return err != nil || portErr != nil || host == ""
}

// isWithin reports whether every server of a broker is one of the front's.
func isWithin(own, front connect.Options) bool {
	fronts := addresses(front)
	sameKind := (own.Kafka != nil) == (len(front.Kafka) > 0) && (own.Kafka == nil || own.NATS == "")
	return sameKind && !slices.ContainsFunc(addresses(own), func(address string) bool { return !slices.Contains(fronts, address) })
}

// sameTopics reports whether two sets of topics have one prefix, and a server in common.
func sameTopics(a, b connect.Options) bool {
	if cmp.Or(a.TopicPrefix, connect.DefaultPrefix) != cmp.Or(b.TopicPrefix, connect.DefaultPrefix) {
		return false
	}
	plain := strings.NewReplacer("localhost:", "127.0.0.1:")
	for _, one := range addresses(a) {
		if slices.ContainsFunc(addresses(b), func(other string) bool { return plain.Replace(one) == plain.Replace(other) }) {
			return true
		}
	}
	return false
}
