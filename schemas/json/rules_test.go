package json

import (
	"encoding/json"
	"math"
	"strconv"

	"example.com/allot/schemas"
)

// fieldRule narrows a field of an input type, or returns nil to keep what reflection gave.
// TestSchemasAgreeWithTheDecoder holds these to the decoder's rules.
func fieldRule(owner, key string, reflected *schema) *schema {
	name, nameOrEmpty := text(1, schemas.MaxNameBytes), text(0, schemas.MaxNameBytes)
	switch owner + "." + key {
	case "Finish.status":
		return words("succeeded", "failed", "killed")
	case "Outcome.status":
		return words("started", "slow", "succeeded", "failed", "killed", "timeout", "connection_error")
	case "Heartbeat.state":
		return words("ready", "draining", "down")
	case "Cancel.source", "Update.source", "Finish.source":
		source := text(0, schemas.MaxSourceBytes)
		source.Pattern = `^[A-Za-z0-9_-]*$`
		return source
	case "Evacuate.cell":
		return cellName()
	case "Request.cells":
		cells := listOf(cellName())
		cells.MinItems, cells.MaxItems = new(uint64(1)), new(uint64(schemas.MaxPlaces))
		return cells
	case "Route.seq":
		return whole(1, math.MaxInt64)
	case "Moved.attempt":
		return whole(0, schemas.MaxFirstAttempt)
	case "Moved.parents":
		return mapOf(words("succeeded", "failed", "cancelled", "skipped"))
	case "Drain.reason":
		return text(0, schemas.MaxReasonBytes)
	case "Queue.state":
		return words("running", "stopped", "paused")
	case "Access.users", "Source.users":
		return listOf(name)
	case "Source.queues":
		return listOf(text(1, (schemas.MaxQueueLevels+1)*(schemas.MaxNameBytes+1)))
	}
	if owner == "Budgets" {
		return &schema{Type: "integer", Minimum: "2"}
	}
	switch key {
	case "app", "user", "group", "kind", "node", "router":
		return name
	case "id":
		name.Not = &schema{Pattern: "/"}
		return name
	case "queue":
		return text(1, (schemas.MaxQueueLevels+1)*(schemas.MaxNameBytes+1))
	case "run_ms":
		return whole(0, int64(schemas.MaxDuration))
	case "exit_code":
		return whole(math.MinInt32, math.MaxUint32)
	case "peak_memory_mb":
		return whole(0, schemas.MaxAmount)
	case "partition", "rack", "within", "worker", "signal":
		return nameOrEmpty
	case "address":
		nameOrEmpty.Pattern = `^([\w.:][\w.:-]*)?$`
		return nameOrEmpty
	case "container":
		return text(1, schemas.MaxContainerBytes)
	case "running":
		return listOf(text(1, schemas.MaxContainerBytes))
	case "nodes", "racks", "avoid_nodes":
		places := listOf(name)
		places.MaxItems = new(uint64(schemas.MaxPlaces))
		return places
	case "groups":
		return listOf(name)
	case "resources":
		// JSON Schema can say "some amount is above 0" only as "not all are 0".
		reflected.Not = &schema{AdditionalProperties: &schema{Enum: []any{0, nil}}}
	case "require":
		values := listOf(name)
		values.MinItems = new(uint64(1))
		return mapOf(values)
	case "devices":
		device := text(1, schemas.MaxDeviceBytes)
		device.Pattern = `^[A-Za-z0-9_.:/-]*$`
		devices := listOf(device)
		devices.MaxItems, devices.UniqueItems = new(uint64(schemas.MaxDevices)), true
		return resources(devices)
	case "labels":
		return mapOf(nameOrEmpty)
	case "tags", "meta", "users", "sources", "partitions", "user_weights":
		return mapOf(reflected.AdditionalProperties)
	case "queues":
		queues := mapOf(reflected.AdditionalProperties)
		queues.PropertyNames.Not = &schema{Pattern: `[.\s]`}
		return queues
	case "after":
		id := fieldRule("Parent", "id", nil)
		parents := listOf(anyOf(id, reflected.Items))
		parents.MaxItems = new(uint64(schemas.MaxParents))
		return parents
	case "indexes":
		indexes := listOf(whole(0, schemas.MaxCount-1))
		indexes.MinItems, indexes.MaxItems = new(uint64(1)), new(uint64(schemas.MaxIndexes))
		return indexes
	case "on":
		return words("succeeded", "failed", "ended")
	case "count", "max_running":
		return whole(1, schemas.MaxCount)
	case "priority":
		return whole(math.MinInt32, math.MaxInt32)
	case "retries", "max_losses":
		return whole(0, schemas.MaxRetries)
	case "expected_seconds", "max_run_seconds", "max_wait_seconds":
		return whole(1, schemas.MaxSeconds)
	case "retry_delay_seconds":
		return whole(0, schemas.MaxSeconds)
	case "policy":
		return words("drf", "fair", "fifo", "short_first")
	case "create":
		return words("any", "leaf", "none")
	case "next_if":
		return words("unusable", "missing", "never")
	case "unknown_fields":
		return words("strict", "ignore")
	case "placement":
		return words("pack", "spread")
	case "resource_calculator":
		return words("dominant", "memory")
	}
	if reflected.Type == "integer" {
		return whole(0, math.MaxInt32)
	}
	return nil
}

func cellName() *schema {
	name := text(1, schemas.MaxCellBytes)
	name.Pattern = `^[A-Za-z0-9_-]*$`
	return name
}

func text(least, most uint64) *schema {
	return &schema{Type: "string", MinLength: &least, MaxLength: &most, Pattern: `^[^\x00-\x1f\x7f-\x9f]*$`}
}

func whole(least, most int64) *schema {
	return &schema{Type: "integer", Minimum: json.Number(strconv.FormatInt(least, 10)), Maximum: json.Number(strconv.FormatInt(most, 10))}
}

func words(allowed ...any) *schema     { return &schema{Enum: allowed} }
func anyOf(choices ...*schema) *schema { return &schema{AnyOf: choices} }
func orNull(s *schema) *schema         { return anyOf(s, &schema{Type: "null"}) }
func listOf(item *schema) *schema      { return &schema{Type: "array", Items: item} }

func mapOf(value *schema) *schema {
	return &schema{Type: "object", PropertyNames: text(1, schemas.MaxNameBytes), AdditionalProperties: orNull(value)}
}

func resources(amount *schema) *schema {
	s := mapOf(amount)
	s.MaxProperties = new(uint64(schemas.MaxResources))
	return s
}
