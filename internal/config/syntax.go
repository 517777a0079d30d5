package config

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"example.com/allot/schemas"
)

// The parser's cost grows with the square of each of these, so they are checked before it runs.
const (
	maxDepth    = 2 * schemas.MaxNesting
	maxKeys     = schemas.MaxQueues
	maxKeyBytes = 4 * schemas.MaxNameBytes
)

// readDocument returns the file's one document, or nil if it has none.
func readDocument(text string) (ast.Node, error) {
	tokens, err := onlyDocument(lexer.Tokenize(text))
	if err != nil || len(tokens) == 0 {
		return nil, err
	}
	lines := strings.Split(text, "\n")
	if err := checkShape(tokens, lines); err != nil {
		return nil, err
	}
	// Repeated keys are found later, where 2024 and "2024" are the same.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, syntaxError(lines, syntax.GetToken().Position.Line, syntax.GetMessage())
	}
	if err != nil {
		return nil, err
	}
	return file.Docs[0].Body, nil
}

// syntaxError adds the usual causes, which the parser's message does not name.
func syntaxError(lines []string, line int, message string) error {
	line = max(1, min(line, len(lines)))
	switch written := lines[line-1]; {
	case indentedByTab(lines, line):
		message = tabProblem
	case strings.Contains(strings.Join(lines[max(line-2, 0):line], ""), "\u00a0"):
		message += "; a no-break space on this line or the one above is not a space to YAML"
	case strings.Contains(written, "*") && !strings.Contains(written, `"*"`):
		message += "; " + starHint
	}
	return errorAt(line, "invalid YAML: %s", message)
}

const tabProblem = "indent with spaces, not tabs"

func indentedByTab(lines []string, line int) bool {
	return line >= 1 && line <= len(lines) && strings.HasPrefix(strings.TrimLeft(lines[line-1], " "), "\t")
}

// onlyDocument drops comments, directives and the marks between documents. The
// parser cannot be left to split them: it loses all that follows an empty one.
func onlyDocument(tokens token.Tokens) (token.Tokens, error) {
	var body token.Tokens
	ended, directiveLine := false, 0
	for _, t := range tokens {
		switch {
		case t.Type == token.CommentType, t.Position.Line == directiveLine:
		case t.Type == token.DirectiveType && len(body) == 0:
			directiveLine = t.Position.Line
		case t.Type == token.DocumentHeaderType, t.Type == token.DocumentEndType:
			ended = len(body) > 0
		case ended:
			return nil, errorAt(t.Position.Line, "a second document starts here; a configuration is one")
		default:
			body = append(body, t)
		}
	}
	return body, nil
}

// block is an indented mapping or list that is still open.
type block struct{ column, keys int }

// enter returns the blocks that are open at an entry in column.
func enter(open []block, column int) []block {
	for len(open) > 0 && open[len(open)-1].column > column {
		open = open[:len(open)-1]
	}
	if len(open) == 0 || open[len(open)-1].column < column {
		open = append(open, block{column: column})
	}
	return open
}

// checkShape applies the limits above. It also refuses a tab that follows spaces in an
// indent, which the parser lets pass although the nesting then depends on the editor.
func checkShape(tokens token.Tokens, lines []string) error {
	var open []block
	brackets := 0
	for i, t := range tokens {
		isEntry := t.Type == token.MappingValueType || t.Type == token.SequenceEntryType
		if isEntry && brackets == 0 && indentedByTab(lines, t.Position.Line) {
			return errorAt(t.Position.Line, "invalid YAML: %s", tabProblem)
		}
		switch before := tokens[max(i-1, 0)]; {
		case t.Type == token.MappingStartType, t.Type == token.SequenceStartType:
			brackets++
		case t.Type == token.MappingEndType, t.Type == token.SequenceEndType:
			brackets--
		case t.Type == token.SequenceEntryType:
			open = enter(open, t.Position.Column)
		case t.Type == token.MappingValueType && len(before.Value) > maxKeyBytes:
			return errorAt(t.Position.Line, "this key is too long; a name's limit is %d bytes", schemas.MaxNameBytes)
		case t.Type == token.MappingValueType && brackets == 0:
			open = enter(open, before.Position.Column)
			open[len(open)-1].keys++
			if open[len(open)-1].keys > maxKeys {
				return errorAt(t.Position.Line, "passes the limit of %d keys in one mapping, which is also the limit on queues", maxKeys)
			}
		}
		if len(open)+brackets > maxDepth {
			return errorAt(t.Position.Line, "passes the limit of %d levels of nesting; queues may have %d levels", maxDepth, schemas.MaxQueueLevels)
		}
	}
	return nil
}
