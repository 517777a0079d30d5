package scheduler_test

import (
	"reflect"
	"slices"

	"example.com/allot/scheduler"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/terms"
)

// leaks returns the paths by which a scheduler with no work and no nodes still reaches something that went with those.
//
// Rows of requests and containers are not looked for, since they hold no pointers and their ids are used again. Nor are
// queues, partitions and shapes: some stay, and a room's row of one that has gone holds only that one until its id is reused.
func leaks(s *scheduler.Scheduler) []string {
	search := leakSearch{seen: map[visit]bool{}, gone: []reflect.Type{
		reflect.TypeFor[ledger.App](), reflect.TypeFor[ledger.PartitionApp](), reflect.TypeFor[ledger.Reservation](),
		reflect.TypeFor[ledger.User](), reflect.TypeFor[ledger.QueueUser](), reflect.TypeFor[ledger.PartitionUser](),
		reflect.TypeFor[ledger.Node](), reflect.TypeFor[ledger.Drain](), reflect.TypeFor[terms.Extras](),
	}}
	search.walk(reflect.ValueOf(s))
	slices.Sort(search.found)
	return slices.Compact(search.found)
}

type leakSearch struct {
	gone  []reflect.Type
	seen  map[visit]bool
	path  []byte
	found []string
}

type visit struct {
	address uintptr
	of      reflect.Type
}

func (x *leakSearch) follow(v reflect.Value, step string) {
	// The filter and the seeker are scratch space, which holds what one search needed until the next.
	// A queue that has gone still names its creator, and the audit checks the creators of the others.
	if step == ".filter" || step == ".seeker" || step == ".creator" {
		return
	}
	length := len(x.path)
	x.path = append(x.path, step...)
	x.walk(v)
	x.path = x.path[:length]
}

func (x *leakSearch) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		x.walkPointer(v)
	case reflect.Interface:
		x.walk(v.Elem())
	case reflect.Struct:
		// Most rows of a column have never been used.
		if v.IsZero() {
			return
		}
		for field, value := range v.Fields() {
			x.follow(value, "."+field.Name)
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() * count(v.Type().Elem().Kind() > reflect.Complex128) {
			x.follow(v.Index(i), "[]")
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			x.follow(key, "[key]")
			x.follow(value, "[]")
		}
	}
}

func (x *leakSearch) walkPointer(v reflect.Value) {
	at := visit{v.Pointer(), v.Type()}
	switch {
	case v.IsNil() || x.seen[at]:
	case slices.Contains(x.gone, v.Type().Elem()):
		x.found = append(x.found, "scheduler"+string(x.path))
	default:
		x.seen[at] = true
		x.walk(v.Elem())
	}
}
