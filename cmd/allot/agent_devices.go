package main

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/allot/internal/agent/launch"
	"example.com/allot/schemas"
)

// nameDevices gives a node the devices of --devices, and their counts. Unless those are GPUs, it
// takes the ones to which the environment confines the agent, or else numbers those of its capacity.
func nameDevices(node *schemas.Heartbeat, flags []string) error {
	named := schemas.Devices{}
	for _, text := range flags {
		resource, list, found := strings.Cut(text, "=")
		if !found || list == "" || strings.Contains(list, "=") {
			return usagef("--devices is %q; want one resource and its devices, like gpu=0,1", text)
		}
		for entry := range strings.SplitSeq(list, ",") {
			names, err := expandRange(entry)
			if err != nil {
				return err
			}
			named[resource] = append(named[resource], names...)
		}
	}
	if named[schemas.GPU] == nil {
		gpus, err := implicitGPUs(node.Capacity)
		if err != nil {
			return err
		}
		if len(gpus) > 0 {
			named[schemas.GPU] = gpus
		}
	}
	for resource, names := range named {
		if _, stated := node.Capacity[resource]; !stated {
			node.Capacity[resource] = int64(len(names))
		}
	}
	node.Devices = named
	return nil
}

// numberRange matches only plain numbers, since other names, such as UUIDs, have dashes too.
var numberRange = regexp.MustCompile(`^(0|[1-9][0-9]*)-(0|[1-9][0-9]*)$`)

// expandRange returns the names that an entry of --devices stands for: each number of a range like 0-3, or else itself.
func expandRange(entry string) (names []string, _ error) {
	ends := numberRange.FindStringSubmatch(entry)
	if ends == nil {
		return []string{entry}, nil
	}
	first, firstErr := strconv.Atoi(ends[1])
	last, lastErr := strconv.Atoi(ends[2])
	if firstErr != nil || lastErr != nil || last < first || last-first >= schemas.MaxDevices {
		return nil, usagef("--devices has the range %q; want the lower number first and at most %d devices, like gpu=0-3", entry, schemas.MaxDevices)
	}
	for offset := range last - first + 1 {
		names = append(names, strconv.Itoa(first+offset))
	}
	return names, nil
}

func implicitGPUs(capacity schemas.Resources) ([]string, error) {
	wanted, stated := capacity[schemas.GPU]
	cuda, hasCUDA := visibleGPUs(launch.CUDAVariable)
	rocr, hasROCR := visibleGPUs(launch.ROCRVariable)
	visible, variable := cuda, launch.CUDAVariable
	if !hasCUDA {
		visible, variable = rocr, launch.ROCRVariable
	}
	switch {
	case stated && wanted <= 0:
		return nil, nil
	case hasCUDA && hasROCR && !slices.Equal(cuda, rocr):
		return nil, usagef("%s and %s name different GPUs; say which to offer with --devices gpu=...", launch.CUDAVariable, launch.ROCRVariable)
	case !hasCUDA && !hasROCR && wanted > schemas.MaxDevices:
		// No machine has so many, so the amount counts something else, such as slices.
		return nil, nil
	case !hasCUDA && !hasROCR:
		return schemas.NumberedDevices(int(wanted)), nil
	case wanted > int64(len(visible)):
		return nil, usagef("--capacity has gpu=%d, and %s shows only %d; unset it, or give --devices gpu=...", wanted, variable, len(visible))
	case stated:
		return visible[:wanted], nil
	}
	return visible, nil
}

// visibleGPUs reads a variable's list up to the first entry that names no GPU, such as the -1 with which people hide them all.
func visibleGPUs(variable string) (names []string, set bool) {
	list, set := os.LookupEnv(variable)
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if name == "" || strings.HasPrefix(name, "-") || name == "NoDevFiles" {
			break
		}
		names = append(names, name)
	}
	return names, set
}

// confineToGPUs leaves the node's GPUs in the environment that supervisors inherit, which tells them to hide all but a container's own.
func confineToGPUs(node *schemas.Heartbeat) error {
	amount, stated := node.Capacity[schemas.GPU]
	if gpus := node.Devices[schemas.GPU]; stated && amount == int64(len(gpus)) {
		return os.Setenv(launch.CUDAVariable, strings.Join(gpus, ","))
	}
	return nil
}
