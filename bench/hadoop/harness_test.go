//go:build hadoop

package hadoop

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"testing"

	"example.com/allot/internal/testkit/must"
)

// snapshot is Snapshot.java.
type snapshot struct {
	Apps   []holding
	Queues []struct {
		Path, Partition        string
		Min, Max, Fair, Steady size
	}
	Users []hadoopUser
}

type holding struct{ Running, Reserved, Pending int64 }

type hadoopUser struct {
	Name, Queue, Partition                 string
	Limit, Headroom, MasterLimit, Consumed size
}

type answer struct{ Paused, Full snapshot }

// harness is the Java process that runs Hadoop's schedulers.
type harness struct {
	cases   *json.Encoder
	answers *json.Decoder
}

func startHarness(t *testing.T, mainClass string) *harness {
	t.Helper()
	build := exec.CommandContext(t.Context(), "mvn", "-B", "-q", "compile", "dependency:build-classpath", "-Dmdep.outputFile=target/classpath")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the harness: %v\n%s", err, output)
	}
	jars := must.Value(os.ReadFile("target/classpath"))
	java := exec.Command("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", //nolint:noctx,gosec // It ends with its input.
		"-cp", "target/classes"+string(os.PathListSeparator)+string(jars), mainClass)
	java.Stderr = os.Stderr
	stdin, stdout := must.Value(java.StdinPipe()), must.Value(java.StdoutPipe())
	if err := java.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = stdin.Close()
		if err := java.Wait(); err != nil {
			t.Errorf("the harness: %v", err)
		}
	})
	return &harness{json.NewEncoder(stdin), json.NewDecoder(stdout)}
}

func (h *harness) play(t *testing.T, s scene) (a answer) {
	t.Helper()
	err := h.cases.Encode(map[string]any{"scheduler": s.scheduler, "xml": s.xml(), "nodes": s.nodes, "apps": s.apps, "pauseAfter": s.pauseAfter})
	if err == nil {
		err = h.answers.Decode(&a)
	}
	if err != nil {
		t.Fatalf("the harness: %v\n%s", err, s.xml())
	}
	return a
}

func (s snapshot) user(at seat) hadoopUser {
	return s.Users[slices.IndexFunc(s.Users, func(u hadoopUser) bool { return at == seat{u.Queue, u.Partition, u.Name} })]
}
