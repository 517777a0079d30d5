package schemas

// HistoryStatus says how far the history of one process can be trusted. Every answer from history has it.
type HistoryStatus struct {
	// AsOf is the moment that the answer describes.
	AsOf Time `json:"as_of"`
	// LagMS is how long ago that was. It is 0 when history has read all that allot has published.
	LagMS int64 `json:"lag_ms"`
	// LagRecords counts the records that history has yet to take.
	LagRecords int64 `json:"lag_records"`
	// CompleteFrom is absent while nothing is missing. What ended before it has been deleted, or may never have been read.
	CompleteFrom Time `json:"complete_from,omitzero"`
	// Problem is why history is not advancing.
	Problem string `json:"problem,omitzero"`
}

// JobState says how an app or a request is doing, or how it ended.
type JobState string

// Work is waiting or running until all its requests are done.
const (
	JobWaiting   JobState = "waiting"
	JobRunning   JobState = "running"
	JobSucceeded JobState = "succeeded"
	// JobFailed is for work of which any container failed for good.
	JobFailed    JobState = "failed"
	JobCancelled JobState = "cancelled"
	// JobSkipped is for a request that was only for a failure which did not happen. No app has it.
	JobSkipped JobState = "skipped"
	// JobUnknown is for work whose end may have been among records that history never got.
	JobUnknown JobState = "unknown"
)

// JobStates lists those that an app can have.
func JobStates() []JobState {
	return []JobState{JobWaiting, JobRunning, JobSucceeded, JobFailed, JobCancelled, JobUnknown}
}

// The statuses that history gives a container that has no End.
const (
	StatusRunning Status = "running"
	StatusUnknown Status = "unknown"
)

// JobCounts counts containers, each once however many attempts it took.
type JobCounts struct {
	Waiting   int64 `json:"waiting"`
	Running   int64 `json:"running"`
	Succeeded int64 `json:"succeeded"`
	Failed    int64 `json:"failed"`
	Cancelled int64 `json:"cancelled"`
}

// HistoryApp is an app, running or ended.
type HistoryApp struct {
	// ID tells apart the apps that have had one name. A later app has a higher one.
	ID     int64    `json:"id"`
	Name   string   `json:"name"`
	Source string   `json:"source,omitzero"`
	User   string   `json:"user"`
	Queue  string   `json:"queue"`
	State  JobState `json:"state"`
	// Partition is that of its first request.
	Partition string `json:"partition"`
	Submitted Time   `json:"submitted"`
	Started   Time   `json:"started,omitzero"`
	Ended     Time   `json:"ended,omitzero"`
	Requests  int64  `json:"requests"`
	JobCounts
	// Message is the start of the cause of its latest failure.
	Message string `json:"message,omitzero"`
}

// HistoryRequest is one request of an app.
type HistoryRequest struct {
	// Request is the id that its submitter gave it.
	Request   string            `json:"request"`
	State     JobState          `json:"state"`
	Partition string            `json:"partition"`
	Resources Resources         `json:"resources"`
	Tags      map[string]string `json:"tags,omitempty"`
	Submitted Time              `json:"submitted"`
	Started   Time              `json:"started,omitzero"`
	Ended     Time              `json:"ended,omitzero"`
	JobCounts
	// Expired is the part of Failed that was given up at max_wait_seconds, and so has no container to show.
	Expired int64 `json:"expired"`
	// Cause says why allot cancelled it, if its after could never be met.
	Cause string `json:"cause,omitzero"`
}

// HistoryContainer is one attempt of a container.
type HistoryContainer struct {
	Container string    `json:"container"`
	App       string    `json:"app"`
	Source    string    `json:"source,omitzero"`
	AppID     int64     `json:"app_id"`
	Request   string    `json:"request"`
	Index     int       `json:"index"`
	Attempt   int       `json:"attempt"`
	User      string    `json:"user"`
	Queue     string    `json:"queue"`
	Node      string    `json:"node"`
	Resources Resources `json:"resources"`
	// Status is that of its end, or else running or unknown.
	Status  Status `json:"status"`
	Message string `json:"message,omitzero"`
	Started Time   `json:"started"`
	Ended   Time   `json:"ended,omitzero"`
	WaitMS  int64  `json:"wait_ms"`
	// RunMS is, for one that still runs, the time since it started.
	RunMS     int64 `json:"run_ms"`
	WillRetry bool  `json:"will_retry"`
	Exit
}

// HistoryPage is part of a sorted list.
type HistoryPage[T any] struct {
	Items []T `json:"items"`
	// Next is absent on the last page. Pass it as `after`, with the same other parameters, to go on.
	Next    string        `json:"next,omitzero"`
	History HistoryStatus `json:"history"`
}

// HistoryAppDetail is one app, and the others that have had its name in its source.
type HistoryAppDetail struct {
	App HistoryApp `json:"app"`
	// Others has the latest 100 of them, newest first.
	Others  []HistoryApp  `json:"others"`
	History HistoryStatus `json:"history"`
}

// HistoryNode is what history knows of a node, even of one that allot has forgotten.
type HistoryNode struct {
	Node string `json:"node"`
	// State and Reason are from its latest node record, and Changed is that record's time.
	State   NodeState `json:"state,omitzero"`
	Reason  string    `json:"reason,omitzero"`
	Changed Time      `json:"changed,omitzero"`
	// Containers counts the attempts on it by their status, such as lost.
	Containers map[Status]int64 `json:"containers"`
	History    HistoryStatus    `json:"history"`
}

// UsageReport is the room that containers held in a period.
type UsageReport struct {
	// From and To are the period that was asked for, cut to what history covers.
	From Time     `json:"from"`
	To   Time     `json:"to"`
	By   []string `json:"by"`
	// Resources names every resource in Rows, in order.
	Resources []string `json:"resources"`
	// Steps has the start of each step, if a step was asked for. The last one ends at To.
	Steps []Time `json:"steps,omitempty"`
	// Rows is in the order of their groups.
	Rows    []UsageRow    `json:"rows"`
	History HistoryStatus `json:"history"`
}

// UsageRow is what one group held.
type UsageRow struct {
	// Group has a value for each entry of By. A tag that a request lacks is empty.
	Group []string `json:"group"`
	// Containers counts the attempts that held room in the period.
	Containers int64 `json:"containers"`
	// Seconds is, for each resource, the amount held times the seconds for which it was held.
	Seconds map[string]float64 `json:"seconds"`
	// Steps is, for each resource, the mean amount held in each step.
	Steps map[string][]float64 `json:"steps,omitempty"`
}
