package workload

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"example.com/allot/internal/jsonl"
	"example.com/allot/schemas"
)

// DefaultNodes is about the size of the cluster on which SWIM's 2009 traces were recorded.
const DefaultNodes = "600:vcores=8,memory_mb=16384"

const maxNodes = 1_000_000

// ErrNodeSpec marks a mistake in a spec itself, as opposed to one in a file that it names.
var ErrNodeSpec = errors.New("want a node file, or a group like 100:vcores=1,memory_mb=4096")

// Nodes returns each node's heartbeat, with no time. The spec is groups of
// nodes, like DefaultNodes, or else the name of a file: one with such groups on its lines,
// or the list of nodes that comes with an SWF, Rumen or Alibaba trace.
func Nodes(spec string) ([]*schemas.Heartbeat, error) {
	nodes, groupErr := appendGroups(nil, spec)
	if groupErr == nil {
		return nodes, nil
	}
	file, err := os.Open(spec)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%w; %q is no file, and %w", ErrNodeSpec, spec, groupErr)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	nodes, err = readNodes(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", spec, err)
	}
	return nodes, nil
}

// readNodes refuses the whole file for one bad row, since a smaller cluster would change every result.
func readNodes(in io.Reader) (nodes []*schemas.Heartbeat, err error) {
	in, head, err := unpack(in)
	if err != nil {
		return nil, err
	}
	switch {
	case strings.HasPrefix(strings.TrimSpace(head), "{"), strings.Contains(head, `"children"`):
		nodes, err = readTopology(in)
	case hasAlibabaHeader(head):
		nodes, err = readNodeRows(in, (&table{isHeader: hasAlibabaHeader}).appendAlibabaNode)
	default:
		nodes, err = readNodeRows(in, appendGroupOrMachines)
	}
	if err != nil {
		return nil, err
	}
	if len(nodes) == 0 {
		return nil, errors.New("the file has no nodes")
	}
	if len(nodes) > maxNodes {
		return nil, fmt.Errorf("a cluster has at most %d nodes", maxNodes)
	}
	seen := map[string]bool{}
	for _, node := range nodes {
		if seen[node.Node] {
			return nil, fmt.Errorf("the node %q is given twice", node.Node)
		}
		seen[node.Node] = true
	}
	return nodes, nil
}

func readNodeRows(in io.Reader, add func([]*schemas.Heartbeat, string) ([]*schemas.Heartbeat, error)) (nodes []*schemas.Heartbeat, _ error) {
	err := eachLine(in, func(line jsonl.Line) error {
		row, err := textOf(line)
		if err == nil {
			nodes, err = add(nodes, row)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", line.Number, err)
		}
		return nil
	})
	return nodes, err
}

func appendGroupOrMachines(nodes []*schemas.Heartbeat, row string) ([]*schemas.Heartbeat, error) {
	row, _, _ = strings.Cut(row, "#")
	row = strings.TrimSpace(row)
	switch fields := fieldsOf(row, machineFields); {
	case row == "" || row[0] == ';':
		return nodes, nil
	case strings.ContainsAny(row, ":="):
		return appendGroups(nodes, row)
	case len(fields) == machineFields:
		return appendMachines(nodes, fields)
	default:
		return nil, fmt.Errorf("want a group like %s, or the %d fields of an SWF log's .machines; found %d fields", DefaultNodes, machineFields, len(fields))
	}
}
