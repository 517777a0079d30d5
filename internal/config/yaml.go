package config

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// builder turns YAML's syntax tree into values.
type builder struct {
	anchors map[string]*value
	// merged counts the entries that merge keys have gone through.
	merged int
}

const (
	maxMerged = 1 << 20
	starHint  = `a * that means everyone needs quotes: "*"`
)

func newBuilder() *builder { return &builder{anchors: map[string]*value{}} }

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }

func (b *builder) build(node ast.Node) (*value, error) {
	switch node := node.(type) {
	case nil:
		return newScalar(1, "null"), nil
	case *ast.MappingNode:
		return b.buildObject(lineOf(node), node.Values)
	case *ast.MappingValueNode:
		return b.buildObject(lineOf(node), []*ast.MappingValueNode{node})
	case *ast.SequenceNode:
		return b.buildList(node)
	case *ast.AnchorNode:
		// An anchor is known only once its value is whole, so nothing can hold itself.
		v, err := b.build(node.Value)
		b.anchors[node.Name.GetToken().Value] = v
		return v, err
	case *ast.AliasNode:
		name := node.Value.GetToken().Value
		if v := b.anchors[name]; v != nil {
			return v, nil
		}
		return nil, errorAt(lineOf(node), "no anchor %.64q is complete before this alias; %s", name, starHint)
	case *ast.TagNode:
		text, err := keyText(node)
		return newString(lineOf(node), text), err
	}
	return buildScalar(node)
}

func (b *builder) buildList(node *ast.SequenceNode) (*value, error) {
	list := &value{line: lineOf(node), kind: '['}
	for _, item := range node.Values {
		v, err := b.build(item)
		if err != nil {
			return nil, err
		}
		if err := list.add(member{line: v.line, value: v}); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (b *builder) buildObject(line int, entries []*ast.MappingValueNode) (*value, error) {
	object := &value{line: line, kind: '{'}
	lines := make(map[string]int, len(entries))
	var merges []member
	for _, entry := range entries {
		key, err := keyText(entry.Key)
		if err != nil {
			return nil, err
		}
		v, err := b.build(entry.Value)
		if err != nil {
			return nil, err
		}
		m := member{key: key, line: lineOf(entry.Key), value: v}
		if first, repeated := lines[key]; repeated {
			return nil, errorAt(m.line, "the key %.64q is repeated; it is first on line %d", key, first)
		}
		lines[key] = m.line
		if entry.Key.IsMergeKey() {
			merges = append(merges, m)
		} else if err := object.add(m); err != nil {
			return nil, err
		}
	}
	if len(merges) == 1 && merges[0].value.kind == '[' {
		merges = merges[0].value.members
	}
	return object, b.merge(object, merges, lines)
}

// merge adds what object lacks from each source in turn, so its own keys win, then the earlier source's.
func (b *builder) merge(object *value, sources []member, lines map[string]int) error {
	for _, source := range sources {
		if source.value.kind != '{' {
			return errorAt(source.line, "<< takes a mapping, or a list of mappings")
		}
		b.merged += 1 + len(source.value.members)
		if b.merged > maxMerged {
			return errorAt(object.line, "merge keys pass the limit of %d entries", maxMerged)
		}
		for _, m := range source.value.members {
			if _, has := lines[m.key]; has {
				continue
			}
			lines[m.key] = m.line
			if err := object.add(m); err != nil {
				return err
			}
		}
	}
	return nil
}

// keyText returns a scalar as it is written, so that 2024, 007 and true can be names.
func keyText(node ast.Node) (string, error) {
	switch node := node.(type) {
	case *ast.MappingKeyNode:
		return keyText(node.Value)
	case *ast.TagNode:
		if node.Start.Value != "!!str" {
			return "", errorAt(lineOf(node), "the tag %.64q is not supported", node.Start.Value)
		}
		return keyText(node.Value)
	case *ast.LiteralNode:
		return node.Value.Value, nil
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.NullNode, *ast.InfinityNode, *ast.NanNode, *ast.MergeKeyNode:
		return node.GetToken().Value, nil
	case nil:
		return "", nil
	}
	return "", errorAt(lineOf(node), "expected a plain name here; %s", starHint)
}

func buildScalar(node ast.Node) (*value, error) {
	line := lineOf(node)
	text, err := keyText(node)
	if err != nil {
		return nil, err
	}
	written := node.GetToken().Type
	plain := written != token.SingleQuoteType && written != token.DoubleQuoteType && node.Type() != ast.LiteralType
	if number := jsontext.Value(text); plain && number.Kind() == '0' && number.IsValid() {
		return newScalar(line, text), nil // Its digits are kept, so nothing is rounded.
	}
	switch node := node.(type) {
	case *ast.NullNode:
		return newScalar(line, "null"), nil
	case *ast.BoolNode:
		return newScalar(line, strconv.FormatBool(node.Value)), nil
	case *ast.FloatNode:
		return newScalar(line, strconv.FormatFloat(node.Value, 'g', -1, 64)), nil
	case *ast.IntegerNode:
		if digits := strings.TrimLeft(text, "+-"); len(digits) > 1 && digits[0] == '0' && !strings.ContainsAny(digits, "xob") {
			return nil, errorAt(line, "%.64s could be octal or decimal: drop the leading 0, or put a name in quotes", text)
		}
		return newScalar(line, fmt.Sprint(node.Value)), nil
	}
	return newString(line, text), nil
}
