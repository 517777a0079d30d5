// Package launch works out what to run for an allocation: the program, its directory and its environment.
package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"

	"example.com/allot/schemas"
)

// usualPath is searched if there is no PATH.
const usualPath = "/usr/local/bin:/usr/bin:/bin"

// Plan is a process that is ready to start.
type Plan struct {
	Path      string
	Args, Env []string
	// Dir is empty for the agent's own.
	Dir string
	// Notes tell the submitter where the plan departs from the payload.
	Notes []string
}

// Handler plans a run of the operator's handler, which nothing in the payload can change.
func Handler(handler, inherited []string, d *schemas.Allocate) (Plan, error) {
	path, err := exec.LookPath(handler[0])
	if err != nil {
		return Plan{}, fmt.Errorf("cannot start the handler: %w", err)
	}
	env := environment(inherited, d)
	env.showDevices(d)
	return Plan{Path: path, Args: handler, Env: env.list()}, nil
}

// Command plans a run of the payload's command. Its errors are for the submitter to read.
func Command(inherited []string, d *schemas.Allocate) (Plan, error) {
	var payload schemas.Command
	err := json.Unmarshal(d.Payload, &payload)
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok && wrong.JSONPointer != "" {
		return Plan{}, fmt.Errorf("the payload's %.100q has the wrong type: command is an array of strings, env an object of strings, and chdir a string",
			strings.TrimPrefix(string(wrong.JSONPointer), "/"))
	}
	if err != nil || len(payload.Command) == 0 {
		return Plan{}, errors.New(`the payload has no command, and this node has no handler; it takes a payload such as {"command":["echo","hello"]}`)
	}
	plan := Plan{Args: payload.Command}
	if err := plan.chooseDir(payload); err != nil {
		return plan, err
	}
	env := environment(inherited, d)
	if filepath.IsAbs(plan.Dir) {
		env["PWD"] = plan.Dir
	}
	for _, name := range env.showDevices(d) {
		if wanted, set := payload.Env[name]; set && wanted != env[name] {
			plan.Notes = append(plan.Notes, fmt.Sprintf("%q is ignored, since a container sees only the GPUs that it was given", name))
		}
		delete(payload.Env, name)
	}
	ignored, err := env.add(payload.Env)
	if err != nil {
		return plan, err
	}
	for _, name := range ignored {
		plan.Notes = append(plan.Notes, fmt.Sprintf("%.100q is ignored, since only the agent sets %s* variables", name, ownPrefix))
	}
	plan.Env = env.list()
	if slices.ContainsFunc(plan.Args, hasNUL) {
		return plan, plan.Explain(errors.New("an argument holds a NUL"))
	}
	plan.Path, err = plan.find(cmp.Or(env["PATH"], usualPath))
	if err != nil {
		return plan, plan.Explain(err)
	}
	return plan, nil
}

// Explain says that the plan cannot start, and why.
func (p Plan) Explain(err error) error {
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		err = errors.New("it is neither a program for this machine nor a script with a #! line")
	case errors.Is(err, syscall.ENOENT) && p.Path != "":
		// The file itself was found a moment ago.
		err = errors.New("this node lacks the interpreter that it names, as in its #! line, or that line ends as on Windows")
	}
	// The page shows this to anyone, and a whole command line or a variable here may hold a secret.
	if strings.ContainsAny(p.Args[0], "= \t\n") {
		return fmt.Errorf("cannot start the command, whose first word has a space or an = (for a shell's syntax, use sh -c): %w", err)
	}
	return fmt.Errorf("cannot start %.200q: %w", p.Args[0], err)
}

func (p *Plan) chooseDir(payload schemas.Command) error {
	wanted := cmp.Or(payload.Chdir, payload.SubmitDir)
	if wanted == "" {
		return nil
	}
	// The dot makes this fail for a file, and for a directory that may not be entered.
	err := unix.Access(wanted+"/.", unix.F_OK)
	switch {
	case err == nil:
		p.Dir = wanted
	case payload.Chdir != "":
		p.Notes = append(p.Notes, fmt.Sprintf("chdir is %.200q", wanted))
		return fmt.Errorf("cannot change to the directory that chdir names: %w", err)
	default:
		own, _ := os.Getwd() // The note is of use without it.
		p.Notes = append(p.Notes, fmt.Sprintf("running in %q, since this node cannot enter %.200q: %v", own, wanted, err))
	}
	return nil
}

// find looks for the program as a shell would in the plan's directory. exec.LookPath knows only this process's PATH and directory.
func (p Plan) find(searched string) (string, error) {
	name := p.Args[0]
	if strings.Contains(name, "/") {
		if err := p.checkProgram(name); err != nil {
			return "", err
		}
		return name, nil
	}
	for _, folder := range filepath.SplitList(searched) {
		path := cmp.Or(folder, ".") + "/" + name
		if p.checkProgram(path) == nil {
			return path, nil
		}
	}
	if p.checkProgram("./"+name) == nil {
		return "", errors.New("it is not in the PATH; for the one in the working directory, put ./ before it")
	}
	return "", errors.New("it is not in the PATH")
}

func (p Plan) checkProgram(path string) error {
	if p.Dir != "" && !filepath.IsAbs(path) {
		path = p.Dir + "/" + path
	}
	info, err := os.Stat(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	if info.IsDir() {
		return syscall.EISDIR
	}
	return unix.Access(path, unix.X_OK)
}

func hasNUL(text string) bool { return strings.Contains(text, "\x00") }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
