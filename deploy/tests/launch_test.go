//go:build deploy

package tests

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"example.com/allot/internal/testkit/blackbox"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
)

// TestEachFileStartsAllot runs each file's command line, with its addresses and paths moved to this machine.
func TestEachFileStartsAllot(t *testing.T) {
	binary := blackbox.BuildAllot(t)
	for name, args := range map[string][]string{
		"Dockerfile": decode[[]string](t, capture(t, "deploy/Dockerfile", `(?m)^CMD (.*)`)),
		"Compose":    composeServices(t)["allot-1"].Command,
		"Kubernetes": decode[[]string](t, capture(t, "deploy/kubernetes/deployment.yaml", `args:\n((?: +- .*\n)+)`)),
		"systemd":    strings.Fields(capture(t, "deploy/systemd/allot.service", `(?m)^ExecStart=\S+/allot (.*)`)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("ALLOT_HTTP", anyPort)
			t.Setenv("ALLOT_LISTEN", anyPort)
			command := []string{binary}
			for _, arg := range args {
				switch flag, value, _ := strings.Cut(arg, "="); flag {
				case "--http":
					arg = flag + "=" + anyPort
				case "--config":
					arg = flag + "=" + path(t, strings.Replace(value, "/etc/allot/", "deploy/", 1))
				case "--kafka":
					arg = flag + "=" + brokertest.FakeKafka(t)
					t.Setenv("ALLOT_LISTEN", "")
				}
				command = append(command, arg)
			}
			startReady(t, command...)
		})
	}
}

func TestKubernetesAnswersToTheNamesOfItsService(t *testing.T) {
	const file = "deploy/kubernetes/deployment.yaml"
	variable := capture(t, file, `name: (\w+)\n +valueFrom: {fieldRef: {fieldPath: metadata.namespace}}`)
	hosts := strings.ReplaceAll(capture(t, file, `- (--http-hosts=\S+)`), "$("+variable+")", "batch")
	url := startReady(t, blackbox.BuildAllot(t), "serve", "--listen", anyPort, "--http", anyPort, hosts)
	name := capture(t, "deploy/kubernetes/network.yaml", `kind: Service\nmetadata:\n +name: (\S+)`)
	for host, want := range map[string]int{
		name: 200, name + ".batch": 200, name + ".batch.svc:8088": 200, name + ".batch.svc.cluster.local:8088": 200, "rebound.example": 403,
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/metrics", nil)
		must.OK(t, err)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		must.OK(t, err)
		must.OK(t, response.Body.Close())
		if response.StatusCode != want {
			t.Errorf("as %s: got %s, want %d", host, response.Status, want)
		}
	}
}

// Go ends a process with status 2 after a panic or a fatal error.
func TestSystemdRestartsAfterEveryStatus(t *testing.T) {
	const file = "deploy/systemd/allot.service"
	if got := capture(t, file, `(?m)^Restart=(.*)`); got != "always" || strings.Contains(read(t, file), "RestartPreventExitStatus") {
		t.Errorf("Restart is %s, or some statuses are excepted from it", got)
	}
}

func TestComposePublishesOnLoopbackOnly(t *testing.T) {
	for name, service := range composeServices(t) {
		if len(service.Ports) != 1 || !strings.HasPrefix(service.Ports[0], "127.0.0.1:") {
			t.Errorf("%s publishes %q, want one port on 127.0.0.1", name, service.Ports)
		}
	}
}

func TestDockerignoreAdmitsEveryPackageOfTheBinary(t *testing.T) {
	admitted := read(t, ".dockerignore")
	for name := range strings.FieldsSeq(run(t, repository, "go", "list", "-deps", "./cmd/allot")) {
		name, ours := strings.CutPrefix(name, "example.com/allot/")
		if top, _, _ := strings.Cut(name, "/"); ours && !strings.Contains(admitted, "\n!"+top+"\n") {
			t.Errorf(".dockerignore leaves out %s", name)
		}
	}
}

type service struct{ Command, Ports []string }

func composeServices(t *testing.T) map[string]service {
	t.Helper()
	return decode[struct{ Services map[string]service }](t, read(t, "deploy/compose.yaml")).Services
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	must.OK(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

func capture(t *testing.T, file, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(read(t, file))
	if match == nil {
		t.Fatalf("%s has nothing like %s", file, pattern)
	}
	return match[1]
}
