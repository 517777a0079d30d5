package display

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"example.com/allot/schemas"
)

// Explanation writes why an app waits: for each request the rule and its remedy first, and then the evidence.
func Explanation(out io.Writer, x *schemas.Explanation) error {
	var s sheet
	head := fmt.Sprintf("%s (%s, queue %s) runs %s", x.App, owner(x.Source, x.User), x.Queue, count(x.Running, "container"))
	if len(x.Waiting) == 0 {
		s.linef("%s, and nothing of it waits.", head)
		s.unseen(x)
		return s.write(out)
	}
	s.linef("%s, and has %s waiting.", head, count(len(x.Waiting)+x.More, "request"))
	s.unseen(x)
	// The first request that waits for a node is held against every one.
	noNodes := len(x.Waiting[0].Nodes) == 0 && x.Waiting[0].Reason == schemas.WaitNoNodeFits
	for i, w := range x.Waiting {
		s.row()
		state := "waiting for " + Span(w.WaitedMS)
		if w.Reason.KeepsBack() {
			state = "kept back"
		}
		s.linef("%s: %s, %s", w.Request, wanted(w), state)
		if noNodes && !w.Reason.KeepsBack() {
			w.Because, w.Remedy = "the cluster has no nodes", "a worker that sends heartbeats, such as allot agent"
		}
		if i > 0 && w.Because == x.Waiting[i-1].Because && w.Remedy == x.Waiting[i-1].Remedy {
			s.row("  Why", "as for "+x.Waiting[i-1].Request)
			s.start(w.Start)
			continue
		}
		s.row("  Why", fmt.Sprintf("%s [%s]", w.Because, w.Reason))
		s.row("  Needs", w.Remedy)
		s.start(w.Start)
		s.evidence(w, x.User, x.Queue)
	}
	if x.More > 0 {
		s.row()
		s.linef("Behind these: %s.", count(x.More, "more request"))
	}
	return s.write(out)
}

func (s *sheet) unseen(x *schemas.Explanation) {
	if x.Unseen == 0 {
		return
	}
	s.row()
	s.linef("Unseen: %s, of which no worker has sent word. Look at %s.", count(x.Unseen, "container"), cmp.Or(strings.Join(x.UnseenOn, ", "), "allot nodes"))
	s.linef("If a worker missed the allocate, nothing runs in that room. The setting start_timeout frees it.")
}

func wanted(w schemas.Wait) string {
	text := fmt.Sprintf("%s (%s)", count(w.Containers, "container"), size(w.Resources))
	if w.Gang {
		text = "a gang of " + text
	}
	if w.Within != "" {
		text += " within one " + w.Within
	}
	if w.Partition != "" {
		text += " in partition " + w.Partition
	}
	return text
}

func (s *sheet) evidence(w schemas.Wait, user, queue string) {
	if w.Reserved > 0 {
		s.row("  Held", "room is reserved for "+count(w.Reserved, "container"))
	}
	var nodes, ahead, lately []string
	for _, n := range w.Nodes {
		nodes = append(nodes, fmt.Sprint(n.Count, " ", n.Cause))
	}
	if listed := strings.Join(nodes, ", "); !strings.Contains(w.Because, listed) {
		s.row("  Nodes", listed)
	}
	if w.Unseen > 0 {
		s.row("  Unseen", "room on those nodes is held by "+count(w.Unseen, "container")+" of which no worker has sent word; allot nodes says where")
	}
	if w.Reason == schemas.WaitNoNodeFits || w.Reason == schemas.WaitQueuePaused || w.Reason.KeepsBack() {
		return // its turn would not help, so the others' are beside the point
	}
	for _, rival := range w.Ahead {
		who := "queue " + rival.Queue
		if rival.App != "" {
			who = fmt.Sprintf("app %s (%s)", rival.App, owner(rival.Source, rival.User))
		}
		ahead = append(ahead, fmt.Sprintf("%s, with %s waiting and a recent use of %s", who, count(rival.Containers, "container"), percent(rival.RecentShare)))
	}
	s.list("  Ahead", ahead)
	if len(ahead) > 0 {
		s.row("  Used", fmt.Sprintf("%s has a recent use of %s, and %s of %s", user, percent(w.RecentShare), queue, percent(w.QueueRecentShare)))
	}
	for _, past := range []struct {
		which string
		schemas.WaitSummary
	}{{"of this size", w.SameSize}, {"in " + queue, w.SameQueue}} {
		if past.Count > 0 {
			lately = append(lately, fmt.Sprintf("the last %s %s waited: median %s, 90%% within %s, longest %s",
				count(past.Count, "container"), past.which, Span(past.P50), Span(past.P90), Span(past.Max)))
		}
	}
	s.list("  Lately", lately)
}

func (s *sheet) list(label string, items []string) {
	for _, item := range items {
		s.row(label, item)
		label = ""
	}
}
