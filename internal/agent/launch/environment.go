package launch

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"example.com/allot/schemas"
)

// ownPrefix begins the variables that describe a container. No flag reads them.
const ownPrefix = "ALLOT_CONTAINER_"

type variables map[string]string

// WithoutSecrets drops all of allot's variables from an environment, since they may hold a broker's secrets.
func WithoutSecrets(inherited []string) []string {
	return slices.DeleteFunc(slices.Clone(inherited), func(variable string) bool { return strings.HasPrefix(variable, "ALLOT_") })
}

func environment(inherited []string, d *schemas.Allocate) variables {
	env := variables{}
	for _, variable := range WithoutSecrets(inherited) {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	// The amounts come first, so that a resource called "user" cannot pass for the user.
	for _, resource := range sortedKeys(d.Resources) {
		env[ownPrefix+strings.Map(variableLetter, resource)] = strconv.FormatInt(d.Resources[resource], 10)
	}
	resources, _ := json.Marshal(map[string]int64(d.Resources), json.Deterministic(true)) // They came from JSON.
	for name, value := range map[string]string{
		"ID": d.Container, "APP": d.App, "SOURCE": d.Source, "REQUEST": d.Request, "INDEX": strconv.Itoa(d.Index), "ATTEMPT": strconv.Itoa(d.Attempt),
		"QUEUE": d.Queue, "USER": d.User, "KIND": d.Kind, "NODE": d.Node, "GANG_LEADER": d.GangLeader, "RESOURCES": string(resources),
		"MEMORY_MB": strconv.FormatInt(d.Resources["memory_mb"], 10), "VCORES": strconv.FormatInt(d.Resources["vcores"], 10),
	} {
		env[ownPrefix+name] = value
	}
	env.introduceGang(d)
	return env
}

// variableLetter keeps a name to what a shell can read.
func variableLetter(r rune) rune {
	switch {
	case 'a' <= r && r <= 'z':
		return r - 'a' + 'A'
	case 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
		return r
	}
	return '_'
}

// add sets a payload's variables, and returns the names of those that are the agent's to set.
func (env variables) add(wanted map[string]string) (ignored []string, _ error) {
	for _, name := range sortedKeys(wanted) {
		switch {
		case name == "" || strings.Contains(name, "=") || hasNUL(name) || hasNUL(wanted[name]):
			return nil, errors.New("cannot set a variable of env: each needs a name without =, and cannot hold a NUL")
		case strings.HasPrefix(name, ownPrefix):
			ignored = append(ignored, name)
		default:
			env[name] = wanted[name]
		}
	}
	return ignored, nil
}

func (env variables) list() []string {
	list := make([]string, 0, len(env))
	for _, name := range sortedKeys(env) {
		list = append(list, name+"="+env[name])
	}
	return list
}
