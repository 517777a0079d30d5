package schemas

// Explanation says why an app's containers wait. Its sentences are for people, and may change.
type Explanation struct {
	App    string `json:"app"`
	Source string `json:"source,omitzero"`
	Queue  string `json:"queue"`
	User   string `json:"user"`
	// Running counts the app's containers that run.
	Running int `json:"running"`
	// Unseen counts those of them whose worker is late in sending any word of them. UnseenOn names the first few of their nodes.
	Unseen   int      `json:"unseen,omitzero"`
	UnseenOn []string `json:"unseen_on,omitempty"`
	// Waiting has the first waiting requests, in the order in which the app would start them. More counts the rest.
	Waiting []Wait `json:"waiting"`
	More    int    `json:"more"`
}

// Wait explains one request.
type Wait struct {
	Request    string    `json:"request"`
	Partition  string    `json:"partition"`
	Containers int       `json:"containers"`
	Gang       bool      `json:"gang"`
	Within     string    `json:"within,omitzero"`
	Resources  Resources `json:"resources"`
	WaitedMS   int64     `json:"waited_ms"`
	// Reserved counts the containers for which room is held.
	Reserved int        `json:"reserved"`
	Reason   WaitReason `json:"reason"`
	// Because gives the rule with its numbers, and Remedy what would let the request start.
	Because string `json:"because"`
	Remedy  string `json:"remedy"`
	// Start says when it will start, or why that is not known.
	Start *Start `json:"start,omitzero"`
	// Nodes has every node under the first cause that keeps the request off it, the commonest first.
	// It is empty once 200,000 nodes have been looked at for the requests before.
	Nodes []NodeCount `json:"nodes"`
	// Unseen counts the unseen containers, of any app, on the nodes that lack only room for it.
	Unseen int `json:"unseen,omitzero"`
	// Ahead has the first few queues and apps that wait and would be served before.
	Ahead []Rival `json:"ahead"`
	// RecentShare and QueueRecentShare are the parts of the partition that its user, and its leaf, have held of late.
	RecentShare      float64 `json:"recent_share"`
	QueueRecentShare float64 `json:"queue_recent_share"`
	// SameSize is how long the latest containers of this size waited in the partition; SameQueue, those of the queue.
	SameSize  WaitSummary `json:"same_size_wait_ms"`
	SameQueue WaitSummary `json:"same_queue_wait_ms"`
}

// NodeCount is how many nodes have one cause, which is worded to follow a number, as in "lack memory_mb".
type NodeCount struct {
	Cause string `json:"cause"`
	Count int    `json:"count"`
}

// Rival is a queue or, if App is set, an app in it.
type Rival struct {
	Queue  string `json:"queue"`
	App    string `json:"app,omitzero"`
	Source string `json:"source,omitzero"`
	User   string `json:"user,omitzero"`
	// Containers counts those that it waits for.
	Containers int `json:"containers"`
	// RecentShare is that of the queue, or of the app's user.
	RecentShare float64 `json:"recent_share"`
}
