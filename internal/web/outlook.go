package web

import (
	"net/http"

	"example.com/allot/internal/site"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// explanation lets rounds go on while the nodes of a large cluster are counted, and while start times are worked out.
func (s Source) explanation(r *http.Request) (any, *site.Problem) {
	name := site.AppNamed(r)
	var census scheduler.Census
	var explanation *schemas.Explanation
	var now schemas.Time
	for done := false; !done; {
		step := func(sched State) {
			explanation, done = sched.ContinueExplaining(name, &census)
			now = sched.Now()
		}
		if failure := s.inspect(r, step); failure != nil {
			return nil, failure
		}
	}
	if explanation == nil {
		return nil, noSuchApp(name)
	}
	s.Outlook.AddStarts(r.Context(), explanation, now)
	return explanation, nil
}

func (s Source) demand(r *http.Request) (any, *site.Problem) {
	// A process that is not ready may still have an earlier count, on which nobody should act.
	if err := s.Ready(); err != nil {
		return nil, site.NotReady(err)
	}
	demand, err := s.Outlook.Demand(r.Context())
	if err != nil {
		return nil, site.NotReady(err)
	}
	return demand, nil
}
