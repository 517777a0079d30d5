package schemas

import (
	"cmp"
	"maps"
)

const (
	// GPUMilli counts thousandths of a GPU. A request asks for them of one device. In a sum they are what is left over after the whole GPUs.
	GPUMilli = "gpu_milli"
	// MilliPerGPU of GPUMilli make one GPU.
	MilliPerGPU = 1000
	// MaxGPUs is the most that an amount of GPUs counts as, so that its thousandths stay within MaxAmount.
	MaxGPUs = 1_000_000_000
)

// Decimals returns the amounts with GPUMilli counted as a part of GPU.
func (r Resources) Decimals() map[string]float64 {
	decimals := make(map[string]float64, len(r))
	for name := range r {
		if name == GPUMilli {
			name = GPU
		}
		decimals[name] = r.Decimal(name)
	}
	return decimals
}

// Decimal returns the amount of one resource. That of GPU includes GPUMilli.
func (r Resources) Decimal(name string) float64 {
	if name != GPU {
		return float64(r[name])
	}
	return (float64(r[GPU])*MilliPerGPU + float64(r[GPUMilli])) / MilliPerGPU
}

// InMilli returns the amounts with GPU counted in thousandths, which include GPUMilli. It may return r itself.
func (r Resources) InMilli() Resources {
	if r[GPU]|r[GPUMilli] == 0 {
		return r
	}
	fine := maps.Clone(r)
	fine[GPU] = min(r[GPU], MaxGPUs)*MilliPerGPU + r[GPUMilli]
	delete(fine, GPUMilli)
	return fine
}

// checkFraction checks the part of a GPU that a request asks for.
func checkFraction(wanted Resources) *FieldError {
	if wanted[GPUMilli] == 0 {
		return nil
	}
	return cmp.Or(
		at(GPUMilli, inRange(wanted[GPUMilli], 0, MilliPerGPU)),
		at(GPUMilli, refuseIf(wanted[GPU] > 0, "is a part of one device, and cannot go with gpu")),
	)
}
