package yarn

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/allot/schemas"
)

// writer gives each setting one line. The keys, and their order, come from the types in schemas.
type writer struct {
	bytes.Buffer
	report         *report
	plain, keyword *regexp.Regexp
}

func (d *draft) yaml() []byte {
	w := &writer{
		report:  &d.report,
		plain:   regexp.MustCompile(`^([\pL_][\pL\pN_./%-]*|[0-9.]+%)$`),
		keyword: regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null|_[0-9_].*|_)$`),
	}
	w.settings("", struct {
		Calculator schemas.Calculator `json:"resource_calculator,omitzero"`
		Minimum    schemas.Resources  `json:"minimum_allocation,omitempty"`
		Maximum    schemas.Resources  `json:"maximum_allocation,omitempty"`
	}{d.calculator, d.minimum, d.maximum})
	w.queue("", "root", d.root)
	if len(d.users) > 0 {
		w.WriteString("users:\n")
		w.settings("  ", d.users)
	}
	if len(d.mappings) > 0 {
		w.WriteString("mappings:\n")
	}
	for _, m := range d.mappings {
		fmt.Fprintf(w, "  - %s\n", w.flow(w.tokens(m)))
	}
	return w.Bytes()
}

func (w *writer) queue(indent, key string, q *queue) {
	fmt.Fprintf(w, "%s%s:\n", indent, w.text(key))
	indent += "  "
	w.settings(indent, q.Queue)
	if t := q.template; t != nil && w.flow(w.tokens(t.Queue)) != "{}" {
		w.queue(indent, "template", t)
	}
	if len(q.children) > 0 {
		fmt.Fprintf(w, "%squeues:\n", indent)
	}
	for _, child := range q.children {
		w.queue(indent+"  ", child.name, child)
	}
}

func (w *writer) settings(indent string, object any) {
	tokens := w.tokens(object)
	for w.next(tokens); tokens.PeekKind() == '"'; {
		fmt.Fprintf(w, "%s%s: %s\n", indent, w.flow(tokens), w.flow(tokens))
	}
}

func (w *writer) tokens(value any) *jsontext.Decoder {
	data, err := json.Marshal(value, json.Deterministic(true))
	w.check(err)
	return jsontext.NewDecoder(bytes.NewBuffer(data))
}

func (w *writer) next(tokens *jsontext.Decoder) jsontext.Token {
	token, err := tokens.ReadToken()
	w.check(err)
	return token
}

func (w *writer) check(err error) {
	if err != nil {
		w.report.stop(setting{line: 1, name: "the result"}, "%v", err)
	}
}

// flow returns the next value on one line.
func (w *writer) flow(tokens *jsontext.Decoder) string {
	token := w.next(tokens)
	kind := token.Kind()
	if kind == '"' {
		return w.text(token.String())
	}
	if kind != '{' && kind != '[' {
		return token.String()
	}
	var items []string
	for !w.report.stopped && tokens.PeekKind() != '}' && tokens.PeekKind() != ']' {
		item := w.flow(tokens)
		if kind == '{' {
			item += ": " + w.flow(tokens)
		}
		items = append(items, item)
	}
	return kind.String() + strings.Join(items, ", ") + w.next(tokens).String()
}

// text quotes whatever some YAML reader might not take for this very string.
func (w *writer) text(s string) string {
	if w.plain.MatchString(s) && !w.keyword.MatchString(s) {
		return s
	}
	return strconv.Quote(s)
}
