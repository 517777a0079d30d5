// Package api has the records of the router's HTTP API, for the router that writes them and the commands that read them.
package api

import "example.com/allot/schemas"

// Status is what a router says of itself.
type Status struct {
	Leading bool   `json:"leading"`
	Ready   bool   `json:"ready"`
	Problem string `json:"problem,omitzero"`
	Version string `json:"version"`
}

// Fleet is the cells, and the apps that none of them could run.
type Fleet struct {
	// Leading is false on a standby, which hears no cell. It then knows nothing of their load.
	Leading bool   `json:"leading"`
	Cells   []Cell `json:"cells"`
	// WaitingApps counts all that wait for a cell, and Waiting has the oldest.
	WaitingApps int    `json:"waiting_apps"`
	Waiting     []Home `json:"waiting"`
}

// Cell describes one cell.
type Cell struct {
	Name string `json:"name"`
	// URL is that of its page, and is http or https.
	URL string `json:"url,omitzero"`
	// State is ready, silent, draining, evacuating or evacuated. In the last three it may be Silent too. A Home may name one that is removed.
	State  string `json:"state"`
	Silent bool   `json:"silent"`
	// Problem says why its topics cannot be read or written.
	Problem   string       `json:"problem,omitzero"`
	LastHeard schemas.Time `json:"last_heard,omitzero"`
	// LeaseMS is what is left of the last lease that it was granted.
	LeaseMS int64 `json:"lease_ms"`
	// Apps and OpenRequests count the routed work that is unfinished, and Unanswered the forwarded events that it has yet to answer.
	Apps         int `json:"apps"`
	OpenRequests int `json:"open_requests"`
	Unanswered   int `json:"unanswered"`
	// Routed counts the apps that it has ever been given, and Moved those that were moved out of it.
	Routed int64 `json:"routed"`
	Moved  int64 `json:"moved"`
	// Partitions is empty while it is silent.
	Partitions []Partition `json:"partitions"`
}

// Partition is the room and the backlog of one partition of a cell, with the work that was submitted to the cell directly.
type Partition struct {
	Name         string                  `json:"name"`
	ReadyNodes   int                     `json:"ready_nodes"`
	Capacity     schemas.Resources       `json:"capacity"`
	Used         schemas.Resources       `json:"used"`
	Reserved     schemas.Resources       `json:"reserved"`
	Pending      schemas.Resources       `json:"pending"`
	Containers   schemas.ContainerCounts `json:"containers"`
	OldestWaitMS int64                   `json:"oldest_wait_ms"`
}

// Home says why an app went where it did, or why it waits. Its sentences are for people, and may change.
type Home struct {
	App    string `json:"app"`
	Source string `json:"source,omitzero"`
	// Cell is nil while no cell could run the app.
	Cell *Cell `json:"cell,omitzero"`
	// Since is when it came to its cell, or began to wait.
	Since        schemas.Time `json:"since"`
	Moves        int          `json:"moves"`
	OpenRequests int          `json:"open_requests"`
	// Why sums up the choice, and Verdicts has what it found of each cell.
	Why      string   `json:"why"`
	Verdicts []string `json:"verdicts"`
}
