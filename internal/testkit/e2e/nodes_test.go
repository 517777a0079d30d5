//go:build kafka

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// handler notes each start in the folder that it is given. A container runs while that folder has a file named after its app.
const handler = `echo "$ALLOT_CONTAINER_ID" >> "$0/started"
while sleep "$1" && [ -e "$0/$ALLOT_CONTAINER_APP" ]; do :; done`

// containersPerJob is also the number of agents, so that each can take one container of a job.
const containersPerJob = 2

// nodes is what a test's real agents share: their state folders, and the notes of what they started.
type nodes struct {
	t      *testing.T
	folder string
	// capacity is each node's, and seconds the least time that a container runs.
	capacity, seconds string
}

func job(app, resource string) *schemas.Request {
	return &schemas.Request{App: app, ID: "run", User: "ana", Count: containersPerJob, Resources: schemas.Resources{resource: 1}}
}

// agentArguments start the agent of one node, always with the same state folder.
func (n nodes) agentArguments(node string, brokerFlags []string) []string {
	return slices.Concat([]string{"agent"}, brokerFlags, []string{
		"--node", node, "--state", filepath.Join(n.folder, node), "--heartbeat", "500ms", "--capacity", n.capacity,
		"--", "sh", "-c", handler, n.folder, n.seconds,
	})
}

// prolong keeps an app's containers running until letEnd.
func (n nodes) prolong(app string) {
	must.OK(n.t, os.WriteFile(filepath.Join(n.folder, app), nil, 0o600))
}

func (n nodes) letEnd(app string) { must.OK(n.t, os.Remove(filepath.Join(n.folder, app))) }

// started has a container's id for each time that it started.
func (n nodes) started() []string {
	notes, _ := os.ReadFile(filepath.Join(n.folder, "started")) // It is missing until the first start.
	return strings.Fields(string(notes))
}
