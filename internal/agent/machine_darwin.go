package agent

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func memoryBytes() (uint64, error) { return unix.SysctlUint64("hw.memsize") }

func bootID() (string, error) { return unix.Sysctl("kern.bootsessionuuid") }

// birth tells a process from any other that has had, or will have, its id.
func birth(pid int) (string, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d.%06d", info.Proc.P_starttime.Sec, info.Proc.P_starttime.Usec), nil
}
