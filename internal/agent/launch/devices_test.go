package launch

import (
	"slices"
	"strings"
	"testing"

	"example.com/allot/schemas"
)

func TestAContainerSeesOnlyItsOwnGPUs(t *testing.T) {
	const grabs = `{"command":["sh"],"env":{"CUDA_VISIBLE_DEVICES":"2,3","ROCR_VISIBLE_DEVICES":"2,3","HIP_VISIBLE_DEVICES":"1","CUDA_DEVICE_ORDER":"FASTEST_FIRST"}}`
	offered := []string{"CUDA_VISIBLE_DEVICES=2,3"}
	for name, c := range map[string]struct {
		inherited []string
		allocate  schemas.Allocate
		want      string
		notes     int
	}{
		"one of two": {offered, schemas.Allocate{Devices: schemas.Devices{"gpu": {"3"}}},
			`CUDA_VISIBLE_DEVICES=3 ROCR_VISIBLE_DEVICES=3 HIP_VISIBLE_DEVICES=0 CUDA_DEVICE_ORDER=PCI_BUS_ID ALLOT_CONTAINER_DEVICES={"gpu":["3"]}`, 4},
		"none":                   {offered, schemas.Allocate{}, "CUDA_VISIBLE_DEVICES= ROCR_VISIBLE_DEVICES= HIP_VISIBLE_DEVICES=", 4},
		"placed before named":    {offered, schemas.Allocate{Resources: schemas.Resources{"gpu": 1}}, "CUDA_VISIBLE_DEVICES=2", 4},
		"all in thousandths":     {offered, schemas.Allocate{Resources: schemas.Resources{"gpu_milli": 1000}}, "CUDA_VISIBLE_DEVICES=2", 4},
		"a node that has no gpu": {nil, schemas.Allocate{}, "CUDA_VISIBLE_DEVICES=2,3", 0},
	} {
		c.allocate.Payload = []byte(grabs)
		got, err := Command(c.inherited, &c.allocate)
		lacks := func(variable string) bool { return !slices.Contains(got.Env, variable) }
		if err != nil || slices.ContainsFunc(strings.Fields(c.want), lacks) || len(got.Notes) != c.notes {
			t.Errorf("%s: got %+v and %v", name, got, err)
		}
	}
	if got, err := Handler([]string{"sh"}, offered, &schemas.Allocate{}); err != nil || !slices.Contains(got.Env, "CUDA_VISIBLE_DEVICES=") {
		t.Errorf("a handler gets %v and %v", got.Env, err)
	}
}
