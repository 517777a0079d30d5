package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/schemas"
)

// namedAtMost bounds the names that one sentence lists.
const namedAtMost = 5

// whatIsMissing names the partition, resource, node or label that a request needs and that no node has, in whatever state.
// It returns nothing if some node has them all, and is large enough. The examples stand for all nodes.
func (x *Reporter) whatIsMissing(r *ledger.Request, examples []*ledger.Node) (because, remedy string) {
	p, sh := x.l.Owner(r).Queue.Partition, x.l.Shape(r)
	var nodes []*ledger.Node
	for _, n := range examples {
		if x.index.Serves(n.Partition, r) {
			nodes = append(nodes, n)
		}
	}
	if len(nodes) == 0 {
		return x.missingPartition(p)
	}

	subject := "no node"
	if len(nodes) < len(examples) {
		subject += " in " + partitionName(p)
	}
	for _, name := range slices.Sorted(maps.Keys(sh.Resources.InMilli())) {
		at := slices.Index(x.l.Names, name)
		if at < 0 || largest(nodes).At(at) == 0 {
			return fmt.Sprintf("%s has the resource %q; there is only %s", subject, name, some(slices.Sorted(maps.Keys(x.present(nodes))), "and")),
				fmt.Sprintf("a node with %q in its capacity, or a request without it", name)
		}
	}

	f := x.index.Filter(r, p, fit.Waiting{})
	if f.Widest != fit.Anywhere {
		nodes = slices.DeleteFunc(nodes, func(n *ledger.Node) bool { return f.Distance(n) > f.Widest })
		subject = "no node that it is confined to"
	}
	if len(nodes) == 0 {
		return x.missingPlaces(p, x.l.Extras(r))
	}

	for _, wanted := range sh.Require {
		lacks := func(n *ledger.Node) bool { return !hasLabel(n, wanted) }
		having := slices.DeleteFunc(slices.Clone(nodes), lacks)
		if len(having) == 0 {
			return fmt.Sprintf("%s has the label %s%s", subject, label(wanted), otherValues(nodes, wanted.Key)),
				fmt.Sprintf("a node with the label %s, or a request that does not require it", label(wanted))
		}
		nodes, subject = having, subject+" with "+label(wanted)
	}

	if gpus.IsFraction(x.l, sh.Size) && !slices.ContainsFunc(nodes, func(n *ledger.Node) bool { return gpus.Shared(x.l, n) }) {
		return "it needs a part of a GPU, and " + subject + " names its GPUs", "a node whose heartbeat has devices, as allot agent's does, or a request for a whole gpu"
	}
	if most := largest(nodes); !sh.Size.Fits(most) {
		at := sh.Size.Lacking(most)
		name := x.l.Names[at]
		return fmt.Sprintf("it needs %s %s, and %s has more than %s", x.amount(sh.Size, at), name, subject, x.amount(most, at)),
			fmt.Sprintf("a node with %s %s, or a request for at most %s", x.amount(sh.Size, at), name, x.amount(most, at))
	}
	return "", ""
}

func (x *Reporter) missingPartition(p *ledger.Partition) (because, remedy string) {
	var others []string
	for _, other := range x.l.Partitions {
		if other.Nodes > 0 {
			others = append(others, partitionName(other))
		}
	}
	if len(others) == 0 {
		return "the cluster has no node", "a node, such as one that allot agent adds"
	}
	return fmt.Sprintf("no node is in %s; there are nodes in %s", partitionName(p), some(others, "and")),
		fmt.Sprintf("a node in %s, or a request for another partition", partitionName(p))
}

func (x *Reporter) missingPlaces(p *ledger.Partition, asked *terms.Extras) (because, remedy string) {
	var places []string
	for _, name := range asked.Nodes[:min(len(asked.Nodes), namedAtMost+1)] {
		places = append(places, fmt.Sprintf("node %q", name))
	}
	for _, name := range asked.Racks[:min(len(asked.Racks), namedAtMost+1)] {
		places = append(places, fmt.Sprintf("rack %q", name))
	}
	only := some(places, "or")
	return fmt.Sprintf("it may run only on %s, which %s does not have", only, partitionName(p)),
		fmt.Sprintf("%s joining that partition, or a request that allows other places", only)
}

// present returns the resources that some of the nodes have.
func (x *Reporter) present(nodes []*ledger.Node) schemas.Resources {
	amounts := x.named(largest(nodes))
	maps.DeleteFunc(amounts, func(_ string, amount int64) bool { return amount == 0 })
	return amounts
}

// largest returns the most that any of the nodes has of each resource.
func largest(nodes []*ledger.Node) (most resource.Vector) {
	for _, n := range nodes {
		most = most.Max(n.Capacity)
	}
	return most
}

// otherValues tells which values the nodes do have for a label, so that a slip shows.
func otherValues(nodes []*ledger.Node, key string) string {
	values := map[string]bool{}
	for _, n := range nodes {
		if value, has := n.Labels[key]; has && len(values) <= namedAtMost {
			values[value] = true
		}
	}
	if len(values) == 0 {
		return ""
	}
	return fmt.Sprintf("; there is only %s=%s", key, some(slices.Sorted(maps.Keys(values)), "and"))
}

func hasLabel(n *ledger.Node, wanted terms.Requirement) bool {
	return terms.Selector{wanted}.Matches(n.Labels)
}

func label(wanted terms.Requirement) string { return wanted.Key + "=" + some(wanted.Values, "or") }

func partitionName(p *ledger.Partition) string {
	if p.Name == "" {
		return "the default partition"
	}
	return fmt.Sprintf("partition %q", p.Name)
}

// some lists the first few names, with a conjunction before the last.
func some(names []string, conjunction string) string {
	if len(names) > namedAtMost {
		names = append(slices.Clone(names[:namedAtMost]), "others")
	}
	if len(names) < 2 {
		return cmp.Or(strings.Join(names, ""), "nothing")
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " " + conjunction + " " + names[last]
}
