package schemas

// The types here add to a rollup what only the HTTP API tells.

// ListedApp is an unfinished app in a list.
type ListedApp struct {
	AppRollup
	AppActivity
}

// OpenApp is all that the HTTP API says of one unfinished app.
type OpenApp struct {
	AppDetail
	AppActivity
}

// AppActivity says what an unfinished app is doing, and where.
type AppActivity struct {
	// Activity is "running" while a container runs, and otherwise "waiting" while one waits.
	// An app with neither is "failed" if one of its requests has failed, and otherwise "idle". Both still take requests.
	Activity string `json:"activity"`
	// Partitions has those that it has asked for or borrowed, that of its first request first.
	Partitions []string `json:"partitions"`
}

// ListedNode is a node in a list.
type ListedNode struct {
	NodeRollup
	// Reason says, for people, why the node is not ready, and when an operator drains it.
	Reason string     `json:"reason,omitzero"`
	Drain  *NodeDrain `json:"drain,omitzero"`
	// LastHeartbeat is absent if this process does not know it. A standby reads no heartbeats.
	LastHeartbeat Time `json:"last_heartbeat,omitzero"`
	// Running counts the containers on it, and Lost those that were ever lost there.
	Running int   `json:"running"`
	Lost    int64 `json:"lost"`
	// Unseen counts the running containers of which its worker is late in sending any word.
	Unseen int `json:"unseen"`
}

// NodeDetail is what the HTTP API says of one node.
type NodeDetail struct {
	ListedNode
	Labels  map[string]string `json:"labels"`
	Worker  string            `json:"worker,omitzero"`
	Address string            `json:"address,omitzero"`
	// Devices has those that the node names.
	Devices Devices `json:"devices,omitempty"`
	// LostAt is set while the node is lost.
	LostAt Time `json:"lost_at,omitzero"`
	// DrainDeadline is when a drain stops what still runs there.
	DrainDeadline Time `json:"drain_deadline,omitzero"`
	// Containers has those that run there, oldest first.
	Containers []RunningContainer `json:"containers"`
}

// RunningContainer is one that a node holds.
type RunningContainer struct {
	Container string    `json:"container"`
	App       string    `json:"app"`
	Source    string    `json:"source,omitzero"`
	User      string    `json:"user"`
	Queue     string    `json:"queue"`
	Partition string    `json:"partition"`
	Resources Resources `json:"resources"`
	Devices   Devices   `json:"devices,omitempty"`
	Started   Time      `json:"started"`
	// Unseen is true while its worker is late in sending any word of it.
	Unseen bool `json:"unseen,omitzero"`
}

// QueueMarks says what is amiss with a queue in one partition.
type QueueMarks struct {
	Queue     string `json:"queue"`
	Partition string `json:"partition"`
	// Paused and Stopped are also true below a queue with that state.
	Paused  bool `json:"paused"`
	Stopped bool `json:"stopped"`
	// Starved is true of a leaf that has waited for 30 seconds and has work that could start, while it holds
	// less than its min of something that it waits for, or under half its fair share of everything.
	Starved bool `json:"starved"`
}
