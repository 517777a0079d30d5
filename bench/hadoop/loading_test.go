//go:build hadoop && shared

package hadoop

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/allot/internal/config/yarn"
	"example.com/allot/internal/testkit/must"
)

var copies = flag.Uint64("copies", 4, "changed copies of each shared file") //nolint:gochecknoglobals // A test's flags must be.

// changeCapacity drops a property, gives one another value, or adds one to some queue.
func changeCapacity(g generator, xml string) (changed, change string) {
	found := regexp.MustCompile(`<name>\s*yarn\.scheduler\.capacity\.([^<\s]+)\s*</name>`).FindAllStringSubmatch(xml, -1)
	if len(found) == 0 {
		return xml, "nothing"
	}
	one := found[g.IntN(len(found))]
	if g.IntN(5) == 0 {
		return strings.ReplaceAll(xml, one[0], "<name>dropped</name>"), "without " + one[1]
	}
	name, value := one[1], pick(g, "0", "1", "-1", "50", "100", "101", "0.5", "2w", "50%", " 7 ", "true", "*", "x", "[memory=2048,vcores=2]")
	if queue, isQueue := strings.CutSuffix(name, ".capacity"); isQueue && !strings.Contains(queue, "node-labels") && g.IntN(3) > 0 {
		name, value, _ = strings.Cut(queue+"."+pick(g,
			"accessible-node-labels=gpu", "accessible-node-labels= ", "accessible-node-labels=*", "accessible-node-labels.gpu.capacity=100",
			"accessible-node-labels.gpu.capacity=50", "accessible-node-labels.gpu.capacity=0", "accessible-node-labels.gpu.capacity=1w",
			"accessible-node-labels.gpu.maximum-capacity=50", "auto-create-child-queue.enabled=true", "auto-queue-creation-v2.enabled=true",
			"state=STOPPED", "state=draining", "ordering-policy=FAIR", "ordering-policy=fair", "maximum-capacity=150", "maximum-capacity=1",
			"minimum-user-limit-percent=12.5", "user-limit-factor=0", "maximum-allocation-mb=512", "maximum-allocation-vcores=0",
			"maximum-am-resource-percent=20", "maximum-applications=0", "queues=extra", "user-settings.ana.weight=2", "reservable=true"), "=")
	}
	end := strings.LastIndex(xml, "</configuration>")
	return xml[:end] + propertyXML(name, value) + xml[end:], name + "=" + value
}

// changeFair gives an element another value, or adds one to some queue.
func changeFair(g generator, xml string) (changed, change string) {
	xml = regexp.MustCompile(`(?s)<!--.*?-->`).ReplaceAllString(xml, "")
	pattern, text := `<(\w+)>([^<]+)</`, pick(g, "0", "-1", "3", "0.5", " 7 ", "x", "FIFO", "drf", "50%", "200%", "1024 mb, 1 vcores", "1024 mb", "vcores=2", "2 gb, 2 vcores")
	if g.IntN(2) == 0 {
		pattern, text = `<(?:queue|pool) (name[^>]*[^/])>()`, pick(g,
			"<maxAMShare>0.1</maxAMShare>", "<reservation/>", `<queue name="extra"/>`, "<weight>-1</weight>", "<weight/>", "<aclSubmitApps></aclSubmitApps>",
			"<schedulingPolicy>fifo</schedulingPolicy>", "<schedulingPolicy>drf</schedulingPolicy>", "<maxChildResources>x</maxChildResources>",
			"<maxContainerAllocation>512 mb, 1 vcores</maxContainerAllocation>", "<maxContainerAllocation>vcores=1</maxContainerAllocation>",
			"<minResources>10%</minResources>", "<fairSharePreemptionThreshold>2</fairSharePreemptionThreshold>", "<unknown/>")
	}
	found := regexp.MustCompile(pattern).FindAllStringSubmatchIndex(xml, -1)
	if len(found) == 0 {
		return xml, "nothing"
	}
	at := found[g.IntN(len(found))]
	return xml[:at[4]] + text + xml[at[5]:], fmt.Sprintf("%s: %q", xml[at[2]:at[3]], text)
}

func TestLoadingAgainstHadoop(t *testing.T) {
	h := startHarness(t, "allot.hadoop.files.Main")
	paths, _ := filepath.Glob("../../../shared/yarn-configs/*/*.xml")
	if len(paths) == 0 {
		t.Fatal("found no files")
	}
	counts := map[string]int{}
	for number, path := range paths {
		kind, original := filepath.Base(filepath.Dir(path)), string(must.Value(os.ReadFile(path)))
		change := map[string]func(generator, string) (string, string){capacityScheduler: changeCapacity, fairScheduler: changeFair}[kind]
		// ask reports whether Hadoop loads the file.
		ask := func(xml, changes string) bool {
			refusal := h.load(t, kind, xml, nil).Refusal
			_, _, err := yarn.Import("file", []byte(xml))
			switch {
			case refusal == "" && err != nil:
				t.Errorf("%s (%s): Hadoop loads it, and allot says: %v", path, changes, err)
			case refusal == "":
				counts["both load"]++
			case err != nil:
				counts["both refuse"]++
			case changes == "":
				t.Errorf("%s: allot loads it, and Hadoop says: %s", path, refusal)
			default:
				counts["only allot loads"]++
				t.Logf("%s (%s): allot loads it, and Hadoop says: %.200s", path, changes, refusal)
			}
			return refusal == ""
		}
		// The largest file takes Hadoop seconds, and has nothing that the others lack.
		if !ask(original, "") || len(original) > 100_000 {
			continue
		}
		for seed := *firstSeed; seed < *firstSeed+*copies; seed++ {
			g := generator{rand.New(rand.NewPCG(seed, uint64(number)))} //nolint:gosec // A test's cases must repeat.
			xml, changes := change(g, original)
			for g.IntN(3) == 0 {
				var next string
				xml, next = change(g, xml)
				changes += "; " + next
			}
			ask(xml, changes)
		}
	}
	t.Log(counts)
}
