package routing

import (
	"fmt"
	"slices"

	"example.com/allot/internal/router/routing/ended"
	"example.com/allot/schemas"
)

// takeResults drops repeats by their seq, and stores each partition's highest once for the round.
func (r *Router) takeResults(results []CellResult) {
	var moved []marked
	for _, result := range results {
		c := r.cell(result.Cell)
		if c == nil {
			continue
		}
		mark, seq := c.mark(result.Partition), result.Decision.Head().Seq
		if seq <= *mark {
			continue
		}
		*mark = seq
		if partition := (marked{cell: c, partition: result.Partition}); !slices.Contains(moved, partition) {
			moved = append(moved, partition)
		}
		r.takeResult(c, result.Decision)
	}
	for _, m := range moved {
		m.seq = *m.cell.mark(m.partition)
		r.do(&m)
	}
	// Most requests are done in the round of their last end, and their indexes then need no note.
	for _, over := range r.overIndexes {
		if over.app.open[over.id] == over.request && !over.request.history().over.Has(over.index) {
			r.do(new(over.indexEnded))
		}
	}
	clear(r.overIndexes)
	r.overIndexes = r.overIndexes[:0]
}

type overIndex struct {
	indexEnded
	request *request
}

// takeResult passes over what is not for this router, and what a cell says of an app that has left it.
func (r *Router) takeResult(c *cell, result schemas.Decision) {
	via := schemas.ViaOf(result)
	if via == nil || via.Route == nil || via.Route.Router != r.journal {
		return
	}
	switch d := result.(type) {
	case *schemas.Accept, *schemas.Reject, *schemas.Answer:
		r.takeAnswer(c, via.Route.Seq, d)
	case *schemas.Progress:
		if _, q := r.openIn(c, d, d.Request); q != nil {
			r.tell(d, c.name)
		}
	case *schemas.End:
		r.takeEnd(c, d)
	case *schemas.Done:
		if a, q := r.openIn(c, d, d.Request); q != nil {
			r.tell(d, c.name)
			r.do(&requestEnded{a, q.id, ended.ResultOf(d)})
			r.reconsider(a)
		}
	}
}

// openIn returns the request that a result is about, if that is open in this cell.
func (r *Router) openIn(c *cell, d schemas.Decision, id string) (*app, *request) {
	a := r.findApp(schemas.AppOf(d))
	if a == nil || a.home != c {
		return nil, nil
	}
	return a, a.open[id]
}

func (r *Router) takeEnd(c *cell, d *schemas.End) {
	a, q := r.openIn(c, d, d.Request)
	if q == nil {
		return
	}
	r.tell(d, c.name)
	// A gang's members all run again, until it is done.
	if d.WillRetry || q.gang {
		return
	}
	id, valid := schemas.ParseContainerID(d.Container)
	if valid && id.Index < q.count {
		r.overIndexes = append(r.overIndexes, overIndex{indexEnded{a, q.id, id.Index, q.resultOfEnd(id.Index, d.Status)}, q})
	}
}

// resultOfEnd counts an index's last end as its cell will.
func (q *request) resultOfEnd(index int, status schemas.Status) ended.Result {
	p := q.history()
	switch status {
	case schemas.StatusSucceeded:
		return ended.Succeeded
	case schemas.StopCancelled:
		return ended.Cancelled
	case schemas.StopPreempted, schemas.StopOverran, schemas.StopDrained, schemas.StatusLost:
		if p.cancelled || p.withdrawn.Has(index) {
			return ended.Cancelled
		}
	}
	return ended.Failed
}

func (r *Router) takeAnswer(c *cell, seq uint64, d schemas.Decision) {
	if name, owed := c.finishes[seq]; owed && isFor(name, d) {
		r.do(&finishAnswered{c, seq})
		return
	}
	f := c.unanswered[seq]
	if f == nil || !f.isAnsweredBy(d) {
		return
	}
	a := f.app
	switch d := d.(type) {
	case *schemas.Accept:
		r.takeAccept(f, d)
	case *schemas.Reject:
		r.takeReject(f, d)
	case *schemas.Answer:
		r.takeOrderAnswer(f, d)
	}
	r.forgetIfUnused(a)
}

func isFor(name schemas.AppName, d schemas.Decision) bool {
	return schemas.AppOf(d).Name == name.Name && schemas.SourceOf(d) == name.Source
}

// isAnsweredBy does not go by the route alone, since whoever writes to the cell directly can put that on another event.
func (f *forward) isAnsweredBy(d schemas.Decision) bool {
	if !isFor(f.app.fullName(), d) {
		return false
	}
	isRequest := f.kind == submittedRequest || f.kind == carriedRequest
	switch d := d.(type) {
	case *schemas.Accept:
		return isRequest && d.Request == f.id && f.mayBeOpen()
	case *schemas.Reject:
		return isRequest && d.Request == f.id
	}
	return !isRequest
}

// mayBeOpen is false for a gang that a header has taken past its limit of bytes. An open request must be valid, to be read again.
func (f *forward) mayBeOpen() bool {
	if !f.gang {
		return true
	}
	_, valid := f.event().(*schemas.Request)
	return valid
}

func (r *Router) takeAccept(f *forward, d *schemas.Accept) {
	a := f.app
	done := &answered{cell: a.home, seq: f.seq, user: d.User, queue: d.Queue}
	wasOpen := a.open[f.id] != nil
	if d.Duplicate && !wasOpen {
		// It has ended, or its first accept was lost. Either way no done can be counted on.
		done.queue = ""
	}
	if wasOpen && !d.Duplicate {
		d = &schemas.Accept{Header: d.Header, App: d.App, Source: d.Source, Request: d.Request, Queue: d.Queue, Duplicate: true, Meta: d.Meta}
	}
	if f.kind == submittedRequest {
		d.NewApp = d.NewApp && len(a.open) == 0
		r.tell(d, a.home.name)
	}
	r.do(done)
}

func (r *Router) takeReject(f *forward, d *schemas.Reject) {
	a, c := f.app, f.app.home
	if f.kind == submittedRequest {
		r.tell(d, c.name)
	} else if q := a.open[f.id]; q != nil {
		r.abandon(a, q, fmt.Sprintf("cell %q rejected it as %s: %s", c.name, d.Reason, d.Message))
	}
	r.do(&answered{cell: c, seq: f.seq})
}

func (r *Router) takeOrderAnswer(f *forward, d *schemas.Answer) {
	a, c := f.app, f.app.home
	if f.kind == submittedOrder {
		r.tell(d, c.name)
		switch {
		case d.Result == schemas.AnswerRefused:
		case d.Result == schemas.AnswerKept && d.Event == "cancel" && a.open[f.id] == nil:
			r.noteEarlyCancel(a, f.id)
		default:
			r.noteOrder(a, f.event())
		}
	}
	r.do(&answered{cell: c, seq: f.seq})
}

func (r *Router) noteEarlyCancel(a *app, id string) {
	if a.source.early.Find(a.name, id) == nil {
		r.do(&cancelledEarly{a.fullName(), id})
	}
}
