package process

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// AdoptOrphans makes this process the parent of each descendant whose own parent ends.
func AdoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// Check fails if /proc is missing or shows another PID namespace, whose ids would name the wrong processes.
func Check() error {
	self, err := os.Readlink("/proc/self")
	if err != nil || self != strconv.Itoa(os.Getpid()) {
		return errors.New("/proc must be mounted, and for the PID namespace of this process")
	}
	return nil
}

// WithMark gives a mark to the processes that start begins, and so to all their descendants. Calls must not overlap.
//
// The mark is the soft limit on file locks, which Linux has not applied since 2.4. Unlike a variable,
// it outlasts a cleared environment, and anyone can read it. Under a hard limit there is no mark.
func WithMark(mark uint64, start func()) {
	var usual unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &usual) == nil {
		_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: mark, Max: usual.Max})
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &usual) }() // It had this limit a moment ago.
	}
	start()
}

// Mark returns that of a process, or 0.
func Mark(pid int) uint64 { return numberAfter(read(pid, "limits"), "\nMax file locks") }

// Inspect fails if the process is gone or hidden.
func Inspect(pid int) (Status, error) {
	status, _, err := inspect(pid)
	return status, err
}

func inspect(pid int) (_ Status, parent int, _ error) {
	// These count from the field after the name, which may hold anything.
	const state, parentID, threads, startTime = 0, 1, 17, 19
	stat := read(pid, "stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startTime {
		return Status{}, 0, fmt.Errorf("there is no process %d", pid)
	}
	return Status{
		Identity: Identity{PID: pid, Birth: number(fields[startTime])},
		// A process whose first thread has ended shows as a zombie while its others run.
		Zombie: fields[state] == "Z" && number(fields[threads]) <= 1,
	}, int(number(fields[parentID])), nil
}

// Memory returns the bytes that the processes have resident. A page that several of them share counts once.
func Memory(pids []int) (total int64) {
	for _, pid := range pids {
		var kib uint64
		// The kernel walks all of a process's pages for this, and shows it only to the same user.
		if len(pids) > 1 {
			kib = numberAfter(read(pid, "smaps_rollup"), "\nPss:")
		}
		if kib == 0 {
			total += Resident([]int{pid})
		}
		total += int64(kib) << 10
	}
	return total
}

// Resident is a quick upper bound on Memory, which counts a shared page for each process.
func Resident(pids []int) (total int64) {
	for _, pid := range pids {
		_, afterSize, _ := bytes.Cut(read(pid, "statm"), []byte(" "))
		total += int64(numberAfter(afterSize, "")) * int64(os.Getpagesize())
	}
	return total
}

// PeakOf returns the most bytes that one process has had resident, from the usage of a child that has ended.
// A child inherits its parent's peak, so a figure that is not above this process's own says nothing, and gives 0.
func PeakOf(child *unix.Rusage) int64 {
	// The kernel's counts of pages are approximate.
	const slackKiB = 4 << 10
	var own unix.Rusage
	err := unix.Getrusage(unix.RUSAGE_SELF, &own)
	if err != nil || child.Maxrss <= own.Maxrss+slackKiB {
		return 0
	}
	return int64(child.Maxrss) << 10 //nolint:unconvert // Maxrss has 32 bits on some machines
}

func childFinder() func(pid int) []int {
	if unix.Access("/proc/thread-self/children", unix.R_OK) == nil {
		return listedChildren
	}
	return scannedChildren()
}

func listedChildren(pid int) (children []int) {
	for _, thread := range numberedEntries("/proc/" + strconv.Itoa(pid) + "/task") {
		for child := range bytes.FieldsSeq(read(pid, "task/"+strconv.Itoa(thread)+"/children")) {
			children = append(children, int(number(string(child))))
		}
	}
	return children
}

// scannedChildren is for a kernel that was built without the lists of children.
func scannedChildren() func(pid int) []int {
	children := map[int][]int{}
	for _, pid := range all() {
		_, parent, err := inspect(pid)
		if err == nil {
			children[parent] = append(children[parent], pid)
		}
	}
	return func(pid int) []int { return children[pid] }
}

func all() []int { return numberedEntries("/proc") }

func numberedEntries(path string) (numbers []int) {
	folder, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0) // A process can end while it is read.
	for _, name := range names {
		if n := number(name); n > 0 {
			numbers = append(numbers, int(n))
		}
	}
	return numbers
}

// read returns nothing for a process that is gone. It takes half the system calls of os.ReadFile.
func read(pid int, file string) []byte {
	descriptor, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/"+file, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(descriptor)
	var content []byte
	var piece [4096]byte
	for {
		n, err := unix.Read(descriptor, piece[:])
		if err != nil || n == 0 {
			return content
		}
		content = append(content, piece[:n]...)
	}
}

// numberAfter returns the first word after a label, or 0 if that is no number.
func numberAfter(text []byte, label string) uint64 {
	_, rest, _ := bytes.Cut(text, []byte(label))
	for word := range bytes.FieldsSeq(rest) {
		return number(string(word))
	}
	return 0
}

func number(word string) uint64 {
	n, _ := strconv.ParseUint(word, 10, 64)
	return n
}
