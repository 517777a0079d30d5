package schemas

// Start says when a waiting request will start, if estimates hold and nothing arrives. It has either At or Unknown.
type Start struct {
	// At is when its next container starts, and InMS is how far off that is.
	At   *Time  `json:"at,omitzero"`
	InMS *int64 `json:"in_ms,omitzero"`
	// AllAt is when the last of its waiting containers starts, if that is known too.
	AllAt *Time `json:"all_at,omitzero"`
	// Unknown says why there is no time.
	Unknown StartUnknown `json:"unknown,omitzero"`
	// Note has that reason, or else what the time rests on. It is for people, and may change.
	Note string `json:"note"`
	// AsOf is the time of the state from which this was worked out.
	AsOf *Time `json:"as_of,omitzero"`
}

// StartUnknown is why a request has no start time.
type StartUnknown string

// The reasons for having no start time.
const (
	// StartNoEstimate means that it does not start while work runs that has no estimate, or has outrun it.
	StartNoEstimate StartUnknown = "no_estimate"
	// StartBlocked means that it needs something other than the end of running work.
	StartBlocked StartUnknown = "blocked"
	// StartEndsFirst means that it will end without starting, as at its max_wait_seconds.
	StartEndsFirst StartUnknown = "ends_first"
	// StartTooFar means that the time for looking ahead ran out first.
	StartTooFar StartUnknown = "too_far"
	// StartTooLarge means that the cluster is past the size for which times are worked out.
	StartTooLarge StartUnknown = "too_large"
	// StartPending means that no outlook covers the request yet.
	StartPending StartUnknown = "pending"
)

// Demand is the waiting work that more nodes would start.
type Demand struct {
	// Time is when the count ended.
	Time Time `json:"time"`
	// Items has at most 1,000 kinds of work. The partitions take turns, each with its commonest kind first.
	Items []DemandItem `json:"items"`
	// More counts the containers of the kinds that were left out.
	More int64 `json:"more"`
}

// DemandItem is the containers that need the same kind of room.
type DemandItem struct {
	Partition string `json:"partition"`
	// Require has, for each label, the values of which a node must have one.
	Require map[string][]string `json:"require,omitempty"`
	// Racks is set if a node must be in one of them.
	Racks []string `json:"racks,omitempty"`
	// Resources is the size of one container.
	Resources Resources `json:"resources"`
	// Gang is set if they start only so many at once.
	Gang int `json:"gang,omitzero"`
	// Within is set if each gang needs one domain: "node", "rack", or nodes with one value of that label.
	Within string `json:"within,omitzero"`
	// Containers counts them, with every member of a gang.
	Containers int64 `json:"containers"`
}
