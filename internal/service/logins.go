package service

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"example.com/allot/internal/broker/embedded"
	"example.com/allot/internal/retry"
	"example.com/allot/scheduler"
)

// loginInterval is how long the embedded broker's logins may trail the configuration and their files.
const loginInterval = 250 * time.Millisecond

// openLogins has the agents' login ready before the configuration is known.
func (s *Service) openLogins() {
	s.loginWarnings.Interval = time.Minute
	s.keepLogins(s.embedded.Sources())
	if !s.embedded.JoinAddress().Addr().IsLoopback() {
		s.logger.Info("to run an agent on another machine, paste the line in this file into its shell",
			"file", filepath.Join(s.options.DataDir, embedded.LoginsFolder, embedded.AgentLogin, embedded.JoinFile))
	}
}

// followSources keeps a login for each source of the configuration, until ctx ends. It asks the engine and
// not the file, since an event may have replaced the configuration, perhaps through another leader.
func (s *Service) followSources(ctx context.Context) {
	sources := s.embedded.Sources()
	for ctx.Err() == nil {
		configured, err := s.configuredSources(ctx)
		if err == nil {
			sources = configured
		}
		s.keepLogins(sources)
		retry.Pause(ctx, loginInterval)
	}
}

// configuredSources does not wait long for the engine, since a token must be changeable while the disk is full.
func (s *Service) configuredSources(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, 4*loginInterval)
	defer cancel()
	var sources []string
	err := s.engine.Inspect(ctx, func(sched *scheduler.Scheduler) { sources = slices.Sorted(maps.Keys(sched.Config().Sources)) })
	if err != nil {
		return nil, err
	}
	return sources, nil
}

// keepLogins only warns, since the service itself needs no login.
func (s *Service) keepLogins(sources []string) {
	err := s.embedded.KeepLogins(sources)
	if err != nil {
		s.loginWarnings.Do(func() { s.logger.Warn("cannot keep a login of the embedded broker", "error", err) })
	}
}
