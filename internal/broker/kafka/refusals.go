package kafka

import (
	"sync"
	"time"
)

// refusalMemory is how long a refused request is not made again. A broker logs each one.
const refusalMemory = 5 * time.Minute

// refusals remembers the topics for which a broker has refused one kind of request.
type refusals struct {
	at sync.Map // by topic, the time of the last
}

func (r *refusals) note(topic string) { r.at.Store(topic, time.Now()) }

func (r *refusals) recently(topic string) bool {
	at, found := r.at.Load(topic)
	return found && time.Since(at.(time.Time)) < refusalMemory
}
