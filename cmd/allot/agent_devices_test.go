package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"example.com/allot/schemas"
)

func TestAgentFindsTheGPUsToOffer(t *testing.T) {
	for _, c := range []struct {
		environment, devices string
		capacity             map[string]int64
		want                 string
	}{
		{"", "", nil, "0 map[]"},
		{"", "", map[string]int64{"gpu": 2}, "2 map[gpu:[0 1]]"},
		{"", "", map[string]int64{"gpu": 4000}, "4000 map[]"},
		{"", "gpu=4,5 fpga=left", nil, "2 map[fpga:[left] gpu:[4 5]]"},
		{"CUDA_VISIBLE_DEVICES=2,3", "", nil, "2 map[gpu:[2 3]]"},
		{"ROCR_VISIBLE_DEVICES=2,3", "", map[string]int64{"gpu": 1}, "1 map[gpu:[2]]"},
		{"CUDA_VISIBLE_DEVICES=2,3", "", map[string]int64{"gpu": 0}, "0 map[]"},
		{"CUDA_VISIBLE_DEVICES=2,3", "gpu=0", nil, "1 map[gpu:[0]]"},
		{"CUDA_VISIBLE_DEVICES=-1", "", nil, "0 map[]"},
		{"CUDA_VISIBLE_DEVICES=2,3", "", map[string]int64{"gpu": 4}, "CUDA_VISIBLE_DEVICES shows only 2"},
		{"CUDA_VISIBLE_DEVICES=0 ROCR_VISIBLE_DEVICES=3", "", nil, "name different GPUs"},
		{"", "gpu=0,1", map[string]int64{"gpu": 4}, "devices.gpu: lists 2, and the capacity has 4"},
		{"", "gpu=0,0", nil, `devices.gpu: lists "0" twice`},
		{"", "gpu=0-3", nil, "4 map[gpu:[0 1 2 3]]"},
		{"", "gpu=0,2-3,9-10,5-5", nil, "6 map[gpu:[0 2 3 9 10 5]]"},
		{"", "gpu=4", nil, "1 map[gpu:[4]]"},
		{"", "gpu=GPU-12,1-2-3,00-03", nil, "3 map[gpu:[GPU-12 1-2-3 00-03]]"},
		{"", "gpu=0-2,2", nil, `devices.gpu: lists "2" twice`},
		{"", "gpu=3-0", nil, `the range "3-0"`},
		{"", "gpu=0-256", nil, `the range "0-256"`},
		{"", "gpu=0-99999999999999999999", nil, "at most 256 devices"},
		{"", "0,1", nil, "like gpu=0,1"},
	} {
		for _, name := range []string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"} {
			t.Setenv(name, "") // so that it is put back
			_ = os.Unsetenv(name)
		}
		for _, variable := range strings.Fields(c.environment) {
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
		}
		node := schemas.Heartbeat{Node: "n"}
		err := completeNode(&node, c.capacity, strings.Fields(c.devices))
		got := fmt.Sprint(node.Capacity["gpu"], " ", node.Devices)
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %s and %v", c, got, err)
		}
	}
}

func TestAgentShowsEachContainerItsOwnGPUs(t *testing.T) {
	r := agentRigOnNATS(t)
	r.flags = append(r.flags, "--devices", "gpu=2,3")
	agent := r.start(`echo "$ALLOT_CONTAINER_REQUEST sees [${CUDA_VISIBLE_DEVICES-all}]"`)
	defer r.kill(agent)
	for id, size := range map[string]schemas.Resources{"both": {"gpu": 2}, "half": {"gpu_milli": 500}, "none": {"memory_mb": 1}} {
		r.must(r.producer.Send(r.ctx, &schemas.Request{App: "a", ID: id, User: "ana", Resources: size}))
	}
	for _, want := range []string{`both sees \[2,3\]`, `half sees \[2\]`, `none sees \[\]`} {
		r.line(want)
	}
}

func TestSubmitWritesAPartOfAGPUInThousandths(t *testing.T) {
	for text, want := range map[string]string{
		"gpu=0.5": "gpu_milli 500", "gpu=.125": "gpu_milli 125", "gpu=0.0500": "gpu_milli 50", "gpu=2": "gpu 2", "gpu=1.0": "gpu 1",
		"gpu=1.5": "a part of one GPU", "gpu=0.0001": "a part of one GPU", "gpu=-0.5": "a part of one GPU", "fpga=0.5": "only gpu has fractions",
	} {
		name, amount, _ := strings.Cut(text, "=")
		resource, number, err := parseAmount(name, amount)
		if got := fmt.Sprint(resource, " ", number); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s and %v", text, got, err)
		}
	}
}
