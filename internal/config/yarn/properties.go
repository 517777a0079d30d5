package yarn

import (
	"regexp"
	"strings"
)

const (
	capacityPrefix = "yarn.scheduler.capacity."
	// Hadoop gives up after this many substitutions in one value.
	maxSubstitutions = 20
)

type property struct {
	setting
	final, used, expanded bool
}

// properties is a Hadoop configuration file. It remembers which keys were read.
type properties struct {
	report   *report
	byName   map[string]*property
	variable *regexp.Regexp
	// grown counts the bytes that substitution has added.
	grown int
}

func readProperties(r *report, top *element) *properties {
	p := &properties{report: r, byName: map[string]*property{}, variable: regexp.MustCompile(`\$\{[^${} ]+\}`)}
	p.addAll(top)
	return p
}

func (p *properties) addAll(parent *element) {
	for _, e := range parent.children {
		switch e.name {
		case "configuration":
			p.addAll(e)
		case "property":
			p.add(e)
		default:
			p.report.note(e.setting(), "not a <property>, so YARN ignores it too")
		}
	}
}

func (p *properties) add(e *element) {
	fields := overlay(nil, e.attrs)
	for _, field := range e.children {
		if len(field.text) > 0 {
			fields[field.name] = string(field.text)
		}
	}
	next := &property{setting: setting{e.line, strings.TrimSpace(fields["name"]), fields["value"]}, final: fields["final"] == "true"}
	switch earlier := p.byName[next.name]; {
	case next.name == "":
		p.report.note(e.setting(), "has no name, so YARN ignores it too")
	case earlier != nil && earlier.final:
		p.report.note(next.setting, "line %d is final, and wins", earlier.line)
	case next.value == "":
		p.report.note(next.setting, "is empty, so YARN ignores it too")
	default:
		if earlier != nil {
			p.report.note(earlier.setting, "line %d overrides it", next.line)
		}
		p.byName[next.name] = next
	}
}

// get returns the first of the keys that is written, below the capacity scheduler's prefix.
func (p *properties) get(keys ...string) setting {
	for _, key := range keys {
		if s := p.getFull(capacityPrefix + key); s.written() {
			return s
		}
	}
	return setting{}
}

func (p *properties) getFull(name string) setting {
	found := p.byName[name]
	if found == nil {
		return setting{}
	}
	found.used = true
	if !found.expanded {
		found.value, found.expanded = p.expand(found.setting), true
	}
	return found.setting
}

// expand fills in each ${name} from the file's other properties.
func (p *properties) expand(s setting) string {
	for range maxSubstitutions + 1 {
		at := p.variable.FindStringIndex(s.value)
		if at == nil {
			return s.value
		}
		source := p.byName[s.value[at[0]+2:at[1]-1]]
		if source == nil {
			p.report.refuse(s, "%.64s is not set in this file: write its value in", s.value[at[0]:at[1]])
			return ""
		}
		p.grown += len(source.value)
		if p.grown > MaxBytes {
			p.report.stop(s, "with its variables filled in, the file passes the limit of %d MiB", MaxBytes>>20)
			return ""
		}
		source.used = true
		s.value = s.value[:at[0]] + source.value + s.value[at[1]:]
	}
	p.report.refuse(s, "its variables refer to each other, or need more than %d substitutions", maxSubstitutions)
	return ""
}

// namesBetween finds the keys <queue><marker><name><suffix>, and returns the names by <queue>.
func (p *properties) namesBetween(marker, suffix string) map[string][]string {
	names := map[string][]string{}
	for _, key := range sortedKeys(p.byName) {
		key, ours := strings.CutPrefix(key, capacityPrefix)
		owner, rest, _ := strings.Cut(key, marker)
		if name, found := strings.CutSuffix(rest, suffix); ours && found && name != "" {
			names[owner] = append(names[owner], name)
		}
	}
	return names
}
