package schemas

// Rollup is a record of the metrics topic: a pointer to one of the five types below.
// Counters are totals from Since, so a repeated rollup never counts twice.
type Rollup interface {
	// Scope is the value of the record's "scope" field.
	Scope() string
	// Head gives the fields that every rollup has.
	Head() *RollupHeader
}

// RollupHeader says what a rollup is about, and when.
type RollupHeader struct {
	Time Time `json:"time"`
	// Name is the partition, the queue's full path, the user, the app or the node. The default partition's is empty.
	Name string `json:"name"`
	// Since is when the counters began. A new one means that they began again from zero.
	Since Time `json:"since"`
	// Final marks the last rollup of something that has gone.
	Final bool `json:"final,omitzero"`
	// Cell is set on an app's rollup that a router passes on.
	Cell string `json:"cell,omitzero"`
}

// Head returns h, so that every Rollup has it.
func (h *RollupHeader) Head() *RollupHeader { return h }

// ResourceSeconds is use summed over time, by resource name.
type ResourceSeconds map[string]float64

// ClusterRollup describes one partition.
type ClusterRollup struct {
	RollupHeader
	Partition string    `json:"partition"`
	Capacity  Resources `json:"capacity"`
	// Used is what containers hold, Reserved what is set aside for waiting ones, and Pending what waiting ones ask for.
	Used     Resources         `json:"used"`
	Reserved Resources         `json:"reserved"`
	Pending  Resources         `json:"pending"`
	Nodes    map[NodeState]int `json:"nodes"`
	// SetSize is how many cluster and queue rollups were taken at this Time, finals aside, so that a reader can tell when it has them all.
	SetSize int `json:"set_size,omitzero"`
	// NextTime is when the next ones are due at the latest.
	NextTime Time `json:"next_time,omitzero"`
	// Lends says that the partition is not exclusive.
	Lends bool `json:"lends,omitzero"`
	// Leases has the end of each that holds, by router. It and Settings are only on the rollup of the default partition.
	Leases   map[string]Time  `json:"leases,omitempty"`
	Settings *ClusterSettings `json:"settings,omitzero"`
}

// ClusterSettings is what a router has to know of a cell's configuration.
type ClusterSettings struct {
	DedupeWindow      Duration      `json:"dedupe_window"`
	AppIdleTimeout    Duration      `json:"app_idle_timeout"`
	MinimumAllocation Resources     `json:"minimum_allocation,omitempty"`
	UnknownFields     UnknownFields `json:"unknown_fields,omitzero"`
	// Mappings says that there are some, so a request may get another queue than it names.
	Mappings bool `json:"mappings,omitzero"`
	// Sources is left out until a lease has come, since it may be large.
	Sources map[string]Source `json:"sources,omitempty"`
}

// QueueRollup describes a queue, with its children, in one partition.
type QueueRollup struct {
	RollupHeader
	// Source is set if that source alone has a part in it.
	Source    string  `json:"source,omitzero"`
	Partition string  `json:"partition"`
	Leaf      bool    `json:"leaf"`
	Policy    Policy  `json:"policy"`
	Weight    Decimal `json:"weight"`
	// Used is what containers hold, Reserved what is set aside for waiting ones, and Pending what waiting ones ask for.
	Used     Resources `json:"used"`
	Reserved Resources `json:"reserved"`
	Pending  Resources `json:"pending"`
	// MinShare and MaxShare are the min and the max as amounts. Where nothing bounds a resource, MaxShare is the partition's capacity.
	MinShare Resources `json:"min_share"`
	MaxShare Resources `json:"max_share"`
	// FairShare is its part among the queues that have an unfinished app which may run.
	// Below a parent whose policy is fair, only memory is shared out.
	FairShare Resources `json:"fair_share"`
	// SteadyFairShare is its part if every queue had such an app.
	SteadyFairShare Resources `json:"steady_fair_share"`
	// RecentShare is the part of the partition that it has held of late, from 0 to 1.
	RecentShare float64         `json:"recent_share"`
	Containers  ContainerCounts `json:"containers"`
	Apps        AppCounts       `json:"apps"`
	// Users counts a user once for each leaf.
	Users           UserCounts      `json:"users"`
	Totals          QueueTotals     `json:"totals"`
	ResourceSeconds ResourceSeconds `json:"resource_seconds"`
	// WaitMS covers the last 100 waits, leaving out requests with relax_locality: false.
	// A wait runs from the request's acceptance, or the container's return to the queue, to its allocate.
	WaitMS      WaitSummary   `json:"wait_ms"`
	WaitBuckets WaitHistogram `json:"wait_buckets"`
	// OldestWaitMS is the longest that any container now waiting has waited.
	OldestWaitMS int64 `json:"oldest_wait_ms"`
	QueueActivity
}

// QueueActivity is the part of a QueueRollup that completes YARN's queue metrics.
type QueueActivity struct {
	// AppTotals counts each app in the partition of its first request.
	AppTotals AppTotals `json:"app_totals"`
	// WaitingApps have containers waiting, in any partition.
	WaitingApps      int            `json:"waiting_apps"`
	RunningAppsByAge AppAges        `json:"running_apps_by_age"`
	Locality         LocalityTotals `json:"locality"`
	// FirstWait sums the time from each app's first request to its first container.
	FirstWait WaitTotal `json:"first_wait"`
	// PreemptedResourceSeconds counts what preempted containers had used.
	PreemptedResourceSeconds ResourceSeconds `json:"preempted_resource_seconds"`
	// MasterUsed is the part of Used that containers of kind master hold.
	MasterUsed Resources `json:"master_used"`
	// Preemptable says that its containers may be stopped for another queue's share.
	Preemptable bool `json:"preemptable"`
	// These are absent where nothing is set.
	MasterLimit          Resources `json:"master_limit,omitzero"`
	MaxRunningApps       *int      `json:"max_running_apps,omitzero"`
	MaximumAllocation    Resources `json:"maximum_allocation,omitzero"`
	UserMax              Resources `json:"user_max,omitzero"`
	MaxRunSeconds        int64     `json:"max_run_seconds,omitzero"`
	DefaultMaxRunSeconds int64     `json:"default_max_run_seconds,omitzero"`
	CreateQueues         bool      `json:"create_queues,omitzero"`
	// State is absent for a running queue. One that has left the configuration counts as stopped.
	State QueueState `json:"state,omitzero"`
	// Partitions has the named partitions that it may use. It is nil if it may use any.
	Partitions []string `json:"partitions,omitzero"`
}

// AppTotals counts the apps that have begun, and those that have ended, by how.
type AppTotals struct {
	Submitted int64 `json:"submitted"`
	Succeeded int64 `json:"succeeded"`
	Failed    int64 `json:"failed"`
	Killed    int64 `json:"killed"`
}

// AppAges counts running apps by their age in minutes. Each count ends where the next begins.
type AppAges struct {
	From0    int `json:"0"`
	From60   int `json:"60"`
	From300  int `json:"300"`
	From1440 int `json:"1440"`
}

// LocalityTotals counts allocations by their Locality.
type LocalityTotals struct {
	Node int64 `json:"node"`
	Rack int64 `json:"rack"`
	Any  int64 `json:"any"`
}

// WaitTotal sums waits.
type WaitTotal struct {
	Count int64 `json:"count"`
	SumMS int64 `json:"sum_ms"`
}

// UserRollup describes a user in one leaf queue and partition.
type UserRollup struct {
	RollupHeader
	// Source is set if that source alone has a part in it.
	Source    string  `json:"source,omitzero"`
	Queue     string  `json:"queue"`
	Partition string  `json:"partition"`
	Weight    Decimal `json:"weight"`
	// Active says that the user waits for room.
	Active   bool      `json:"active"`
	Used     Resources `json:"used"`
	Reserved Resources `json:"reserved"`
	Pending  Resources `json:"pending"`
	// MasterUsed is what the user's masters hold, with those that max_master_share has let through.
	MasterUsed Resources `json:"master_used"`
	// Limit is the user's limit, and Headroom what is left of it. Both are absent where no limit applies.
	Limit    Resources `json:"limit,omitzero"`
	Headroom Resources `json:"headroom,omitzero"`
	// RecentShare is the part of the partition that the user has held of late in this leaf, from 0 to 1.
	RecentShare     float64         `json:"recent_share"`
	Apps            AppCounts       `json:"apps"`
	ResourceSeconds ResourceSeconds `json:"resource_seconds"`
}

// AppRollup describes an app. State is "pending", "running", or how it finished.
type AppRollup struct {
	RollupHeader
	Source    string `json:"source,omitzero"`
	Inherited bool   `json:"inherited,omitzero"`
	// Router is set on a cell's rollup of a routed app.
	Router  string                `json:"router,omitzero"`
	Queue   string                `json:"queue"`
	User    string                `json:"user"`
	State   string                `json:"state"`
	Used    Resources             `json:"used"`
	Pending Resources             `json:"pending"`
	Kinds   map[string]KindCounts `json:"kinds"`
	// FaultyNodes are those that the app avoids, and those that were lost under it and have not come back.
	FaultyNodes []string `json:"faulty_nodes"`
	// Waiting counts the waiting containers by their reason.
	Waiting         map[WaitReason]int `json:"waiting"`
	ResourceSeconds ResourceSeconds    `json:"resource_seconds"`
	WaitMS          WaitSummary        `json:"wait_ms"`
}

// NodeRollup describes a node.
type NodeRollup struct {
	RollupHeader
	State     NodeState         `json:"state"`
	Rack      string            `json:"rack"`
	Partition string            `json:"partition"`
	Capacity  Resources         `json:"capacity"`
	Used      Resources         `json:"used"`
	Reserved  Resources         `json:"reserved"`
	Totals    NodeTotals        `json:"totals"`
	Labels    map[string]string `json:"labels,omitempty"`
	// NamedDevices has the resources whose devices the node names.
	NamedDevices []string `json:"named_devices,omitempty"`
}

// ContainerCounts counts containers by what they are doing now.
type ContainerCounts struct {
	Running  int `json:"running"`
	Pending  int `json:"pending"`
	Reserved int `json:"reserved"`
}

// AppCounts counts unfinished apps.
type AppCounts struct {
	Running int `json:"running"`
	// Pending counts those whose first container has yet to start.
	Pending int `json:"pending"`
}

// UserCounts counts the users who have an app, and those of them who wait for room.
type UserCounts struct {
	Active int `json:"active"`
	All    int `json:"all"`
}

// QueueTotals counts containers. Each one allocated is running or in one other count, but for Expired.
type QueueTotals struct {
	Allocated int64 `json:"allocated"`
	Succeeded int64 `json:"succeeded"`
	// Failed includes timeouts, connection errors and deadlines.
	Failed int64 `json:"failed"`
	// Killed includes those that were cancelled, drained, or stopped with their gang or for overrunning.
	Killed    int64 `json:"killed"`
	Preempted int64 `json:"preempted"`
	Lost      int64 `json:"lost"`
	// Expired counts those that were given up at max_wait_seconds, while they waited.
	Expired int64 `json:"expired"`
}

// NodeTotals counts what happened to the containers on a node.
type NodeTotals struct {
	Launched         int64 `json:"launched"`
	Succeeded        int64 `json:"succeeded"`
	Failed           int64 `json:"failed"`
	Killed           int64 `json:"killed"`
	Timeout          int64 `json:"timeout"`
	Slow             int64 `json:"slow"`
	ConnectionErrors int64 `json:"connection_errors"`
}

// KindCounts describes an app's containers of one kind.
type KindCounts struct {
	Running       int `json:"running"`
	Pending       int `json:"pending"`
	ReservedNodes int `json:"reserved_nodes"`
	// SlotsPerTask is a container's size, and SlotsOccupied what all of them hold. A slot is minimum_allocation.
	SlotsPerTask  int64 `json:"slots_per_task"`
	SlotsOccupied int64 `json:"slots_occupied"`
	// SufficientReservations says that the reserved nodes cover all that waits.
	SufficientReservations bool `json:"sufficient_reservations"`
}

// WaitSummary describes the waits in an allocation history, in milliseconds.
type WaitSummary struct {
	Count int   `json:"count"`
	P50   int64 `json:"p50"`
	P90   int64 `json:"p90"`
	P99   int64 `json:"p99"`
	Max   int64 `json:"max"`
}

// WaitHistogram is a cumulative histogram of every wait. Count includes those
// longer than the last bucket.
type WaitHistogram struct {
	Count   int64        `json:"count"`
	SumMS   int64        `json:"sum_ms"`
	Buckets []WaitBucket `json:"buckets"`
}

// WaitBucket counts the waits of at most AtMostMS.
type WaitBucket struct {
	AtMostMS int64 `json:"le_ms"`
	Count    int64 `json:"count"`
}

// Scope returns "cluster".
func (*ClusterRollup) Scope() string { return "cluster" }

// Scope returns "queue".
func (*QueueRollup) Scope() string { return "queue" }

// Scope returns "user".
func (*UserRollup) Scope() string { return "user" }

// Scope returns "app".
func (*AppRollup) Scope() string { return "app" }

// Scope returns "node".
func (*NodeRollup) Scope() string { return "node" }
