package schemas

import (
	"cmp"
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/allot/schemas/internal/quick"
)

// wire is an event as it is written. It adds the "type" field, and puts a pointer
// in front of each field whose zero value stands for a default but may not be sent.
type wire interface {
	// settle checks what was read, and makes it the event.
	settle() (Event, *FieldError)
}

type typed struct {
	Stated string `json:"type"`
}

func eventTypes() []string {
	return []string{"request", "cancel", "update", "finish", "outcome", "heartbeat", "config", "drain", "resume", "lease", "evacuate", "tick"}
}

func newWire(eventType string) wire {
	switch eventType {
	case "request":
		return new(requestWire)
	case "cancel":
		return new(cancelWire)
	case "update":
		return new(updateWire)
	case "finish":
		return new(finishWire)
	case "outcome":
		return new(outcomeWire)
	case "heartbeat":
		return new(heartbeatWire)
	case "config":
		return new(configureWire)
	case "drain":
		return new(drainWire)
	case "resume":
		return new(resumeWire)
	case "lease":
		return new(leaseWire)
	case "evacuate":
		return new(evacuateWire)
	case "tick":
		return new(tickWire)
	}
	return nil
}

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}

type requestWire struct {
	typed
	Request
	Queue           *string `json:"queue"`
	Count           *int    `json:"count"`
	Kind            *string `json:"kind"`
	MaxRunSeconds   *int64  `json:"max_run_seconds"`
	MaxWaitSeconds  *int64  `json:"max_wait_seconds"`
	ExpectedSeconds *int64  `json:"expected_seconds"`
	MaxRunning      *int    `json:"max_running"`
}

func (w *requestWire) settle() (Event, *FieldError) {
	r := &w.Request
	r.Queue, r.Count, r.Kind = orZero(w.Queue), orZero(w.Count), orZero(w.Kind)
	r.MaxRunSeconds, r.MaxWaitSeconds = orZero(w.MaxRunSeconds), orZero(w.MaxWaitSeconds)
	r.ExpectedSeconds, r.MaxRunning = orZero(w.ExpectedSeconds), orZero(w.MaxRunning)
	pinned := r.RelaxLocality != nil && !*r.RelaxLocality
	return r, cmp.Or(
		at("app", checkRequiredName(r.App)),
		at("id", checkRequestID(r.ID)),
		at("user", checkRequiredName(r.User)),
		at("resources", checkWanted(r.Resources)),
		at("queue", ifSet(w.Queue, checkQueuePath)),
		at("count", ifSet(w.Count, between(1, MaxCount))),
		at("count", refuseIf(r.Gang && r.Count > MaxGangCount, "a gang may have at most 20000 containers")),
		at("kind", ifSet(w.Kind, checkName)),
		at("priority", inRange(r.Priority, math.MinInt32, math.MaxInt32)),
		at("partition", checkNameOrEmpty(r.Partition)),
		at("require", checkRequire(r.Require)),
		at("nodes", checkPlaces(r.Nodes)),
		at("racks", checkPlaces(r.Racks)),
		at("relax_locality", refuseIf(pinned && len(r.Nodes)+len(r.Racks) == 0, "false needs nodes or racks")),
		at("avoid_nodes", checkPlaces(r.AvoidNodes)),
		at("within", checkWithin(r)),
		at("retries", inRange(r.Retries, 0, MaxRetries)),
		at("retry_delay_seconds", ifSet(r.RetryDelaySeconds, between[int64](0, MaxSeconds))),
		at("max_losses", ifSet(r.MaxLosses, between(0, MaxRetries))),
		at("expected_seconds", ifSet(w.ExpectedSeconds, between[int64](1, MaxSeconds))),
		at("max_run_seconds", ifSet(w.MaxRunSeconds, between[int64](1, MaxSeconds))),
		at("max_wait_seconds", ifSet(w.MaxWaitSeconds, between[int64](1, MaxSeconds))),
		at("after", checkParents(r.ID, r.After)),
		at("max_running", ifSet(w.MaxRunning, between(1, MaxCount))),
		at("max_running", refuseIf(r.Gang && r.MaxRunning > 0, "a gang's members all run at once")),
		at("tags", checkStrings(r.Tags)),
		at("payload", settlePayload(&r.Payload)),
		checkMeta(r.Meta),
		at("count", checkGangBytes(r)),
		at("cells", checkCells(r.Cells)),
		checkRoute(r.Route, r),
	)
}

func checkPlaces(names []string) *FieldError {
	if len(names) > MaxPlaces {
		return problemf("lists %d names; the limit is %d", len(names), MaxPlaces)
	}
	return eachItem(names, checkName)
}

func checkRequire(require map[string][]string) *FieldError {
	values := 0
	for _, listed := range require {
		values += len(listed)
	}
	if values > MaxPlaces {
		return problemf("lists %d values; the limit is %d", values, MaxPlaces)
	}
	return eachEntry(require, checkName, checkLabelValues)
}

// checkGangBytes bounds what one round must publish, since a gang cannot be spread over several.
func checkGangBytes(r *Request) *FieldError {
	if !r.Gang {
		return nil
	}
	each := len(r.Payload) + EncodedSize(r.Tags) + EncodedSize(r.Meta)
	if each*min(r.Count, MaxGangCount) > MaxGangBytes {
		return problemf("%d members with %d bytes of payload, tags and meta each pass a gang's limit of %d MiB", r.Count, each, MaxGangBytes>>20)
	}
	return nil
}

func checkRequestID(id string) *FieldError {
	return cmp.Or(checkRequiredName(id), refuseIf(strings.Contains(id, "/"), `must not hold a "/"`))
}

func checkWanted(resources Resources) *FieldError {
	if resources == nil {
		return problemf("is required")
	}
	wantsSome := false
	for _, amount := range resources {
		wantsSome = wantsSome || amount > 0
	}
	return cmp.Or(checkResources(resources, 0), checkFraction(resources), refuseIf(!wantsSome, "some resource must be above 0"))
}

// checkQueuePath checks only limits. Whether the path names a queue is for the scheduler to say.
func checkQueuePath(path string) *FieldError {
	if strings.Count(strings.TrimPrefix(path, "root."), ".") >= MaxQueueLevels {
		return problemf("passes the limit of %d levels of queues", MaxQueueLevels)
	}
	for segment := range strings.SplitSeq(path, ".") {
		if fault := checkNameOrEmpty(segment); fault != nil {
			return fault
		}
	}
	return refuseIf(path == "", "must not be empty")
}

func checkLabelValues(values []string) *FieldError {
	return cmp.Or(refuseIf(len(values) == 0, "must list a value, or no node could match"), eachItem(values, checkName))
}

// settlePayload drops white space first, so that how a producer indents changes
// neither what the limit allows nor whether a request is a duplicate.
func settlePayload(payload *jsontext.Value) *FieldError {
	if len(*payload) == 0 || isNull(*payload) {
		*payload = nil
		return nil
	}
	*payload = quick.Compact(*payload)
	if len(*payload) > MaxPayloadBytes {
		return problemf("is %d bytes long; the limit is %d KiB", len(*payload), MaxPayloadBytes>>10)
	}
	// The event around the payload is the first level.
	if nestsDeeper(*payload, MaxNesting-1) {
		return &FieldError{Problem: tooDeep()}
	}
	return nil
}

type cancelWire struct {
	typed
	Cancel
}

func (w *cancelWire) settle() (Event, *FieldError) {
	return &w.Cancel, cmp.Or(
		at("app", checkRequiredName(w.App)),
		checkNamedSource(w.Source),
		at("id", checkRequestID(w.ID)),
		at("indexes", checkIndexes(w.Indexes)),
		checkRoute(w.Route, nil),
		checkMeta(w.Meta),
	)
}

type finishWire struct {
	typed
	Finish
	Status *Status `json:"status"`
}

func (w *finishWire) settle() (Event, *FieldError) {
	w.Finish.Status = orZero(w.Status)
	return &w.Finish, cmp.Or(
		at("app", checkRequiredName(w.App)),
		checkNamedSource(w.Source),
		at("status", ifSet(w.Status, func(s Status) *FieldError { return oneOf(s, StatusSucceeded, StatusFailed, StatusKilled) })),
		checkRoute(w.Route, nil),
		checkMeta(w.Meta),
	)
}

type outcomeWire struct {
	typed
	Outcome
}

func (w *outcomeWire) settle() (Event, *FieldError) {
	w.Message = cutMessage(w.Message)
	return &w.Outcome, cmp.Or(
		at("container", checkContainer(w.Container)),
		at("status", checkPresent(string(w.Status))),
		at("status", oneOf(w.Status,
			StatusSucceeded, StatusStarted, StatusSlow, StatusFailed, StatusKilled, StatusTimeout, StatusConnectionError)),
		at("run_ms", ifSet(w.RunMS, checkRunMS)),
		w.check(),
		checkMeta(w.Meta),
	)
}

func (e *Exit) check() *FieldError {
	// Windows has exit codes of 32 bits, which some runtimes give with a sign.
	code := func(code int64) *FieldError { return inRange(code, math.MinInt32, math.MaxUint32) }
	return cmp.Or(at("exit_code", ifSet(e.ExitCode, code)), at("signal", checkNameOrEmpty(e.Signal)), at("peak_memory_mb", inRange(e.PeakMemoryMB, 0, MaxAmount)))
}

func checkRunMS(ms int64) *FieldError { return inRange(ms, 0, int64(MaxDuration)) }

// cutMessage shortens a message that would make its end too large, since refusing it would lose the outcome.
func cutMessage(message string) string {
	const mark = " [cut]"
	size := quotedSize(message)
	if size <= MaxMessageBytes {
		return message
	}
	// Escapes make some bytes longer than others, so one cut may not be enough.
	for room := MaxMessageBytes - len(mark); size > room; size = quotedSize(message) {
		message = strings.ToValidUTF8(message[:len(message)*room/size], "")
	}
	return message + mark
}

func checkContainer(id string) *FieldError {
	return cmp.Or(checkPresent(id), checkText(id, MaxContainerBytes))
}

type heartbeatWire struct {
	typed
	Heartbeat
	State *NodeState `json:"state"`
}

func (w *heartbeatWire) settle() (Event, *FieldError) {
	w.Heartbeat.State = orZero(w.State)
	return &w.Heartbeat, cmp.Or(
		at("node", checkRequiredName(w.Node)),
		at("capacity", refuseIf(w.Capacity == nil, "is required")),
		at("devices", settleDevices(&w.Heartbeat)),
		at("capacity", checkResources(w.Capacity, 0)),
		at("rack", checkNameOrEmpty(w.Rack)),
		at("address", checkAddress(w.Address)),
		at("partition", checkNameOrEmpty(w.Partition)),
		at("labels", eachEntry(w.Labels, checkName, checkNameOrEmpty)),
		at("state", ifSet(w.State, func(s NodeState) *FieldError { return oneOf(s, NodeReady, NodeDraining, NodeDown) })),
		at("running", eachItem(w.Running, checkContainer)),
		at("worker", checkNameOrEmpty(w.Worker)),
		checkMeta(w.Meta),
	)
}

type configureWire struct {
	typed
	Timed
	Config jsontext.Value `json:"config"`
	Meta   Meta           `json:"meta"`
}

func (w *configureWire) settle() (Event, *FieldError) {
	if len(w.Config) == 0 || isNull(w.Config) {
		return nil, at("config", problemf("is required"))
	}
	config, fault := decodeConfig(w.Config)
	return &Configure{Timed: w.Timed, Config: config, Meta: w.Meta}, cmp.Or(at("config", fault), checkMeta(w.Meta))
}

type drainWire struct {
	typed
	Drain
}

func (w *drainWire) settle() (Event, *FieldError) {
	return &w.Drain, cmp.Or(
		at("node", checkRequiredName(w.Node)),
		at("deadline_seconds", ifSet(w.DeadlineSeconds, between[int64](0, MaxSeconds))),
		w.checkWindow(),
		checkMeta(w.Meta),
	)
}

type resumeWire struct {
	typed
	Resume
}

func (w *resumeWire) settle() (Event, *FieldError) {
	return &w.Resume, cmp.Or(at("node", checkRequiredName(w.Node)), checkMeta(w.Meta))
}

type tickWire struct {
	typed
	Tick
}

func (w *tickWire) settle() (Event, *FieldError) { return &w.Tick, checkMeta(w.Meta) }
