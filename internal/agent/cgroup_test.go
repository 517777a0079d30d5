package agent

import (
	"testing"
	"testing/fstest"
)

func TestTheTightestQuotaOfAnyCgroupCounts(t *testing.T) {
	const version2 = "30 1 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n"
	for name, test := range map[string]struct {
		files         map[string]string
		memory, cores int64
	}{
		"no cgroups": {nil, unlimited, unlimited},
		"version 2, with a parent that is tighter": {map[string]string{
			"proc/self/cgroup": "0::/a/b\n", "proc/self/mountinfo": version2,
			"cg/a/memory.max": "1000\n", "cg/a/b/memory.max": "max\n", "cg/other/memory.max": "1\n",
			"cg/a/cpu.max": "max 100000\n", "cg/a/b/cpu.max": "250000 100000\n",
		}, 1000, 2},
		"version 2 in a namespace, with part of a core": {map[string]string{
			"proc/self/cgroup": "0::/\n", "proc/self/mountinfo": version2, "cg/cpu.max": "10000 100000\n",
		}, unlimited, 1},
		"outside the namespace's cgroup": {map[string]string{
			"proc/self/cgroup": "0::/../a\n", "proc/self/mountinfo": version2, "cg/memory.max": "1\n",
		}, unlimited, unlimited},
		"version 1, with only the own cgroups mounted": {map[string]string{
			"proc/self/cgroup": "4:memory:/docker/x/y\n2:cpu,cpuacct:/docker/x\n",
			"proc/self/mountinfo": "31 1 0:27 /docker/x /cg/memory rw - cgroup cgroup rw,memory\n" +
				"32 1 0:28 /docker/x /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n",
			"cg/memory/memory.limit_in_bytes": "9223372036854771712\n", "cg/memory/y/memory.limit_in_bytes": "2000\n",
			"cg/cpu,cpuacct/cpu.cfs_quota_us": "300000\n", "cg/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
		}, 2000, 3},
		"version 1 with no quota": {map[string]string{
			"proc/self/cgroup": "2:cpu:/\n", "proc/self/mountinfo": "32 1 0:28 / /cg rw - cgroup cgroup rw,cpu\n",
			"cg/cpu.cfs_quota_us": "-1\n", "cg/cpu.cfs_period_us": "100000\n",
		}, unlimited, unlimited},
	} {
		root := fstest.MapFS{}
		for path, text := range test.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if memory, cores := cgroupLimits(root); memory != test.memory || cores != test.cores {
			t.Errorf("%s: got %d bytes and %d cores, want %d and %d", name, memory, cores, test.memory, test.cores)
		}
	}
}
