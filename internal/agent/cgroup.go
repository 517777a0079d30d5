package agent

import (
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

const unlimited = math.MaxInt64

// cgroupLimits returns the least that this process's cgroups and those above them allow, in either version of cgroups.
// A part of a core is left out, unless it is all there is. root is the root of the file system.
func cgroupLimits(root fs.FS) (memoryBytes, cores int64) {
	memoryBytes, cores = unlimited, unlimited
	for _, folder := range cgroupFolders(root) {
		words := func(file string) []string { return strings.Fields(readText(root, path.Join(folder, file))) }
		for _, word := range slices.Concat(words("memory.max"), words("memory.limit_in_bytes")) {
			memoryBytes = min(memoryBytes, parseLimit(word))
		}
		cpu := slices.Concat(words("cpu.max"), words("cpu.cfs_quota_us"), words("cpu.cfs_period_us"))
		if len(cpu) == 2 && parseLimit(cpu[0]) != unlimited {
			cores = min(cores, max(1, parseLimit(cpu[0])/parseLimit(cpu[1])))
		}
	}
	return memoryBytes, cores
}

// parseLimit takes "max" and -1 for no limit.
func parseLimit(word string) int64 {
	n, err := strconv.ParseInt(word, 10, 64)
	if err != nil || n <= 0 {
		return unlimited
	}
	return n
}

// cgroupFolders returns those of this process's cgroups, and of all above them that are mounted.
func cgroupFolders(root fs.FS) (folders []string) {
	// The one hierarchy of version 2 has no controller's name.
	own := map[string]string{}
	for line := range strings.Lines(readText(root, "/proc/self/cgroup")) {
		_, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		controllers, cgroup, _ := strings.Cut(rest, ":")
		for controller := range strings.SplitSeq(controllers, ",") {
			own[controller] = cgroup
		}
	}
	unescape := strings.NewReplacer(`\040`, " ", `\134`, `\`).Replace
	for line := range strings.Lines(readText(root, "/proc/self/mountinfo")) {
		before, after, _ := strings.Cut(line, " - ")
		mount, system := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(system) < 3 {
			continue
		}
		top, point, kind, options := unescape(mount[3]), unescape(mount[4]), system[0], strings.Split(system[2], ",")
		for controller, cgroup := range own {
			mounted := kind == "cgroup2" && controller == "" || kind == "cgroup" && slices.Contains(options, controller)
			if mounted {
				folders = append(folders, foldersDown(point, top, cgroup)...)
			}
		}
	}
	return folders
}

// foldersDown returns those from a mount point, which shows the cgroup top, down to a cgroup. It returns none if that is elsewhere.
func foldersDown(point, top, cgroup string) []string {
	below, inside := strings.CutPrefix(cgroup+"/", strings.TrimSuffix(top, "/")+"/")
	if !inside || strings.HasPrefix(below, "../") {
		return nil
	}
	folders := []string{point}
	for step := range strings.FieldsFuncSeq(below, func(r rune) bool { return r == '/' }) {
		point = path.Join(point, step)
		folders = append(folders, point)
	}
	return folders
}

// readText returns nothing for a file that is missing, as most are in any one cgroup.
func readText(root fs.FS, file string) string {
	content, _ := fs.ReadFile(root, strings.TrimPrefix(file, "/"))
	return string(content)
}
