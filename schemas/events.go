package schemas

import "github.com/go-json-experiment/json/jsontext"

// Event is an input to allot: a pointer to one of the types in this file, or to an Update, a Lease or an Evacuate.
type Event interface {
	// Type is the value of the event's "type" field.
	Type() string
	// At is the event's own time, if it has one.
	At() (Time, bool)
}

// Timed is the optional time that any event may carry. Only replay reads it.
type Timed struct {
	Time *Time `json:"time,omitzero"`
}

// At returns the event's own time, if it has one.
func (t Timed) At() (Time, bool) {
	if t.Time == nil {
		return 0, false
	}
	return *t.Time, true
}

// Defaults of a request's fields.
const (
	DefaultKind              = "task"
	DefaultMaxLosses         = 3
	DefaultRetryDelaySeconds = 1
)

// KindMaster marks an app's coordinator.
const KindMaster = "master"

// Request asks for Count identical containers. A zero or nil field means its default.
type Request struct {
	Timed
	App               string              `json:"app"`
	ID                string              `json:"id"`
	User              string              `json:"user"`
	Resources         Resources           `json:"resources"`
	Queue             string              `json:"queue,omitzero"`
	Count             int                 `json:"count,omitzero"`
	Kind              string              `json:"kind,omitzero"`
	Priority          int                 `json:"priority,omitzero"`
	Partition         string              `json:"partition,omitzero"`
	Require           map[string][]string `json:"require,omitempty"`
	Nodes             []string            `json:"nodes,omitempty"`
	Racks             []string            `json:"racks,omitempty"`
	RelaxLocality     *bool               `json:"relax_locality,omitzero"`
	AvoidNodes        []string            `json:"avoid_nodes,omitempty"`
	Gang              bool                `json:"gang,omitzero"`
	Within            string              `json:"within,omitzero"`
	Retries           int                 `json:"retries,omitzero"`
	RetryDelaySeconds *int64              `json:"retry_delay_seconds,omitzero"`
	MaxLosses         *int                `json:"max_losses,omitzero"`
	ExpectedSeconds   int64               `json:"expected_seconds,omitzero"`
	MaxRunSeconds     int64               `json:"max_run_seconds,omitzero"`
	MaxWaitSeconds    int64               `json:"max_wait_seconds,omitzero"`
	After             []Parent            `json:"after,omitempty"`
	NotBefore         Time                `json:"not_before,omitzero"`
	MaxRunning        int                 `json:"max_running,omitzero"`
	Tags              map[string]string   `json:"tags,omitempty"`
	Payload           jsontext.Value      `json:"payload,omitzero"`
	Meta              Meta                `json:"meta,omitempty"`
	// Cells, unless it is nil, has those that a router may choose from.
	Cells []string `json:"cells,omitzero"`
	// Route is only for a router to set.
	Route *Route `json:"route,omitzero"`
}

// Cancel withdraws what a request still waits for, and stops what it runs.
type Cancel struct {
	Timed
	App string `json:"app"`
	// Source is that of the app, for an event on the main topic. On a source's topic it may name only that source.
	Source      string `json:"source,omitzero"`
	ID          string `json:"id"`
	KeepRunning bool   `json:"keep_running,omitzero"`
	// Indexes, unless it is nil, limits the cancel to those containers.
	Indexes []int  `json:"indexes,omitzero"`
	Meta    Meta   `json:"meta,omitempty"`
	Route   *Route `json:"route,omitzero"`
}

// Finish closes an app to new requests. An empty Status means StatusSucceeded.
type Finish struct {
	Timed
	App string `json:"app"`
	// Source is as in a Cancel.
	Source string `json:"source,omitzero"`
	Status Status `json:"status,omitzero"`
	Meta   Meta   `json:"meta,omitempty"`
	Route  *Route `json:"route,omitzero"`
}

// Outcome is a worker's report on a container.
type Outcome struct {
	Timed
	Container string `json:"container"`
	Status    Status `json:"status"`
	Message   string `json:"message,omitzero"`
	// RunMS is how long the container ran, by the worker's own measure.
	RunMS *int64 `json:"run_ms,omitzero"`
	// AllocatedAt is the Time of the container's Allocate. It tells the container from a later one of the same name.
	AllocatedAt *Time `json:"allocated_at,omitzero"`
	Exit
	Meta Meta `json:"meta,omitempty"`
}

// Exit is what a worker knows of how a container's process ended. Each field is optional.
type Exit struct {
	// ExitCode is nil if the process did not exit by itself.
	ExitCode *int64 `json:"exit_code,omitzero"`
	// Signal is the name of the one that ended it, such as SIGKILL.
	Signal       string `json:"signal,omitzero"`
	PeakMemoryMB int64  `json:"peak_memory_mb,omitzero"`
}

// Heartbeat states a whole node. An empty State means NodeReady. A nil Running
// means that the node does not list its containers; an empty one, that it has none.
type Heartbeat struct {
	Timed
	Node      string            `json:"node"`
	Capacity  Resources         `json:"capacity"`
	Devices   Devices           `json:"devices,omitempty"`
	Rack      string            `json:"rack,omitzero"`
	Address   string            `json:"address,omitzero"`
	Partition string            `json:"partition,omitzero"`
	Labels    map[string]string `json:"labels,omitempty"`
	State     NodeState         `json:"state,omitzero"`
	Running   []string          `json:"running,omitzero"`
	// Worker tells the sender from any other that claims the same node.
	Worker string `json:"worker,omitzero"`
	Meta   Meta   `json:"meta,omitempty"`
}

// Configure replaces the configuration, whole or not at all.
type Configure struct {
	Timed
	Config *Config `json:"config"`
	Meta   Meta    `json:"meta,omitempty"`
}

// Drain ends new work on a node, and at the deadline stops what still runs there.
type Drain struct {
	Timed
	Node            string `json:"node"`
	DeadlineSeconds *int64 `json:"deadline_seconds,omitzero"`
	// From plans it for a later time. Until then the node takes only work whose time limit ends by then.
	From *Time `json:"at,omitzero"`
	// Until is when the node resumes by itself.
	Until  *Time  `json:"until,omitzero"`
	Reason string `json:"reason,omitzero"`
	Meta   Meta   `json:"meta,omitempty"`
}

// Resume undoes a Drain, and clears the node's record of faults.
type Resume struct {
	Timed
	Node string `json:"node"`
	Meta Meta   `json:"meta,omitempty"`
}

// Tick moves the clock of a replay, and does nothing else.
type Tick struct {
	Timed
	Meta Meta `json:"meta,omitempty"`
}

// Type returns "request".
func (*Request) Type() string { return "request" }

// Type returns "cancel".
func (*Cancel) Type() string { return "cancel" }

// Type returns "finish".
func (*Finish) Type() string { return "finish" }

// Type returns "outcome".
func (*Outcome) Type() string { return "outcome" }

// Type returns "heartbeat".
func (*Heartbeat) Type() string { return "heartbeat" }

// Type returns "config".
func (*Configure) Type() string { return "config" }

// Type returns "drain".
func (*Drain) Type() string { return "drain" }

// Type returns "resume".
func (*Resume) Type() string { return "resume" }

// Type returns "tick".
func (*Tick) Type() string { return "tick" }
