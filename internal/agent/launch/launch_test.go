package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/allot/schemas"
)

// folder has a program called run, and a file called data.
func folder(t *testing.T) string {
	dir := t.TempDir()
	for name, mode := range map[string]os.FileMode{"run": 0o700, "data": 0o600} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, mode); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func plan(dir, payload string) (Plan, error) {
	return Command([]string{"PATH=/bin"}, &schemas.Allocate{Payload: []byte(strings.ReplaceAll(payload, "DIR", dir))})
}

func TestACommandIsFoundAsAShellWouldInItsDirectory(t *testing.T) {
	dir := folder(t)
	for payload, want := range map[string]struct{ path, dir, note string }{
		`{"command":["sh"],"more":1}`:                           {"/bin/sh", "", ""},
		`{"command":["./run"],"submit_dir":"DIR"}`:              {"./run", dir, ""},
		`{"command":["./run"],"chdir":"DIR","submit_dir":"/"}`:  {"./run", dir, ""},
		`{"command":["run"],"env":{"PATH":"/nowhere:DIR"}}`:     {dir + "/run", "", ""},
		`{"command":["sh"],"submit_dir":"DIR/gone"}`:            {"/bin/sh", "", `cannot enter "` + dir + `/gone": no such file`},
		`{"command":["sh"],"env":{"ALLOT_CONTAINER_GPU":"99"}}`: {"/bin/sh", "", `"ALLOT_CONTAINER_GPU" is ignored`},
	} {
		got, err := plan(dir, payload)
		notes := strings.Join(got.Notes, "\n")
		if err != nil || got.Path != want.path || got.Dir != want.dir || !strings.Contains(notes, want.note) || (notes == "") != (want.note == "") {
			t.Errorf("%s: got %+v and %v", payload, got, err)
		}
	}
}

func TestACommandThatCannotStartSaysWhy(t *testing.T) {
	dir := folder(t)
	for payload, want := range map[string]string{
		``:                                      "the payload has no command",
		`7`:                                     "the payload has no command",
		`{"command":[]}`:                        "the payload has no command",
		`{"command":"echo hello"}`:              `the payload's "command" has the wrong type`,
		`{"command":["sh"],"env":{"N":1}}`:      `the payload's "env/N" has the wrong type`,
		`{"command":["sh"],"env":{"A=B":""}}`:   "cannot set a variable of env",
		`{"command":["sh","\u0000"]}`:           "an argument holds a NUL",
		`{"command":[""]}`:                      "not in the PATH",
		`{"command":["run"],"chdir":"DIR"}`:     "put ./ before it",
		`{"command":["./gone"]}`:                `cannot start "./gone": no such file or directory`,
		`{"command":["DIR/data"]}`:              "permission denied",
		`{"command":["DIR"]}`:                   "is a directory",
		`{"command":["sh"],"chdir":"DIR/gone"}`: "cannot change to the directory",
		`{"command":["sh"],"chdir":"DIR/data"}`: "not a directory",
	} {
		if _, err := plan(dir, payload); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", payload, err, want)
		}
	}
}

// The message goes to the page and to history, which have no login.
func TestTheCauseRepeatsNothingThatMayBeASecret(t *testing.T) {
	for _, payload := range []string{
		`{"command":["KEY=s3cret","./run"]}`,
		`{"command":["curl -H 'Bearer s3cret' x"]}`,
		`{"command":["sh"],"env":{"KEY=s3cret":""}}`,
		`{"command":["sh"],"chdir":"/s3cret"}`,
	} {
		if _, err := plan(folder(t), payload); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v", payload, err)
		}
	}
}

func TestNoRequestCanReplaceTheAgentsVariables(t *testing.T) {
	got, err := Command([]string{"ALLOT_NATS_TOKEN=secret", "KEPT=1", "OLD=1"}, &schemas.Allocate{
		User: "ana", Resources: schemas.Resources{"gpu": 2, "example.com/fpga": 1, "user": 0, "VCORES": 64},
		Payload: []byte(`{"command":["sh"],"chdir":"/","env":{"OLD":"2","ALLOT_CONTAINER_USER":"root","ALLOT_CONTAINER_GPU":"8","ALLOT_CONTAINER_TPU":"8"}}`),
	})
	for _, want := range []string{
		"KEPT=1", "OLD=2", "PWD=/", "ALLOT_CONTAINER_USER=ana", "ALLOT_CONTAINER_GPU=2", "ALLOT_CONTAINER_EXAMPLE_COM_FPGA=1", "ALLOT_CONTAINER_VCORES=0",
		`ALLOT_CONTAINER_RESOURCES={"VCORES":64,"example.com/fpga":1,"gpu":2,"user":0}`,
	} {
		if !slices.Contains(got.Env, want) {
			t.Errorf("%s is not in %q; the error is %v", want, got.Env, err)
		}
	}
	for _, unwanted := range []string{"secret", "root", "=8", "OLD=1"} {
		if strings.Contains(strings.Join(got.Env, "\n"), unwanted) {
			t.Errorf("%s is in %q", unwanted, got.Env)
		}
	}
}
