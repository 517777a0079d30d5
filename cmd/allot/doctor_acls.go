package main

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/rights"
	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/cli/doctor"
	"example.com/allot/schemas"
)

// loginACLs is what doctor --acls prints for one login.
type loginACLs struct {
	Login     string       `json:"login"`
	Principal string       `json:"principal"`
	ACLs      []doctor.ACL `json:"acls"`
}

// listACLs gives each holder the principal that one of renames names, or else one made of the prefix and its name.
func listACLs(holders []rights.Holder, prefix string, renames []string) ([]loginACLs, error) {
	err := broker.CheckName(schemas.TopicRequests.Name(prefix))
	if err != nil {
		return nil, usagef("--topic-prefix %q cannot begin a topic's name", prefix)
	}
	var logins []loginACLs
	var names []string
	for _, holder := range holders {
		names = append(names, holder.Name())
		logins = append(logins, loginACLs{holder.Name(), "User:" + prefix + "-" + holder.Name(), doctor.ACLs(holder, prefix)})
	}
	for _, rename := range renames {
		name, principal, _ := strings.Cut(rename, "=")
		i := slices.Index(names, name)
		if i < 0 {
			return nil, usagef("--principal names %q, and the logins are %s", name, strings.Join(names, ", "))
		}
		if !regexp.MustCompile(`^\w+:.`).MatchString(principal) || display.Escape(principal) != principal {
			return nil, usagef("--principal is like %s=User:NAME, not %q", name, rename)
		}
		logins[i].Principal = principal
	}
	return logins, nil
}

// printACLs writes a script for sh.
func printACLs(out io.Writer, logins []loginACLs, kafka []string) error {
	var script strings.Builder
	var server []string
	if len(kafka) > 0 {
		server = []string{"--bootstrap-server", strings.Join(kafka, ",")}
		script.WriteString("# sh -e THIS-FILE [--command-config FILE]\n")
	} else {
		script.WriteString("# sh -e THIS-FILE --bootstrap-server HOST:PORT [--command-config FILE]\n")
	}
	for _, login := range logins {
		fmt.Fprintf(&script, "\n# %s\n", login.Login)
		for _, acl := range login.ACLs {
			script.WriteString(`kafka-acls.sh "$@"`)
			for _, argument := range slices.Concat(server, acl.Arguments(login.Principal)) {
				script.WriteString(" " + shellWord(argument))
			}
			script.WriteString("\n")
		}
	}
	_, err := io.WriteString(out, script.String())
	return err
}
