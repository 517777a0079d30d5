package schemas

// Config is the whole configuration. Start from DefaultConfig: no zero value
// here stands for a default.
type Config struct {
	Root               Queue                `json:"root"`
	Users              map[string]User      `json:"users,omitempty"`
	Mappings           []Mapping            `json:"mappings,omitempty"`
	Partitions         map[string]Partition `json:"partitions,omitempty"`
	ResourceCalculator Calculator           `json:"resource_calculator"`
	MinimumAllocation  Resources            `json:"minimum_allocation,omitempty"`
	MaximumAllocation  Resources            `json:"maximum_allocation,omitempty"`
	Placement          Placement            `json:"placement"`
	LocalityWait       Duration             `json:"locality_wait"`
	ReservedNodes      Percent              `json:"reserved_nodes"`
	StopGrace          Duration             `json:"stop_grace"`
	SilentAfter        Duration             `json:"silent_after"`
	NodeTimeout        Duration             `json:"node_timeout"`
	MissingTimeout     Duration             `json:"missing_timeout"`
	// StartTimeout is nil for never, so that a configuration without it keeps its hash.
	StartTimeout   *Duration         `json:"start_timeout,omitzero"`
	AppIdleTimeout Duration          `json:"app_idle_timeout"`
	DedupeWindow   Duration          `json:"dedupe_window"`
	RollupInterval Duration          `json:"rollup_interval"`
	Faults         Faults            `json:"faults"`
	Budgets        Budgets           `json:"budgets"`
	Sources        map[string]Source `json:"sources,omitempty"`
	UnknownFields  UnknownFields     `json:"unknown_fields,omitzero"`
}

// DefaultConfig returns the configuration that holds when there is no file.
func DefaultConfig() *Config {
	return &Config{
		Root:               Queue{CreateQueues: true},
		ResourceCalculator: CalculatorDominant,
		Placement:          PlacementPack,
		LocalityWait:       3 * Second,
		ReservedNodes:      Whole / 10,
		StopGrace:          15 * Second,
		SilentAfter:        30 * Second,
		NodeTimeout:        10 * Minute,
		MissingTimeout:     Minute,
		AppIdleTimeout:     10 * Minute,
		DedupeWindow:       24 * Hour,
		RollupInterval:     10 * Second,
		Faults: Faults{
			AppFailures: 5, AppConnectionErrors: 1, NodeFailingApps: 40, NodeUnreachableApps: 20,
			NodeStreak: 10, Memory: Hour, MaxFaulty: Whole / 5,
		},
		Budgets: Budgets{
			OpenRequests: 5_000_000, RequestBytes: 4 << 30, CreatedQueues: 10_000, EarlyCancels: 1_000_000,
			EndedRequests: 5_000_000, NodeContainers: 2000, IdleTenants: 100_000,
		},
	}
}

// Queue is one queue's settings. A nil or empty field is inherited, or has its default.
type Queue struct {
	Policy            Policy                    `json:"policy,omitzero"`
	Min               *Share                    `json:"min,omitzero"`
	Max               *Share                    `json:"max,omitzero"`
	Weight            *Decimal                  `json:"weight,omitzero"`
	UsageHalfLife     *Duration                 `json:"usage_half_life,omitzero"`
	ShareBetween      ShareBetween              `json:"share_between,omitzero"`
	PreemptMinAfter   *Duration                 `json:"preempt_min_after,omitzero"`
	PreemptFairAfter  *Duration                 `json:"preempt_fair_after,omitzero"`
	PreemptFairBelow  *Decimal                  `json:"preempt_fair_below,omitzero"`
	Preemptable       *bool                     `json:"preemptable,omitzero"`
	Submit            *Access                   `json:"submit,omitzero"`
	MaxPriority       int                       `json:"max_priority,omitzero"`
	Partitions        map[string]QueuePartition `json:"partitions,omitzero"`
	UserLimitPercent  *Decimal                  `json:"user_limit_percent,omitzero"`
	UserLimitFactor   *Decimal                  `json:"user_limit_factor,omitzero"`
	UserWeights       map[string]Decimal        `json:"user_weights,omitempty"`
	UserMax           Resources                 `json:"user_max,omitempty"`
	MaxRun            *Duration                 `json:"max_run,omitzero"`
	DefaultMaxRun     *Duration                 `json:"default_max_run,omitzero"`
	MaxRunningApps    *int                      `json:"max_running_apps,omitzero"`
	MaxApps           *int                      `json:"max_apps,omitzero"`
	MaxMasterShare    *Decimal                  `json:"max_master_share,omitzero"`
	MaximumAllocation Resources                 `json:"maximum_allocation,omitempty"`
	State             QueueState                `json:"state,omitzero"`
	CreateQueues      bool                      `json:"create_queues,omitzero"`
	Template          *Queue                    `json:"template,omitzero"`
	Queues            map[string]*Queue         `json:"queues,omitempty"`
}

// IsParent reports whether the queue holds queues, and so no apps.
func (q *Queue) IsParent() bool { return q.CreateQueues || len(q.Queues) > 0 }

// Share is a queue's min or max: one percentage for every resource, or an amount for each.
type Share struct {
	Percent    *Percent
	ByResource map[string]Amount
}

// Amount is a percentage if Percent is set, and otherwise Value.
type Amount struct {
	Percent *Percent
	Value   int64
}

// QueuePartition gives a queue access to a partition, and its bounds there.
type QueuePartition struct {
	Min *Share `json:"min,omitzero"`
	Max *Share `json:"max,omitzero"`
}

// Access lists who may submit. Everyone stands for all users.
type Access struct {
	Users  []string `json:"users,omitempty"`
	Groups []string `json:"groups,omitempty"`
}

// Everyone matches any user.
const Everyone = "*"

// User is what the configuration says of one user, or of Everyone.
type User struct {
	Groups         []string `json:"groups,omitempty"`
	MaxRunningApps *int     `json:"max_running_apps,omitzero"`
}

// Partition is the settings of a node partition. A nil Exclusive means true.
type Partition struct {
	Exclusive *bool `json:"exclusive,omitzero"`
}

// Source is a topic of requests of its own, whose events may touch only these queues,
// with those below them, and these users. Everyone stands for all users.
type Source struct {
	Queues        []string      `json:"queues"`
	Users         []string      `json:"users"`
	UnknownFields UnknownFields `json:"unknown_fields,omitzero"`
}

// Faults holds the thresholds past which a node is avoided.
type Faults struct {
	AppFailures         int      `json:"app_failures"`
	AppConnectionErrors int      `json:"app_connection_errors"`
	NodeFailingApps     int      `json:"node_failing_apps"`
	NodeUnreachableApps int      `json:"node_unreachable_apps"`
	NodeStreak          int      `json:"node_streak"`
	Memory              Duration `json:"memory"`
	MaxFaulty           Percent  `json:"max_faulty"`
}

// Budgets bound allot's memory. One user gets at most half of each, but for EndedRequests and IdleTenants.
type Budgets struct {
	OpenRequests  int64 `json:"open_requests"`
	RequestBytes  int64 `json:"request_bytes"`
	CreatedQueues int64 `json:"created_queues"`
	EarlyCancels  int64 `json:"early_cancels"`
	// EndedRequests refuses nothing. When it is full, the user who holds most of it forgets their oldest.
	EndedRequests  int64 `json:"ended_requests"`
	NodeContainers int64 `json:"node_containers"`
	// IdleTenants bounds the users and queues that have gone, and whose recent use is remembered.
	IdleTenants int64 `json:"idle_tenants"`
}

// Policy orders a queue's children or apps.
type Policy string

// The policies.
const (
	PolicyDRF        Policy = "drf"
	PolicyFair       Policy = "fair"
	PolicyFIFO       Policy = "fifo"
	PolicyShortFirst Policy = "short_first"
)

// ForLeaves reports whether the policy can order only apps.
func (p Policy) ForLeaves() bool { return p == PolicyFIFO || p == PolicyShortFirst }

// ShareBetween says between whom a leaf is shared, under drf and fair.
type ShareBetween string

// The ways to share a leaf.
const (
	ShareBetweenUsers ShareBetween = "users"
	ShareBetweenApps  ShareBetween = "apps"
)

// Placement chooses among the nodes that fit.
type Placement string

// The placements.
const (
	PlacementPack   Placement = "pack"
	PlacementSpread Placement = "spread"
)

// Calculator says how user and master limits compare resources.
type Calculator string

// The calculators.
const (
	CalculatorDominant Calculator = "dominant"
	CalculatorMemory   Calculator = "memory"
)

// QueueState says whether a queue takes apps and starts containers.
type QueueState string

// The states of a queue.
const (
	QueueRunning QueueState = "running"
	QueueStopped QueueState = "stopped"
	QueuePaused  QueueState = "paused"
)

// StartsWithin returns the start_timeout, which may be Never.
func (c *Config) StartsWithin() Duration {
	if c.StartTimeout == nil {
		return Never
	}
	return *c.StartTimeout
}
