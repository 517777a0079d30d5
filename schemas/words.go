package schemas

// Status says how a container or an app is doing, or how it ended.
type Status string

// What a worker may report. The first two are notices; the rest end the container.
const (
	StatusStarted         Status = "started"
	StatusSlow            Status = "slow"
	StatusSucceeded       Status = "succeeded"
	StatusFailed          Status = "failed"
	StatusKilled          Status = "killed"
	StatusTimeout         Status = "timeout"
	StatusConnectionError Status = "connection_error"
)

// StatusLost ends a container that allot has given up on.
const StatusLost Status = "lost"

// Why allot stops a container. Each is also the status of the End that follows.
const (
	StopCancelled Status = "cancelled"
	StopPreempted Status = "preempted"
	StopGang      Status = "gang"
	StopOverran   Status = "overran"
	StopDeadline  Status = "deadline"
	StopDrained   Status = "drained"
)

// NodeState says whether a node takes work.
type NodeState string

// A heartbeat may say ready, draining or down; a decision, anything but down.
const (
	NodeReady    NodeState = "ready"
	NodeSilent   NodeState = "silent"
	NodeDraining NodeState = "draining"
	NodeFaulty   NodeState = "faulty"
	NodeLost     NodeState = "lost"
	NodeDown     NodeState = "down"
)

// Locality says how near a container is to the places that its request prefers.
type Locality string

// From nearest to farthest.
const (
	LocalityNode Locality = "node"
	LocalityRack Locality = "rack"
	LocalityAny  Locality = "any"
)

// LossReason says why allot gave up on a container.
type LossReason string

// The reasons of a Lost.
const (
	LossNodeLost    LossReason = "node_lost"
	LossMissing     LossReason = "missing"
	LossUnconfirmed LossReason = "unconfirmed"
	LossUnseen      LossReason = "unseen"
	LossUnknown     LossReason = "unknown"
)

// RejectReason says why a request was not accepted.
type RejectReason string

// The reasons of a Reject.
const (
	RejectInvalid      RejectReason = "invalid"
	RejectConflict     RejectReason = "conflict"
	RejectUnknownQueue RejectReason = "unknown_queue"
	RejectQueueStopped RejectReason = "queue_stopped"
	RejectForbidden    RejectReason = "forbidden"
	RejectTooLarge     RejectReason = "too_large"
	RejectTooMany      RejectReason = "too_many"
	RejectCancelled    RejectReason = "cancelled"
	RejectAppFinished  RejectReason = "app_finished"
	RejectCycle        RejectReason = "cycle"
)

// AnswerResult says what became of an order.
type AnswerResult string

// The results of an Answer.
const (
	AnswerApplied AnswerResult = "applied"
	// AnswerKept is for a name that has yet to come. The order holds once it does.
	AnswerKept    AnswerResult = "kept"
	AnswerRefused AnswerResult = "refused"
)

// WaitReason says what keeps a container waiting.
type WaitReason string

// A container waits for the first of these that holds.
const (
	WaitHeld        WaitReason = "held"
	WaitDependency  WaitReason = "dependency"
	WaitNotBefore   WaitReason = "not_before"
	WaitMaxRunning  WaitReason = "max_running"
	WaitRetryDelay  WaitReason = "retry_delay"
	WaitSetAside    WaitReason = "set_aside"
	WaitNoLease     WaitReason = "no_lease"
	WaitNoNodeFits  WaitReason = "no_node_fits"
	WaitQueuePaused WaitReason = "queue_paused"
	WaitAppLimit    WaitReason = "app_limit"
	WaitMasterLimit WaitReason = "master_limit"
	WaitQueueMax    WaitReason = "queue_max"
	WaitUserLimit   WaitReason = "user_limit"
	WaitFaultyNodes WaitReason = "faulty_nodes"
	WaitLocality    WaitReason = "locality"
	WaitScattered   WaitReason = "scattered"
	WaitMaintenance WaitReason = "maintenance"
	WaitBusy        WaitReason = "busy"
)

// KeepsBack reports whether work that waits for this reason is out of the line for room.
func (r WaitReason) KeepsBack() bool {
	return r == WaitHeld || r == WaitDependency || r == WaitNotBefore || r == WaitMaxRunning
}
