package display

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// Nodes writes a row for each node.
func Nodes(out io.Writer, nodes []schemas.ListedNode) error {
	if len(nodes) == 0 {
		return Linef(out, "No node was found.")
	}
	var s sheet
	s.row("NODE", "STATE", "PARTITION", "RACK", "RUNNING", "USED", "REASON")
	for _, n := range nodes {
		var used []string
		for _, name := range slices.Sorted(maps.Keys(n.Capacity)) {
			used = append(used, fmt.Sprintf("%s %s of %s", resourceName(name), amount(name, n.Used.Decimal(name)), amount(name, n.Capacity.Decimal(name))))
		}
		running := fmt.Sprint(n.Running)
		if n.Unseen > 0 {
			running += fmt.Sprintf(" (%d unseen)", n.Unseen)
		}
		s.row(n.Name, string(n.State), cmp.Or(n.Partition, "-"), cmp.Or(n.Rack, "-"), running, strings.Join(used, ", "), cmp.Or(n.Reason, "-"))
	}
	return s.write(out)
}
