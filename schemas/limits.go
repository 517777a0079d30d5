package schemas

// Past one of these limits an event or a configuration is refused.
const (
	// MaxEventBytes and MaxNesting hold for every event but a heartbeat and a config.
	MaxEventBytes = 256 << 10
	// MaxRoutedBytes is for an event with a route, which may list a million indexes and 10,000 parents.
	MaxRoutedBytes  = 900 << 10
	MaxNesting      = 32
	MaxPayloadBytes = 16 << 10
	// MaxStringsBytes bounds tags, and meta, as JSON.
	MaxStringsBytes = 4 << 10
	// MaxGangBytes bounds the payload, tags and meta of all of a gang's members together.
	MaxGangBytes = 32 << 20
	// MaxMessageBytes is the size, as JSON, to which an outcome's message is cut.
	MaxMessageBytes = 32 << 10
	// MaxDecisionBytes follows from the other limits: no decision, result or invalid record is larger.
	MaxDecisionBytes = 64 << 10
	// MaxPlaces bounds each of nodes, racks and avoid_nodes, and all the values of require.
	MaxPlaces      = 1000
	MaxPartitions  = 1000
	MaxNameBytes   = 256
	MaxSourceBytes = 64
	MaxCellBytes   = 64
	// MaxContainerBytes has room for <app>/<id>/<index>.<attempt>@<source>.
	MaxContainerBytes = 2*MaxNameBytes + 32 + MaxSourceBytes
	MaxResources      = 16
	MaxAmount         = 1 << 40
	MaxCount          = 1_000_000
	MaxGangCount      = 20_000
	// MaxParents bounds after, and MaxIndexes those of a cancel.
	MaxParents = 10_000
	MaxIndexes = 10_000
	// MaxRetries bounds both retries and max_losses.
	MaxRetries = 1_000_000
	// MaxFirstAttempt bounds that of a moved request. A container's name has room for nine digits.
	MaxFirstAttempt = 900_000_000
	MaxSeconds      = 1<<31 - 1
	// MaxQueues and MaxQueueLevels count what is below root.
	MaxQueues      = 20_000
	MaxQueueLevels = 16
	MaxSources     = 100
	// MaxWeight bounds weights and user_limit_factor.
	MaxWeight   = 1_000_000 * One
	MaxDuration = 36_500 * Day
	// MaxTime is the last millisecond of the year 9999.
	MaxTime Time = 253_402_300_799_999
)
