package agent

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func memoryBytes() (uint64, error) {
	var info unix.Sysinfo_t
	err := unix.Sysinfo(&info)
	return uint64(info.Totalram) * uint64(info.Unit), err //nolint:unconvert // Totalram has 32 bits on some machines
}

func bootID() (string, error) {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id)), err
}

// birth tells a process from any other that has had, or will have, its id.
func birth(pid int) (string, error) {
	boot, err := bootID()
	if err != nil {
		return "", err
	}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return "", err
	}
	// The start time is the 20th field after the name, which may hold anything.
	const startTime = 19
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= startTime {
		return "", fmt.Errorf("/proc/%d/stat has no start time", pid)
	}
	return boot + "/" + fields[startTime], nil
}
