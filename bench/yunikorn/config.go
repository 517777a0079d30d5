package main

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// queue is one of YuniKorn's configuration, which reads JSON as the YAML that it is.
type queue struct {
	Name       string            `json:"name"`
	SubmitACL  string            `json:"submitacl,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
	Limits     []any             `json:"limits,omitempty"`
	Queues     []*queue          `json:"queues,omitempty"`
}

// configuration turns off what no script uses and what costs time: preemption, and sorting by priority.
// The default policies stay, since they are the cheapest: apps go in their order, and the emptiest node is tried first.
func configuration(leaves []leaf) string {
	root := &queue{Name: "root", SubmitACL: "*", Properties: map[string]string{"application.sort.priority": "disabled"}}
	for _, l := range leaves {
		q := root
		for name := range strings.SplitSeq(l.Path, ".") {
			q = q.child(name)
		}
		if l.UserVCores > 0 {
			most := map[string]string{vcores: strconv.FormatInt(l.UserVCores, 10)}
			q.Limits = []any{map[string]any{"limit": "each user", "users": []string{"*"}, "maxresources": most}}
		}
	}
	partition := map[string]any{"name": "default", "preemption": map[string]bool{"enabled": false}, "queues": []*queue{root}}
	text, err := json.Marshal(map[string]any{"partitions": []any{partition}})
	must(err)
	return string(text)
}

// child makes the queue if it is missing.
func (q *queue) child(name string) *queue {
	at := slices.IndexFunc(q.Queues, func(child *queue) bool { return child.Name == name })
	if at < 0 {
		at, q.Queues = len(q.Queues), append(q.Queues, &queue{Name: name})
	}
	return q.Queues[at]
}
