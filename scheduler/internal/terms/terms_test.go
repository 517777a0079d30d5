package terms

import (
	"bytes"
	"fmt"
	"reflect"
	"regexp"
	"testing"

	"pgregory.net/rapid"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/schemas"
)

func plainEvent() *schemas.Request {
	return &schemas.Request{
		App: "app", ID: "maps", User: "ana", Queue: "etl",
		Resources: schemas.Resources{schemas.MemoryMB: 1024, schemas.VCores: 1},
		Require:   map[string][]string{"os": {"bsd", "linux"}},
	}
}

func read(e *schemas.Request) (r Request) {
	new(Reader).Read(e, &r)
	return r
}

// variation changes one field of a request, and so its digest.
type variation struct {
	change       func(*schemas.Request)
	changesShape bool
}

func variations() map[string]variation {
	type event = *schemas.Request
	return map[string]variation{
		"App":               {func(e event) { e.App = "other" }, false},
		"ID":                {func(e event) { e.ID = "other" }, false},
		"User":              {func(e event) { e.User = "bo" }, false},
		"Queue":             {func(e event) { e.Queue = "other" }, false},
		"Partition":         {func(e event) { e.Partition = "gpu" }, false},
		"Count":             {func(e event) { e.Count = 2 }, false},
		"Priority":          {func(e event) { e.Priority = -1 }, false},
		"Retries":           {func(e event) { e.Retries = 1 }, false},
		"MaxLosses":         {func(e event) { e.MaxLosses = new(0) }, false},
		"Nodes":             {func(e event) { e.Nodes = []string{"x"} }, false},
		"Racks":             {func(e event) { e.Racks = []string{"x"} }, false},
		"AvoidNodes":        {func(e event) { e.AvoidNodes = []string{"x"} }, false},
		"RelaxLocality":     {func(e event) { e.Nodes, e.RelaxLocality = []string{"x"}, new(false) }, false},
		"ExpectedSeconds":   {func(e event) { e.ExpectedSeconds = 9 }, false},
		"MaxRunSeconds":     {func(e event) { e.MaxRunSeconds = 9 }, false},
		"MaxWaitSeconds":    {func(e event) { e.MaxWaitSeconds = 9 }, false},
		"RetryDelaySeconds": {func(e event) { e.RetryDelaySeconds = new(int64(0)) }, false},
		"After":             {func(e event) { e.After = []schemas.Parent{{ID: "x"}} }, false},
		"NotBefore":         {func(e event) { e.NotBefore = 9 }, false},
		"MaxRunning":        {func(e event) { e.MaxRunning = 9 }, false},
		"Tags":              {func(e event) { e.Tags = map[string]string{"team": "x"} }, false},
		"Payload":           {func(e event) { e.Payload = []byte(`"x"`) }, false},
		"Cells":             {func(e event) { e.Cells = []string{"eu"} }, false},
		"Route":             {func(e event) { e.Route = &schemas.Route{Router: "r", Seq: 1} }, false},
		"Kind":              {func(e event) { e.Kind = schemas.KindMaster }, true},
		"Gang":              {func(e event) { e.Gang = true }, true},
		"Within":            {func(e event) { e.Within = "rack" }, true},
		"Resources":         {func(e event) { e.Resources["gpu"] = 1 }, true},
		"Require":           {func(e event) { e.Require["os"] = []string{"bsd"} }, true},
	}
}

func TestEveryFieldOfARequestCountsInItsDigest(t *testing.T) {
	plain := read(plainEvent())
	changedBy := map[uint64]string{plain.Digest: "nothing"}
	for field := range reflect.TypeFor[schemas.Request]().Fields() {
		if field.Name == "Timed" || field.Name == "Meta" {
			continue
		}
		v, listed := variations()[field.Name]
		if !listed {
			t.Fatalf("%s has no variation", field.Name)
		}
		e := plainEvent()
		v.change(e)
		r := read(e)
		if other, seen := changedBy[r.Digest]; seen {
			t.Errorf("changing %s gives the same digest as changing %s", field.Name, other)
		}
		changedBy[r.Digest] = field.Name
		if bytes.Equal(r.Shape, plain.Shape) == v.changesShape {
			t.Errorf("changing %s: want a change of shape to be %v", field.Name, v.changesShape)
		}
	}
}

func TestTheSameRequestInOtherWordsHasTheSameDigestAndShape(t *testing.T) {
	plain := read(plainEvent())
	for name, respell := range map[string]func(*schemas.Request){
		"defaults": func(e *schemas.Request) {
			e.Count, e.Kind, e.MaxLosses, e.RelaxLocality = 1, schemas.DefaultKind, new(schemas.DefaultMaxLosses), new(true)
			e.RetryDelaySeconds = new(int64(schemas.DefaultRetryDelaySeconds))
		},
		"the full path":     func(e *schemas.Request) { e.Queue = "root.etl" },
		"an amount of 0":    func(e *schemas.Request) { e.Resources["gpu"] = 0 },
		"unsorted, doubled": func(e *schemas.Request) { e.Require["os"] = []string{"linux", "bsd", "linux"} },
		"meta":              func(e *schemas.Request) { e.Meta = schemas.Meta{"trace": "1"} },
	} {
		e := plainEvent()
		respell(e)
		if r := read(e); r.Digest != plain.Digest || !bytes.Equal(r.Shape, plain.Shape) {
			t.Errorf("%s: the digest or the shape has changed", name)
		}
	}
}

// One Reader reads them all first, since a later request must leave the bytes of an earlier one alone.
func TestStoredTermsAndShapesReadBack(t *testing.T) {
	var reader Reader
	requests := map[*schemas.Request]*Request{}
	for _, v := range variations() {
		e := plainEvent()
		v.change(e)
		requests[e] = new(Request)
		reader.Read(e, requests[e])
	}
	for e, r := range requests {
		var back Terms
		c := wire.Codec{Data: r.Stored, Reading: true}
		back.Code(&c)
		back.setRetryDelay(RetryDelay(r.Extras))
		if c.Err != nil || len(c.Data) > 0 || describe(back) != describe(r.Terms) {
			t.Errorf("read %s and error %v, want %s", describe(back), c.Err, describe(r.Terms))
		}
		want := Shape{Master: e.Kind == schemas.KindMaster, Resources: e.Resources, Require: Selector{{"os", e.Require["os"]}}, Within: e.Within}
		if e.Gang {
			want.Members = 1
		}
		got, err := ParseShape(r.Shape)
		if err != nil || !reflect.DeepEqual(got, want) || !bytes.Equal(r.Shape, ShapeKey(e, e.Resources)) {
			t.Errorf("read %+v and error %v, want %+v", got, err, want)
		}
	}
}

// describe makes no difference between an empty list and none.
func describe(t Terms) string {
	extras := t.Extras
	t.Extras = nil
	if extras != nil && extras.RetryDelay != nil {
		return fmt.Sprintf("%+v %v", t, *extras.RetryDelay)
	}
	return fmt.Sprintf("%+v %+v", t, extras)
}

func TestASelectorNeedsOneValueOfEveryKey(t *testing.T) {
	s := Selector{{"os", []string{"bsd", "linux"}}, {"spot", []string{""}}}
	for _, c := range []struct {
		labels map[string]string
		want   bool
	}{
		{map[string]string{"os": "linux", "spot": "", "zone": "a"}, true},
		{map[string]string{"os": "plan9", "spot": ""}, false},
		{map[string]string{"os": "bsd"}, false},
	} {
		if got := s.Matches(c.labels); got != c.want {
			t.Errorf("%v gives %v", c.labels, got)
		}
	}
}

func TestContainerNamesParseAsAPatternSays(t *testing.T) {
	pattern := regexp.MustCompile(`^(.+)/([^/]+)/(0|[1-9]\d{0,8})\.(0|[1-9]\d{0,8})$`)
	const number = `(0|07|[1-9][0-9]{0,2}|[1-9][0-9]{8,10}|[-+:]1|)`
	texts := rapid.OneOf(rapid.StringMatching(`[ab/]{0,3}/[ab.]{0,2}/`+number+`\.`+number), rapid.StringMatching(`[a/.01]{0,8}`))
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(texts, 20, 20).Draw(t, "texts") {
			var got ContainerName
			parsed, parts := ParseContainerName(text, &got), pattern.FindStringSubmatch(text)
			if parsed != (parts != nil) {
				t.Fatalf("%q gives %v", text, parsed)
			}
			if !parsed {
				continue
			}
			if got.App != parts[1] || got.Key != recent.KeyOf(parts[1], parts[2]) || got.String() != text {
				t.Fatalf("%q gives %+v", text, got)
			}
		}
	})
}
