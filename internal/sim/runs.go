package sim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// differ says whether the runs have more than one value of a setting.
func differ(runs []*Summary, setting func(*Summary) string) bool {
	return slices.ContainsFunc(runs, func(run *Summary) bool { return setting(run) != setting(runs[0]) })
}

func configOf(run *Summary) string  { return run.Config }
func clusterOf(run *Summary) string { return run.Cluster }
func routingOf(run *Summary) string { return string(run.Routing) }
func loadOf(run *Summary) string    { return strconv.FormatFloat(cmp.Or(run.Load, 1), 'f', -1, 64) + "x" }

// cellsOf gives the nodes of each cell.
func cellsOf(run *Summary) string {
	if len(run.Cells) == 0 {
		return "one cluster"
	}
	var nodes []string
	for _, c := range run.Cells {
		nodes = append(nodes, strconv.Itoa(c.Nodes))
	}
	return strings.Join(nodes, ":")
}

func hasCells(run *Summary) bool { return len(run.Cells) > 0 }

// namesOf names each run by what sets it apart from the others, or else by its configuration.
func namesOf(runs []*Summary) (names []string) {
	var settings []func(*Summary) string
	for _, setting := range []func(*Summary) string{configOf, clusterOf, loadOf, cellsOf, routingOf} {
		if differ(runs, setting) {
			settings = append(settings, setting)
		}
	}
	for _, run := range runs {
		var parts []string
		for _, setting := range settings {
			if part := setting(run); part != "" {
				parts = append(parts, part)
			}
		}
		names = append(names, cmp.Or(strings.Join(parts, ", "), run.Config))
	}
	return names
}

// keysOfAny returns, in order, the keys that any of the runs has. Two clusters need not have the same resources or partitions.
func keysOfAny[V any](runs []*Summary, of func(*Summary) map[string]V) (keys []string) {
	for _, run := range runs {
		keys = slices.AppendSeq(keys, maps.Keys(of(run)))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func utilisationOf(run *Summary) map[string]Utilisation { return run.Utilisation }
