package schemas

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func requestWith(fields string) []byte {
	return []byte(`{"type":"request","app":"a","id":"r","user":"u","resources":{"vcores":1},"count":10,` + fields + `}`)
}

func movedWith(fields string) []byte {
	return requestWith(`"route":{"router":"R","seq":7,"moved":{` + fields + `}}`)
}

func TestWrongRoutesAreRefused(t *testing.T) {
	for _, c := range []struct {
		event []byte
		want  string
	}{
		{requestWith(`"cells":[]`), "cells: must not be empty"},
		{requestWith(`"cells":["e u"]`), "cells.0: a cell's name"},
		{requestWith(`"route":{"seq":1}`), "route.router: is required"},
		{requestWith(`"route":{"router":"R"}`), "route.seq: must be at least 1"},
		{requestWith(`"route":{"router":"R","seq":-1}`), "route.seq: "},
		{requestWith(`"gang":true,"route":{"router":"R","seq":1,"moved":{"over":"0","failed":1}}`), "a gang's members all run again"},
		{movedWith(`"over":"0-1","succeeded":1`), "route.moved.over: must have as many"},
		{movedWith(`"over":"10","succeeded":1`), "has an index that the request lacks"},
		{movedWith(`"over":"3,1","succeeded":2`), "route.moved.over: must be rising ranges"},
		{movedWith(`"over":"0-1000000"`), "route.moved.over: must be rising ranges"},
		{movedWith(`"over":"bits:?"`), "route.moved.over: must be rising ranges"},
		{movedWith(`"attempt":900000001`), "route.moved.attempt: "},
		{movedWith(`"parents":{"p":"succeeded"}`), "route.moved.parents: has more requests than after"},
		{[]byte(`{"type":"finish","app":"a","route":{"router":"R","seq":1,"moved":{}}}`), "route.moved: is only for a request"},
		{[]byte(`{"type":"lease","router":"R","until":5}`), "from: is required"},
		{[]byte(`{"type":"lease","router":"R","from":5,"until":5}`), "until: must be later than from"},
		{[]byte(`{"type":"evacuate"}`), "cell: is required"},
	} {
		if _, err := DecodeEvent(c.event); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.event, err, c.want)
		}
	}
}

func TestAnInvalidEventKeepsItsRoute(t *testing.T) {
	_, err := DecodeEvent(movedWith(`"over":"x"`))
	if refusal, _ := errors.AsType[*EventError](err); !reflect.DeepEqual(RouteOf(refusal), &Route{Router: "R", Seq: 7}) {
		t.Errorf("got %+v", refusal)
	}
}

func TestTheLargestMovedRequestFitsInARecord(t *testing.T) {
	moved := &Moved{Attempt: MaxFirstAttempt, Parents: map[string]Ending{}}
	r := &Request{App: "a", ID: "r", User: "u", Resources: Resources{VCores: 1}, Count: MaxCount}
	for i := range MaxParents {
		id := fmt.Sprintf("%023d", i)
		r.After, moved.Parents[id] = append(r.After, Parent{ID: id}), EndedSucceeded
	}
	for index := 1; index < MaxCount; index += 2 {
		moved.Over.Add(index)
		moved.Succeeded++
	}
	if plain := must(AppendEvent(nil, r)); len(plain) > MaxEventBytes || len(plain) < MaxEventBytes*99/100 {
		t.Fatalf("without its route it has %d bytes", len(plain))
	}
	r.Route = &Route{Router: "R", Seq: 1, Moved: moved}
	got, err := DecodeEvent(must(AppendEvent(nil, r)))
	if err != nil || !reflect.DeepEqual(got, r) {
		t.Errorf("it came back otherwise: %v", err)
	}
}

func TestIndexesAreWrittenAsRanges(t *testing.T) {
	var set IndexSet
	for _, index := range []int{17, 0, 1, 2, 7, 8} {
		set.Add(index)
	}
	if text := must(set.MarshalText()); string(text) != "0-2,7-8,17" || set.Len() != 6 || set.End() != 18 {
		t.Errorf("got %s, of %d below %d", text, set.Len(), set.End())
	}
}
