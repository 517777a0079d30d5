package agent

import (
	"fmt"
	"os"
	"runtime"

	"example.com/allot/schemas"
)

// Capacity returns the memory and the cores that this process may use, within the quotas of its cgroups.
func Capacity() (schemas.Resources, error) {
	bytes, err := memoryBytes()
	if err != nil {
		return nil, fmt.Errorf("cannot tell the machine's memory: %w", err)
	}
	memoryLimit, coreLimit := cgroupLimits(os.DirFS("/"))
	return schemas.Resources{"memory_mb": min(int64(bytes), memoryLimit) >> 20, "vcores": min(int64(runtime.NumCPU()), coreLimit)}, nil
}
