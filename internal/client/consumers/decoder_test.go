package consumers

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

type panicking struct{}

func (panicking) Decode(int, func(int) (key, value []byte)) []schemas.Event { panic("boom") }

func TestADecoderGivesWhatEachRecordGivesAlone(t *testing.T) {
	values := []string{
		`{"type":"request","app":"a","id":"r","user":"u","resources":{"gpu":1}}`, `{"type":"request","app":"a"}`,
		`{"type":"outcome","container":"a/r/0.0","status":"failed"}`, `{"container":"a/r/0.0"}`,
		`{"type":"drain","node":"n"}`, `{"type":"tick","time":1}`, `{`,
	}
	topics := []schemas.Topic{schemas.TopicRequests, schemas.SourceTopic("team"), schemas.TopicOutcomes, schemas.TopicAdmin}
	var fetched []Record
	for i := range 1000 {
		fetched = append(fetched, Record{Topic: topics[i%len(topics)], Key: fmt.Append(nil, i), Value: []byte(values[i%len(values)]), traceparent: fmt.Sprint("trace", i)})
	}
	want := slices.Clone(fetched)
	for i := range want {
		want[i].decode()
		want[i].trace()
	}
	shards := scheduler.NewShards(3)
	defer shards.Close()
	for _, decoder := range []EventDecoder{shards, panicking{}} {
		got := slices.Clone(fetched)
		decodeEvents(decoder, got)
		for i := range got {
			if !reflect.DeepEqual(got[i], want[i]) {
				t.Fatalf("%T, record %d:\n got %+v\nwant %+v", decoder, i, got[i], want[i])
			}
		}
	}
}
