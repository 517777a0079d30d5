package replica

import (
	"slices"
	"testing"
	"time"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

func TestRequestsAreTakenByTimestampButInEachPartitionsOrder(t *testing.T) {
	record := func(topic schemas.Topic, partition int, offset, stamp int64) consumers.Record {
		return consumers.Record{Topic: topic, Partition: partition, Offset: offset, Time: time.UnixMilli(stamp)}
	}
	records := []consumers.Record{
		record(schemas.TopicOutcomes, 0, 1, 9),
		record(schemas.TopicRequests, 0, 3, 5), record(schemas.TopicRequests, 0, 4, 1),
		record(schemas.TopicRequests, 1, 2, 2), record(schemas.TopicRequests, 1, 5, 6),
	}
	InterleaveRequests(records)
	if !slices.IsSortedFunc(records, func(a, b consumers.Record) int { return int(a.Offset - b.Offset) }) {
		t.Errorf("got %+v", records)
	}
}

func TestAnOrderDoesNotOvertakeItsAppsRequestWhateverTheClocksSay(t *testing.T) {
	record := func(partition int, stamp int64, event schemas.Event) consumers.Record {
		return consumers.Record{Topic: schemas.TopicRequests, Partition: partition, Time: time.UnixMilli(stamp), Event: event}
	}
	ahead, request := &schemas.Request{App: "ahead"}, &schemas.Request{App: "a", ID: "r"}
	for _, order := range []schemas.Event{&schemas.Finish{App: "a"}, &schemas.Update{App: "a", ID: "r"}, &schemas.Cancel{App: "a", ID: "r", Indexes: []int{0}}} {
		records := []consumers.Record{record(0, 1, order), record(1, 1<<40, ahead), record(1, 5, request)}
		InterleaveRequests(records)
		for i, want := range []schemas.Event{ahead, request, order} {
			if records[i].Event != want {
				t.Errorf("with a %s, event %d is %+v, want %+v", order.Type(), i, records[i].Event, want)
			}
		}
	}
}
