package check

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/allot/schemas"
)

// indexOf reads the index from a container's name, and gives -1 for a name without one.
func indexOf(container string) int {
	digits, _, _ := strings.Cut(container[strings.LastIndexByte(container, '/')+1:], ".")
	index, err := strconv.Atoi(digits)
	if err != nil {
		return -1
	}
	return index
}

// frontEnd stands in for end on the front, which has no allocates.
func (a *audit) frontEnd(r *record) {
	p := &a.progress[r.request]
	if !p.open {
		a.report.fail(DoneOnce, "seq %d ends %s, whose request is not open", r.seq, r.container)
		return
	}
	status := schemas.Status(a.name(r.word))
	a.report.Ended++
	if status == schemas.StatusSucceeded {
		a.report.Succeeded++
	}
	last := index{succeeded: status == schemas.StatusSucceeded, lost: status == schemas.StatusLost}
	// A move makes a gang run again whole, with no end to say so. Its success is then as open as a lost container's.
	if last.succeeded && a.seen.gangs[r.request] {
		last = index{lost: true}
	}
	p.indexes[int32(indexOf(r.container))] = last
}

// results holds the front's results against the cells' topics.
func (a *fleetAudit) results() {
	type place struct{ cell, container string }
	lastCell, shown := map[schemas.AppName]string{}, map[place]int{}
	for _, result := range a.seen.decisions[Front] {
		via, app := schemas.ViaOf(result), schemas.AppOf(result)
		if via == nil || app.Name == "" {
			continue
		}
		if via.Cell == "" {
			a.withoutCell(result, lastCell[app])
			continue
		}
		// An app of which nothing was accepted has no home.
		if result.Type() != "reject" && result.Type() != "answer" {
			lastCell[app] = via.Cell
		}
		a.withCell(result, app, via.Cell)
		end, isEnd := result.(*schemas.End)
		if isEnd {
			shown[place{via.Cell, end.Container}]++
		}
	}
	for _, app := range a.apps() {
		for _, h := range a.homes[app] {
			// What an old cell says of a moved app is not shown.
			due := a.options.Options[Front].Drained && !a.seen.evacuated[h.cell]
			for _, container := range slices.Sorted(maps.Keys(h.ends)) {
				times := shown[place{h.cell, container}]
				if times > 1 || times == 0 && due {
					a.report.fail(ShownOnce, "the end of %s in %s is on the front %d times", container, h.cell, times)
				}
			}
		}
	}
}

// withoutCell allows what the router says by itself: of an invalid event, or of an app that has no home, or has just lost it.
func (a *fleetAudit) withoutCell(result schemas.Decision, lastCell string) {
	homes := a.homes[schemas.AppOf(result)]
	at := homeOf(homes, lastCell, result)
	if at >= 0 {
		// The result may have come as the app left any later home that was evacuated too.
		later := slices.DeleteFunc(slices.Clone(homes[at+1:]), func(h *home) bool { return a.seen.evacuated[h.cell] })
		a.staysEnded(result, homes[at], later)
	}
	housed := lastCell != "" && !a.seen.evacuated[lastCell]
	fromCell := housed
	switch d := result.(type) {
	case *schemas.End:
		fromCell = true
	case *schemas.Done:
		fromCell = housed || lastCell == "" && d.Succeeded > 0
	case *schemas.Reject:
		fromCell = housed && d.Reason != schemas.RejectInvalid
	case *schemas.Answer:
		fromCell = housed && d.Result != schemas.AnswerRefused
	}
	if fromCell {
		a.report.fail(SaysCell, "the %s with seq %d has no cell", result.Type(), result.Head().Seq)
	}
}

func (a *fleetAudit) withCell(result schemas.Decision, app schemas.AppName, cell string) {
	homes := a.homes[app]
	at := homeOf(homes, cell, result)
	end, isEnd := result.(*schemas.End)
	accept, isAccept := result.(*schemas.Accept)
	switch {
	case a.seen.checkers[cell] == nil:
		a.report.fail(SaysCell, "seq %d names %s, which is no cell", result.Head().Seq, cell)
	case isEnd && (at < 0 || homes[at].ends[end.Container] == nil || homes[at].ends[end.Container].Status != end.Status):
		a.report.fail(SaysCell, "seq %d ends %s as %s, which %s does not", end.Seq, end.Container, end.Status, cell)
	case isAccept && !accept.Duplicate && at < 0 && !a.seen.evacuated[cell]:
		a.report.fail(SaysCell, "seq %d accepts %s in %s, which was not sent it", accept.Seq, app.Name, cell)
	case at >= 0:
		a.staysEnded(result, homes[at], homes[at+1:])
	}
}

// staysEnded looks in an app's later homes for work that a result from an earlier one has closed.
func (a *fleetAudit) staysEnded(result schemas.Decision, from *home, later []*home) {
	for _, h := range later {
		for _, allocate := range h.allocates {
			if a.closes(result, from, allocate) {
				a.report.fail(StaysEnded, "%s allocates %s, in spite of the %s with seq %d", h.cell, allocate.Container, result.Type(), result.Head().Seq)
			}
		}
	}
}

func (a *fleetAudit) closes(result schemas.Decision, from *home, allocate *schemas.Allocate) bool {
	switch d := result.(type) {
	case *schemas.End:
		return d.Request == allocate.Request && indexOf(d.Container) == allocate.Index && !d.WillRetry && !from.asked[d.Request].Gang
	case *schemas.Done:
		return d.Request == allocate.Request
	case *schemas.Answer:
		whole := !a.seen.partlyCancelled[requestName{schemas.AppOf(d), d.Request}]
		return d.Event == "cancel" && d.Request == allocate.Request && d.Result != schemas.AnswerRefused && whole
	}
	return false
}
