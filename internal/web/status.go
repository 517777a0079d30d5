package web

import (
	"net/http"

	"example.com/allot/internal/site"
	"example.com/allot/internal/version"
	"example.com/allot/schemas"
)

// status does not visit the scheduler, so it answers when nothing else can.
func (s Source) status(*http.Request) (any, *site.Problem) {
	status := schemas.ServiceStatus{Leading: s.Leading(), Ready: true, Version: version.String()}
	if err := s.Ready(); err != nil {
		status.Ready, status.Problem = false, err.Error()
	}
	var err error
	status.Lag, status.JournalLag, err = s.Metrics.Lags()
	if err != nil {
		return nil, site.Problemf(http.StatusInternalServerError, "reading the lag: %v", err)
	}
	if view := s.Metrics.View(); view != nil {
		status.Seq, status.MassSilence, status.Unseen = view.Seq, view.Stats.MassSilence, view.Stats.Unseen
	}
	return status, nil
}

func (s Source) config(r *http.Request) (any, *site.Problem) {
	var config *schemas.Config
	if failure := s.inspect(r, func(sched State) { config = sched.Config() }); failure != nil {
		return nil, failure
	}
	// A reload replaces the configuration and never changes it, so it can be encoded while rounds go on.
	return schemas.ConfigInForce{Hash: config.Hash(), Config: config.JSON()}, nil
}
