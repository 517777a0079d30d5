package store

import (
	"fmt"
	"strings"

	"example.com/allot/schemas"
)

// ContainerQuery chooses the containers of an app or a node, or of an app on a node.
type ContainerQuery struct {
	AppID         int64
	Node, Request string
	Status        schemas.Status
	Paging
}

// Containers lists attempts, running or ended.
func (v *View) Containers(q ContainerQuery) (schemas.HistoryPage[schemas.HistoryContainer], error) {
	l := list{table: "containers", usualSort: "started"}
	index := "containers_app"
	switch {
	case q.AppID != 0:
		l.conditions = append(l.conditions, where("app_id = ?", q.AppID))
	case q.Node == "":
		return schemas.HistoryPage[schemas.HistoryContainer]{}, badQuery("containers are listed for an app_id or a node; give one")
	case q.Status != "" && q.Status != schemas.StatusSucceeded:
		// Any other status is the rare one on a node.
		l.access = "INDEXED BY containers_node_status"
	default:
		index = "containers_node"
	}
	if q.Node != "" {
		l.conditions = append(l.conditions, where("node = ?", q.Node))
	}
	if q.Status != "" {
		l.conditions = append(l.conditions, where("status = ?", q.Status))
	}
	if q.Request != "" {
		l.conditions = append(l.conditions, where("(SELECT name FROM requests WHERE id = request_id) = ?", q.Request))
	}
	l.orders = containerOrders(index)
	if l.access == "" && q.Sort != "" && q.Sort != l.usualSort {
		l.access = "INDEXED BY " + index
	}
	return pageOf(v, l, q.Paging, v.container)
}

func containerOrders(index string) map[string]order {
	const folded = "(SELECT folded FROM apps WHERE id = app_id)"
	orders := map[string]order{
		"started":   {"started", index},
		"app":       {key: folded},
		"user":      {key: "(SELECT user FROM apps WHERE id = app_id)"},
		"container": {key: "printf('%s/%s/%07d.%07d', " + folded + ", (SELECT folded FROM requests WHERE id = request_id), number, attempt)"},
		"run_ms":    {key: "iif(ended = 0, " + asOf + " - started, run_ms)"},
		"exit_code": {key: "coalesce(exit_code, -1 << 32)"},
		"message":   {key: "substr(message, 1, 100)"},
	}
	for _, column := range strings.Fields("attempt node status ended wait_ms signal peak_memory_mb") {
		orders[column] = order{key: column}
	}
	return orders
}

func (v *View) container(id int64) schemas.HistoryContainer {
	var c container
	var resources string
	v.load(&c, id)
	const query = `SELECT apps.name, source, requests.name, requests.user, requests.queue, resources FROM requests JOIN apps ON apps.id = app_id WHERE requests.id = ?`
	v.one(query, []any{c.requestID}, &c.App, &c.Source, &c.Request, &c.User, &c.Queue, &resources)
	v.decode(resources, &c.Resources)
	c.Container = schemas.ContainerID{Source: c.Source, App: c.App, Request: c.Request, Index: c.Index, Attempt: c.Attempt}.String()
	switch c.Status {
	case schemas.StatusRunning:
		c.RunMS = max(0, int64(v.status.AsOf-c.Started))
	case schemas.StatusUnknown:
		c.Ended = 0
	}
	return c.HistoryContainer
}

// Node counts what has run on a node.
func (v *View) Node(name string) (schemas.HistoryNode, error) {
	node := schemas.HistoryNode{Node: name, Containers: map[schemas.Status]int64{}, History: v.status}
	known := v.one(`SELECT state, reason, changed FROM nodes WHERE name = ?`, []any{name}, &node.State, &node.Reason, &node.Changed)
	var status schemas.Status
	var count int64
	v.each(`SELECT status, count(*) FROM containers WHERE node = ? GROUP BY status`, []any{name}, []any{&status, &count}, func() {
		node.Containers[status] = count
	})
	if !known && len(node.Containers) == 0 {
		return node, v.notFound(fmt.Sprintf("history has no node named %q%s", name, v.doubt()))
	}
	return node, v.err
}
