package main

import (
	"cmp"
	"crypto/rand"
	"maps"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"example.com/allot/schemas"
)

const defaultSubmitMemory = 256

// requestFlags describe a request. Most are its fields.
type requestFlags struct {
	schemas.Request
	gate       gateFlags
	memory     mebibytesFlag
	vcores     int64
	others     map[string]string
	require    []string
	meta       []string
	relax      bool
	maxLosses  int
	retryDelay int64
	payload    string
	chdir      string
	env        []string
}

func addRequestFlags(cmd *cobra.Command) *requestFlags {
	r, flags := &requestFlags{memory: defaultSubmitMemory, retryDelay: schemas.DefaultRetryDelaySeconds}, cmd.Flags()
	flags.StringVar(&r.App, "app", "", "`NAME` of the app to start or add to (default a new one, named after the command)")
	flags.StringVar(&r.ID, "id", "", "`NAME` of the request in its app (default main, or with --app a random one)")
	flags.StringVar(&r.User, "user", "", "`NAME` of the user (default your login)")
	flags.StringVarP(&r.Queue, "queue", "q", "", "`PATH` of a leaf queue (default the app's, or the one that the mappings give, or root.default)")
	flags.IntVarP(&r.Count, "count", "n", 1, "ask for `N` containers")
	flags.VarP(&r.memory, "memory", "m", "`SIZE` of each container's memory, in Ki, Mi, Gi or Ti; 4G means 4Gi too, and 0 asks for none")
	flags.Int64Var(&r.vcores, "vcores", 1, "`N` vcores for each container")
	flags.StringToStringVar(&r.others, "resource", nil, "other resources of each container, as `NAME=N`, like gpu=2; gpu=0.5 is half of one GPU")
	flags.StringVar(&r.Kind, "kind", "", "a `LABEL` such as map; master marks the app's coordinator")
	flags.IntVar(&r.Priority, "priority", 0, "a higher `N` goes first")
	flags.StringVar(&r.Partition, "partition", "", "run on the nodes of the partition `NAME`")
	flags.StringArrayVar(&r.require, "require", nil, "only nodes with this label, as `KEY=VALUE,...`, like model=T4,A10; repeat it for further keys")
	flags.StringSliceVar(&r.Nodes, "nodes", nil, "prefer these `NODES`, separated by commas")
	flags.StringSliceVar(&r.Racks, "racks", nil, "prefer these `RACKS`")
	flags.BoolVar(&r.relax, "relax-locality", true, "let it run elsewhere than on --nodes and --racks; =false forbids that")
	flags.StringSliceVar(&r.AvoidNodes, "avoid-nodes", nil, "never run on these `NODES`")
	flags.StringSliceVar(&r.Cells, "cells", nil, "behind a router, run only in these `CELLS`")
	flags.BoolVar(&r.Gang, "gang", false, "start all containers at once, or none")
	flags.StringVar(&r.Within, "within", "", "keep a gang in one `DOMAIN`: node, rack, or the key of a label")
	flags.IntVar(&r.Retries, "retries", 0, "`N` further attempts for a container that fails")
	flags.Var((*secondsFlag)(&r.retryDelay), "retry-delay", "`TIME` to pause after a container's second failure, doubled after each later one; 0s for none")
	flags.IntVar(&r.maxLosses, "max-losses", schemas.DefaultMaxLosses, "`N` further attempts for a container that is lost, as with its node")
	flags.Var((*secondsFlag)(&r.ExpectedSeconds), "expected", "the longest `TIME` that a container should run, which lets it backfill (default --max-run)")
	flags.Var((*secondsFlag)(&r.MaxRunSeconds), "max-run", "stop a container after this `TIME`")
	flags.Var((*secondsFlag)(&r.MaxWaitSeconds), "max-wait", "fail a container that has not started within this `TIME`")
	r.gate.add(cmd)
	flags.StringToStringVar(&r.Tags, "tag", nil, "a `KEY=VALUE` by which allot usage can sum; may be repeated")
	flags.StringArrayVar(&r.meta, "meta", nil, "a `KEY=VALUE` that comes back on the request's records; may be repeated")
	flags.StringVar(&r.payload, "payload", "", "`JSON` for the worker, in place of a command")
	flags.StringVar(&r.chdir, "chdir", "", "run the command in this `DIR`, and fail if the node lacks it (default the present one, or else the agent's)")
	flags.StringArrayVar(&r.env, "env", nil, "set `KEY=VALUE` for the command; a KEY alone passes on its value here. No other variable is sent")
	// route and demo have a --cells too, which means something else.
	withoutVariable(cmd, "env", "cells")
	cmd.Flag("retry-delay").DefValue += "s"
	return r
}

// request fills in the defaults, and checks the whole.
func (f *requestFlags) request(cmd *cobra.Command, command []string) (_ *schemas.Request, err error) {
	if err := refuseEmpty(cmd, "app", "id", "user", "queue", "payload", "chdir", "after"); err != nil {
		return nil, err
	}
	r := f.Request
	if r.Count < 1 {
		return nil, usagef("--count must be at least 1")
	}
	if err := f.gate.fill(cmd, &r); err != nil {
		return nil, err
	}
	if r.App == "" {
		r.App, r.ID = appNameFor(command), cmp.Or(r.ID, "main")
	}
	r.ID = cmp.Or(r.ID, randomName())
	if r.User == "" {
		login, err := user.Current()
		if err != nil {
			return nil, usagef("give --user, since your login is unknown: %w", err)
		}
		r.User = login.Username
	}
	if !f.relax {
		r.RelaxLocality = &f.relax
	}
	if f.maxLosses != schemas.DefaultMaxLosses {
		r.MaxLosses = &f.maxLosses
	}
	if f.retryDelay != schemas.DefaultRetryDelaySeconds {
		r.RetryDelaySeconds = &f.retryDelay
	}
	if r.Resources, err = f.resources(); err != nil {
		return nil, err
	}
	if r.Require, err = f.requiredLabels(); err != nil {
		return nil, err
	}
	if r.Meta, err = f.metaEntries(); err != nil {
		return nil, err
	}
	if r.Payload, err = f.payloadFor(command); err != nil {
		return nil, err
	}
	schemas.AddMeta(&r, schemas.MetaNotify, schemas.NotifyProgress)
	return &r, checkEvent(&r)
}

func (f *requestFlags) resources() (schemas.Resources, error) {
	resources := schemas.Resources{schemas.MemoryMB: int64(f.memory), schemas.VCores: f.vcores}
	for _, name := range slices.Sorted(maps.Keys(f.others)) {
		if name == schemas.MemoryMB || name == schemas.VCores {
			return nil, usagef("--resource is for other resources than %s; use --memory and --vcores", name)
		}
		resource, amount, err := parseAmount(name, f.others[name])
		if err != nil {
			return nil, err
		}
		if _, given := resources[resource]; given {
			return nil, usagef("--resource has both gpu and gpu_milli; give one")
		}
		resources[resource] = amount
	}
	maps.DeleteFunc(resources, func(_ string, amount int64) bool { return amount == 0 })
	return resources, nil
}

func (f *requestFlags) requiredLabels() (map[string][]string, error) {
	labels := map[string][]string{}
	for _, text := range f.require {
		key, values, found := strings.Cut(text, "=")
		if !found || strings.Contains(values, "=") {
			return nil, usagef("--require is %q; want one key and its values, like model=T4,A10", text)
		}
		labels[key] = append(labels[key], strings.Split(values, ",")...)
	}
	return labels, nil
}

// metaEntries takes each value as it is, since those of tracing hold commas and equals signs.
func (f *requestFlags) metaEntries() (schemas.Meta, error) {
	meta := schemas.Meta{}
	for _, text := range f.meta {
		key, value, found := strings.Cut(text, "=")
		if !found {
			return nil, usagef("--meta is %q; want a key and its value, like ticket=42", text)
		}
		meta[key] = value
	}
	return meta, nil
}

func (f *requestFlags) payloadFor(command []string) (jsontext.Value, error) {
	switch payload := jsontext.Value(f.payload); {
	case len(command) > 0 && f.payload != "":
		return nil, usagef("give either a command or --payload, not both")
	case len(command) > 0:
		return f.commandPayload(command)
	case f.chdir != "" || len(f.env) > 0:
		return nil, usagef("--chdir and --env need a command after --")
	case f.payload == "":
		return nil, nil
	case !payload.IsValid():
		return nil, usagef("--payload is not JSON")
	default:
		return payload, nil
	}
}

func (f *requestFlags) commandPayload(words []string) (_ jsontext.Value, err error) {
	command := schemas.Command{Command: words}
	if command.Env, err = f.environment(); err != nil {
		return nil, err
	}
	if f.chdir != "" {
		if command.Chdir, err = filepath.Abs(f.chdir); err != nil {
			return nil, usagef("--chdir: %w", err)
		}
	} else if here, err := os.Getwd(); err == nil {
		// A name that is not text cannot be sent. The node then lacks it, and says so.
		command.SubmitDir = strings.ToValidUTF8(here, "\uFFFD")
	}
	// The keys are sorted, so that a repeat has the same bytes.
	encoded, err := json.Marshal(command, json.Deterministic(true))
	if err != nil {
		return nil, usagef("the command, --chdir and --env must be UTF-8 text")
	}
	return encoded, nil
}

func (f *requestFlags) environment() (map[string]string, error) {
	env := map[string]string{}
	for _, text := range f.env {
		key, value, known := strings.Cut(text, "=")
		if !known {
			value, known = os.LookupEnv(key)
		}
		switch {
		case key == "":
			return nil, usagef("--env is %q; want a name and its value, like EPOCHS=3", text)
		case strings.HasPrefix(key, "ALLOT_"):
			return nil, usagef("--env cannot set %s: names that begin with ALLOT_ are the agent's", key)
		case !known:
			return nil, usagef("--env %s has no value, and is not set here", key)
		}
		env[key] = value
	}
	return env, nil
}

// appNameFor gives a name that needs no quoting in a shell.
func appNameFor(command []string) string {
	program := ""
	if len(command) > 0 {
		program = regexp.MustCompile(`^\w[\w.-]{0,31}`).FindString(path.Base(command[0]))
	}
	return cmp.Or(program, "app") + "-" + randomName()
}

func randomName() string { return strings.ToLower(rand.Text()[:10]) }
