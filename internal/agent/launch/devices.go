package launch

import (
	"maps"
	"strings"

	"github.com/go-json-experiment/json"

	"example.com/allot/schemas"
)

// These two list the GPUs that NVIDIA's libraries, and AMD's, let a process see.
const (
	CUDAVariable = "CUDA_VISIBLE_DEVICES"
	ROCRVariable = "ROCR_VISIBLE_DEVICES"
)

// orderVariable says how CUDA numbers the GPUs. Its default is the fastest first, and nvidia-smi goes by the bus.
const orderVariable = "CUDA_DEVICE_ORDER"

// showDevices tells a container of its devices. It returns the variables that its payload may not set, since they would show it other GPUs.
//
// An agent that offers GPUs has them in its own CUDAVariable. One that does not leaves the machine's GPUs to whoever knows of them.
func (env variables) showDevices(d *schemas.Allocate) (fixed []string) {
	if len(d.Devices) > 0 {
		all, _ := json.Marshal(d.Devices, json.Deterministic(true)) // They came from JSON.
		env[ownPrefix+"DEVICES"] = string(all)
	}
	given := d.Devices[schemas.GPU]
	offered, offers := env[CUDAVariable]
	if !offers && len(given) == 0 {
		return nil
	}
	whole := d.Resources[schemas.GPU]
	if whole == 0 && d.Resources[schemas.GPUMilli] == schemas.MilliPerGPU {
		whole = 1
	}
	if len(given) == 0 && whole > 0 && offered != "" {
		// It was placed before the node had named its devices, and allot counts it as holding the first ones.
		given = strings.Split(offered, ",")
		given = given[:min(int64(len(given)), whole)]
	}
	names, positions := strings.Join(given, ","), strings.Join(schemas.NumberedDevices(len(given)), ",")
	shown := variables{
		CUDAVariable: names, ROCRVariable: names, orderVariable: "PCI_BUS_ID",
		// AMD's libraries apply these two, or else CUDAVariable, to the GPUs that ROCRVariable has left.
		"HIP_VISIBLE_DEVICES": positions, "GPU_DEVICE_ORDINAL": positions,
	}
	if order, chosen := env[orderVariable]; chosen {
		shown[orderVariable] = order
	}
	maps.Copy(env, shown)
	return sortedKeys(shown)
}
