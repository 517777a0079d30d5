// Package cells reads the file that tells a router where its cells are.
package cells

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/config"
	"example.com/allot/schemas"
)

const (
	maxCells = 256
	minLease = schemas.Second
	maxLease = schemas.Hour
	example  = "cells: {eu: {topic_prefix: eu}}"
)

// File is a cells file that has been checked.
type File struct {
	// Cells are sorted by name.
	Cells []Cell
	// Lease is 0 for the default.
	Lease schemas.Duration
}

// Cell is one cell of the file.
type Cell struct {
	Name string
	// URL is that of its page, or empty.
	URL         string
	Drain       bool
	TopicPrefix string
	// Broker is what to dial.
	Broker connect.Options

	written connection
}

// SameConnection reports whether two cells are reached in the same way.
func (c Cell) SameConnection(other Cell) bool {
	return c.TopicPrefix == other.TopicPrefix && reflect.DeepEqual(c.written, other.written)
}

// Address says where the file puts a cell's topics: their prefix and then, after a space, any broker of its own.
func (c Cell) Address() string {
	servers := cmp.Or(strings.Join(c.written.Kafka, ","), c.written.NATS)
	if servers == "" {
		return c.TopicPrefix
	}
	return c.TopicPrefix + " on " + servers
}

// Find returns the cell of a name.
func (f File) Find(name string) (Cell, bool) {
	i := slices.IndexFunc(f.Cells, func(c Cell) bool { return c.Name == name })
	if i < 0 {
		return Cell{}, false
	}
	return f.Cells[i], true
}

type fileWire struct {
	Cells map[string]cellWire `json:"cells"`
	Lease *schemas.Duration   `json:"lease"`
}

type cellWire struct {
	connection
	TopicPrefix string `json:"topic_prefix"`
	URL         string `json:"url"`
	Drain       bool   `json:"drain"`
}

// Parse checks the file at path, whose content is data, and reads the files that it names. front is the router's own broker.
// An error begins with path and the line.
func Parse(path string, data []byte, front connect.Options) (File, error) {
	return config.Decode(path, data, func(text []byte) (File, error) { return decode(text, filepath.Dir(path), front) })
}

func decode(text []byte, folder string, front connect.Options) (File, error) {
	var w fileWire
	if err := schemas.DecodeStrictly(text, &w); err != nil {
		return File{}, err
	}
	if err := cmp.Or(w.check(), refuseEmptyValues(text)); err != nil {
		return File{}, err
	}
	var file File
	if w.Lease != nil {
		file.Lease = *w.Lease
	}
	for _, name := range slices.Sorted(maps.Keys(w.Cells)) {
		cell, err := w.Cells[name].resolve(name, folder, front)
		if err == nil {
			err = checkApart(cell, file.Cells, front)
		}
		if err != nil {
			return File{}, within(err, "cells", name)
		}
		file.Cells = append(file.Cells, cell)
	}
	return file, nil
}

func (w fileWire) check() error {
	switch {
	case len(w.Cells) == 0:
		return fault("cells", "must name at least one cell, as in %s", example)
	case len(w.Cells) > maxCells:
		return fault("cells", "has %d; the limit is %d", len(w.Cells), maxCells)
	case w.Lease != nil && (*w.Lease < minLease || *w.Lease > maxLease):
		return fault("lease", "must be from 1s to 1h")
	}
	return nil
}

// refuseEmptyValues keeps a template's unset variable from quietly meaning another broker, or less security.
func refuseEmptyValues(text []byte) error {
	var loose struct {
		Cells map[string]map[string]jsontext.Value `json:"cells"`
	}
	if err := json.Unmarshal(text, &loose); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(loose.Cells)) {
		for _, key := range slices.Sorted(maps.Keys(loose.Cells[name])) {
			if slices.Contains([]string{`null`, `""`, `[]`}, string(loose.Cells[name][key])) {
				return within(fault(key, "is empty; give it a value, or leave it out"), "cells", name)
			}
		}
	}
	return nil
}

func (w cellWire) resolve(name, folder string, front connect.Options) (Cell, error) {
	if !schemas.ValidCellName(name) {
		return Cell{}, fmt.Errorf("a cell's name must be 1 to %d letters, digits, - and _", schemas.MaxCellBytes)
	}
	cell := Cell{Name: name, URL: w.URL, Drain: w.Drain, TopicPrefix: cmp.Or(w.TopicPrefix, connect.DefaultPrefix), written: w.connection}
	if broker.CheckName(schemas.TopicHeartbeats.Name(cell.TopicPrefix)) != nil {
		return Cell{}, fault("topic_prefix", "must be short enough for a topic's name, and letters, digits, _ and -, in parts joined by dots")
	}
	if w.URL != "" && !isPage(w.URL) {
		return Cell{}, fault("url", "must be like https://allot.eu.example.com, with no login in it")
	}
	var err error
	cell.Broker, err = w.options(name, folder, front)
	cell.Broker.TopicPrefix = cell.TopicPrefix
	return cell, err
}

func isPage(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Hostname() != "" && parsed.User == nil
}

// checkApart refuses a cell whose topics are the front's, or another cell's.
func checkApart(cell Cell, others []Cell, front connect.Options) error {
	if sameTopics(cell.Broker, front) {
		return fault("topic_prefix", "%q on this broker is the router's own; a cell needs another prefix, or another broker", cell.TopicPrefix)
	}
	for _, other := range others {
		if sameTopics(cell.Broker, other.Broker) {
			return fault("topic_prefix", "%q on this broker is also that of the cell %s", cell.TopicPrefix, other.Name)
		}
	}
	return nil
}

func fault(key, format string, args ...any) error {
	return &schemas.FieldError{Path: []string{key}, Problem: fmt.Sprintf(format, args...)}
}

// within puts an error at a path, which gives it its line.
func within(err error, path ...string) error {
	inner, isField := errors.AsType[*schemas.FieldError](err)
	if !isField {
		return &schemas.FieldError{Path: path, Problem: err.Error()}
	}
	return &schemas.FieldError{Path: append(path, inner.Path...), Problem: inner.Problem}
}
