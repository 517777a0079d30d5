package schemas

import "github.com/go-json-experiment/json/jsontext"

// Decision is a record of the decisions or the results topic: a pointer to one
// of the types in this file. Its maps and payload are shared, so do not change them.
//
// One that names an App has its Source and Inherited too, which SourceOf and AppOf read.
type Decision interface {
	// Type is the value of the record's "type" field.
	Type() string
	// Head gives the record's number and time.
	Head() *Header
}

// Header numbers a decision. Seq runs from 1 over both topics together.
type Header struct {
	Seq  uint64 `json:"seq"`
	Time Time   `json:"time"`
}

// Head returns h, so that every Decision has it.
func (h *Header) Head() *Header { return h }

// Allocate tells a node to run a container.
type Allocate struct {
	Header
	Container string         `json:"container"`
	App       string         `json:"app"`
	Source    string         `json:"source,omitzero"`
	Inherited bool           `json:"inherited,omitzero"`
	Request   string         `json:"request"`
	Index     int            `json:"index"`
	Attempt   int            `json:"attempt"`
	Queue     string         `json:"queue"`
	User      string         `json:"user"`
	Kind      string         `json:"kind"`
	Node      string         `json:"node"`
	Resources Resources      `json:"resources"`
	Locality  Locality       `json:"locality"`
	WaitMS    int64          `json:"wait_ms"`
	Payload   jsontext.Value `json:"payload,omitzero"`
	// Devices has those that the container may use, of each resource whose devices its node names.
	Devices Devices `json:"devices,omitempty"`
	// GangLeader is, for a gang, the node of index 0.
	GangLeader string `json:"gang_leader,omitzero"`
	// Gang is nil for a container that is in none.
	Gang *Member `json:"gang,omitzero"`
	// Worker is the one of the node's workers that is to run it, if they have names.
	Worker string `json:"worker,omitzero"`
	Meta   Meta   `json:"meta,omitempty"`
}

// Stop tells a node to end a container and send its outcome.
type Stop struct {
	Header
	Container    string `json:"container"`
	App          string `json:"app"`
	Source       string `json:"source,omitzero"`
	Inherited    bool   `json:"inherited,omitzero"`
	Request      string `json:"request"`
	Node         string `json:"node"`
	Reason       Status `json:"reason"`
	GraceSeconds int64  `json:"grace_seconds"`
}

// Lost says that allot has freed a container. A worker that still has it kills it.
type Lost struct {
	Header
	Container string     `json:"container"`
	Node      string     `json:"node"`
	App       string     `json:"app,omitzero"`
	Source    string     `json:"source,omitzero"`
	Inherited bool       `json:"inherited,omitzero"`
	Request   string     `json:"request,omitzero"`
	Reason    LossReason `json:"reason"`
}

// Reserve says that room for one container is held on a node.
type Reserve struct {
	Header
	App       string    `json:"app"`
	Source    string    `json:"source,omitzero"`
	Inherited bool      `json:"inherited,omitzero"`
	Request   string    `json:"request"`
	Node      string    `json:"node"`
	Resources Resources `json:"resources"`
}

// Unreserve ends a Reserve.
type Unreserve Reserve

// NodeChange announces a node, and each change of its state.
type NodeChange struct {
	Header
	Node   string    `json:"node"`
	State  NodeState `json:"state"`
	Reason string    `json:"reason"`
	// Worker holds the node. RefusedWorker also claims it, and gets no work.
	Worker        string `json:"worker,omitzero"`
	RefusedWorker string `json:"refused_worker,omitzero"`
}

// Accept says that a request is in its queue.
type Accept struct {
	Header
	App       string `json:"app"`
	Source    string `json:"source,omitzero"`
	Inherited bool   `json:"inherited,omitzero"`
	Request   string `json:"request"`
	Queue     string `json:"queue"`
	Duplicate bool   `json:"duplicate,omitzero"`
	// A duplicate has none of the fields from User to NewApp.
	User      string            `json:"user,omitzero"`
	Count     int               `json:"count,omitzero"`
	Partition string            `json:"partition,omitzero"`
	Resources Resources         `json:"resources,omitempty"`
	Tags      map[string]string `json:"tags,omitempty"`
	// NewApp says that this request has begun its app. An earlier app may have had the same name.
	NewApp bool `json:"new_app,omitzero"`
	Meta   Meta `json:"meta,omitempty"`
	Via
}

// Reject says that a request will not run.
type Reject struct {
	Header
	App       string       `json:"app"`
	Source    string       `json:"source,omitzero"`
	Inherited bool         `json:"inherited,omitzero"`
	Request   string       `json:"request"`
	Reason    RejectReason `json:"reason"`
	Message   string       `json:"message"`
	Meta      Meta         `json:"meta,omitempty"`
	Via
}

// Answer says what became of a cancel, an update, a finish, a drain, a resume or an evacuate, or that a config was refused.
type Answer struct {
	Header
	// Event is the type of the event that is answered.
	Event     string       `json:"event"`
	App       string       `json:"app,omitzero"`
	Source    string       `json:"source,omitzero"`
	Inherited bool         `json:"inherited,omitzero"`
	Request   string       `json:"request,omitzero"`
	Node      string       `json:"node,omitzero"`
	Result    AnswerResult `json:"result"`
	Message   string       `json:"message"`
	Meta      Meta         `json:"meta,omitempty"`
	// Moved and Stayed count the unfinished apps of an evacuated cell.
	Moved  int `json:"moved,omitzero"`
	Stayed int `json:"stayed,omitzero"`
	Via
}

// Progress says how a request stands, where no End does. But for StageWithdrawn, only one that asks with MetaNotify gets any.
type Progress struct {
	Header
	App       string        `json:"app"`
	Source    string        `json:"source,omitzero"`
	Inherited bool          `json:"inherited,omitzero"`
	Request   string        `json:"request"`
	Stage     ProgressStage `json:"stage"`
	// Container, Node and WaitMS are those of a start.
	Container string `json:"container,omitzero"`
	Node      string `json:"node,omitzero"`
	WaitMS    int64  `json:"wait_ms,omitzero"`
	Message   string `json:"message,omitzero"`
	// Count is how many waiting containers were withdrawn.
	Count int `json:"count,omitzero"`
	Via
}

// ProgressStage is what a Progress tells of.
type ProgressStage string

// A request that does not start in the round that accepts it is StageQueued, or else StageKeptBack or StageNoNodeFits.
const (
	StageStarted    ProgressStage = "started"
	StageQueued     ProgressStage = "queued"
	StageKeptBack   ProgressStage = "kept_back"
	StageNoNodeFits ProgressStage = "no_node_fits"
	// StageWithdrawn follows a cancel of some indexes, since those that waited get no End.
	StageWithdrawn ProgressStage = "withdrawn"
)

// End closes an Allocate. There is exactly one for each.
type End struct {
	Header
	Container string    `json:"container"`
	App       string    `json:"app"`
	Source    string    `json:"source,omitzero"`
	Inherited bool      `json:"inherited,omitzero"`
	Request   string    `json:"request"`
	Queue     string    `json:"queue"`
	User      string    `json:"user"`
	Node      string    `json:"node"`
	Resources Resources `json:"resources"`
	Status    Status    `json:"status"`
	Message   string    `json:"message,omitzero"`
	// RunMS is how long the container ran, as far as its worker said or was last heard.
	RunMS     int64             `json:"run_ms"`
	WillRetry bool              `json:"will_retry"`
	Tags      map[string]string `json:"tags,omitempty"`
	// HeldMS is how long it held its room. An End without a Kind was stored before these four
	// fields existed, and is written without them, so that a repeat has the bytes of the first copy.
	HeldMS    int64  `json:"held_ms" needs:"Kind"`
	WaitMS    int64  `json:"wait_ms" needs:"Kind"`
	Partition string `json:"partition" needs:"Kind"`
	Kind      string `json:"kind" needs:"Kind"`
	Exit
	Meta Meta `json:"meta,omitempty"`
	Via
}

// Done says that nothing of a request waits or runs. Its counts sum to the request's.
type Done struct {
	Header
	App       string `json:"app"`
	Source    string `json:"source,omitzero"`
	Inherited bool   `json:"inherited,omitzero"`
	Request   string `json:"request"`
	Succeeded int    `json:"succeeded"`
	Failed    int    `json:"failed"`
	Cancelled int    `json:"cancelled"`
	// Expired is the part of Failed that was given up at max_wait_seconds. A Done without a
	// Queue was stored before these three fields existed, and is written without them.
	Expired int    `json:"expired" needs:"Queue"`
	Queue   string `json:"queue" needs:"Queue"`
	User    string `json:"user" needs:"Queue"`
	// Cause says why allot cancelled a request whose after could never be met.
	Cause string `json:"cause,omitzero"`
	// Skipped says that it was only for a failure which did not happen.
	Skipped bool              `json:"skipped,omitzero"`
	Tags    map[string]string `json:"tags,omitempty"`
	Meta    Meta              `json:"meta,omitempty"`
	Via
}

// Configured says that a configuration took effect.
type Configured struct {
	Header
	Hash string `json:"hash"`
	Meta Meta   `json:"meta,omitempty"`
}

// Type returns "allocate".
func (*Allocate) Type() string { return "allocate" }

// Type returns "stop".
func (*Stop) Type() string { return "stop" }

// Type returns "lost".
func (*Lost) Type() string { return "lost" }

// Type returns "reserve".
func (*Reserve) Type() string { return "reserve" }

// Type returns "unreserve".
func (*Unreserve) Type() string { return "unreserve" }

// Type returns "node".
func (*NodeChange) Type() string { return "node" }

// Type returns "accept".
func (*Accept) Type() string { return "accept" }

// Type returns "reject".
func (*Reject) Type() string { return "reject" }

// Type returns "answer".
func (*Answer) Type() string { return "answer" }

// Type implements Decision.
func (*Progress) Type() string { return "progress" }

// Type returns "end".
func (*End) Type() string { return "end" }

// Type returns "done".
func (*Done) Type() string { return "done" }

// Type returns "configured".
func (*Configured) Type() string { return "configured" }
