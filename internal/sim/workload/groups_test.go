package workload_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/allot/internal/sim/workload"
)

func TestGroupsHavePartitionsRacksAndLabels(t *testing.T) {
	nodes, err := workload.Nodes("1:vcores=2,rack=r + 3:gpu=4, partition=ml, label.model=a100, rack_size=2+1:vcores=1,rack=row,rack_size=9")
	var got strings.Builder
	for _, node := range nodes {
		fmt.Fprintln(&got, node.Node, node.Capacity, node.Rack, node.Partition, node.Labels)
	}
	const want = `node-0001 map[vcores:2] r  map[]
node-0002 map[gpu:4] rack-0002 ml map[model:a100]
node-0003 map[gpu:4] rack-0002 ml map[model:a100]
node-0004 map[gpu:4] rack-0004 ml map[model:a100]
node-0005 map[vcores:1] row-0005  map[]
`
	if err != nil || got.String() != want {
		t.Errorf("%v: got\n%s", err, &got)
	}
	for spec, want := range map[string]string{
		"1:vcores=1,model=a100":              "a label is written like label.model=a100",
		"1:vcores=1,rack_size=0":             `"rack_size=0" is not a number of nodes`,
		"1:vcores=1,rack=a,rack=b":           `"rack" is given twice`,
		"1:vcores=1,partition=":              `"partition=" is not a name, = and a value`,
		"1:vcores=1,label.=x":                "labels",
		"1:partition=ml":                     "needs a resource",
		"1:vcores=1+":                        "starts with a count",
		"1:vcores=1+1000000:vcores=1,rack=r": "at most 1000000 nodes",
	} {
		if _, err := workload.Nodes(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", spec, err)
		}
	}
}
