package schemas

import "github.com/go-json-experiment/json/jsontext"

// Allocation is one entry of an allocation history.
type Allocation struct {
	Time   Time  `json:"time"`
	WaitMS int64 `json:"wait_ms"`
}

// QueueDetail is what the HTTP API says of one queue in one partition.
type QueueDetail struct {
	QueueRollup
	// History is oldest first.
	History []Allocation `json:"history"`
}

// AppDetail is what the HTTP API says of one app.
type AppDetail struct {
	AppRollup
	// History is oldest first.
	History []Allocation `json:"history"`
	// Nodes has what became of the app's containers on each node that it has used.
	Nodes []AppOnNode `json:"nodes"`
}

// AppOnNode counts one app's containers on one node.
type AppOnNode struct {
	Node string `json:"node"`
	NodeTotals
	// Lost counts those that went with the node.
	Lost    int64 `json:"lost"`
	Avoided bool  `json:"avoided"`
}

// Page is part of a list. Next, unless 0, is where the list goes on, even if Items is empty.
type Page[T any] struct {
	Items []T `json:"items"`
	Next  int `json:"next,omitzero"`
}

// ServiceStatus is what one process says of itself.
type ServiceStatus struct {
	Leading bool `json:"leading"`
	// Ready is true of a leader, and of a standby that could take over at once. Otherwise Problem says why not.
	Ready   bool   `json:"ready"`
	Problem string `json:"problem"`
	Version string `json:"version"`
	// Lag counts the records that a leader has yet to read, by the full name of each input topic.
	Lag map[string]int64 `json:"lag"`
	// JournalLag counts the journal's records that a standby has yet to apply.
	JournalLag int64 `json:"journal_lag"`
	// Seq is that of the last decision, as of at most about a second ago.
	Seq uint64 `json:"seq"`
	// MassSilence is true while so many nodes are silent that none is lost at node_timeout.
	MassSilence bool `json:"mass_silence"`
	// Unseen counts the containers that hold room, and of which their workers are late in sending any word.
	Unseen int `json:"unseen,omitzero"`
}

// ConfigInForce is the configuration, defaults included, with the hash that a Configured gives it.
type ConfigInForce struct {
	Hash   string         `json:"hash"`
	Config jsontext.Value `json:"config"`
}

// Refusal is a recent Reject, which has App, Request and perhaps AppSource, or a recent Invalid, which has Source: its place in a topic.
type Refusal struct {
	Time      Time         `json:"time"`
	Reason    RejectReason `json:"reason"`
	Message   string       `json:"message"`
	App       string       `json:"app,omitzero"`
	AppSource string       `json:"app_source,omitzero"`
	Request   string       `json:"request,omitzero"`
	Source    string       `json:"source,omitzero"`
}

// QueueTimeline is the recent past of one queue in one partition.
type QueueTimeline struct {
	Queue string `json:"queue"`
	// Samples is oldest first.
	Samples []QueueSample `json:"samples"`
}

// QueueSample is a queue at one moment.
type QueueSample struct {
	Time Time      `json:"time"`
	Used Resources `json:"used"`
	// Running and Pending count containers.
	Running int `json:"running"`
	Pending int `json:"pending"`
}
