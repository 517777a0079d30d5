package process

import "golang.org/x/sys/unix"

// AdoptOrphans does nothing, since only launchd can.
func AdoptOrphans() error { return nil }

// Check has nothing to check.
func Check() error { return nil }

// WithMark only calls start.
func WithMark(_ uint64, start func()) { start() }

// Mark is always 0.
func Mark(int) uint64 { return 0 }

// Inspect fails if the process is gone.
func Inspect(pid int) (Status, error) {
	const zombie = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Status{}, err
	}
	birth := uint64(info.Proc.P_starttime.Nano())
	return Status{Identity: Identity{PID: pid, Birth: birth}, Zombie: info.Proc.P_stat == zombie}, nil
}

// Memory is not measured.
func Memory([]int) int64 { return 0 }

// Resident is not measured.
func Resident([]int) int64 { return 0 }

// PeakOf returns the most bytes that one process has had resident, from the usage of a child that has ended.
func PeakOf(child *unix.Rusage) int64 { return child.Maxrss }

func childFinder() func(pid int) []int {
	children := map[int][]int{}
	for _, info := range table() {
		parent := int(info.Eproc.Ppid)
		children[parent] = append(children[parent], int(info.Proc.P_pid))
	}
	return func(pid int) []int { return children[pid] }
}

func all() (pids []int) {
	for _, info := range table() {
		pids = append(pids, int(info.Proc.P_pid))
	}
	return pids
}

func table() []unix.KinfoProc {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // The caller looks again.
	return infos
}
