// Package service assembles all that `allot route` runs: the front's connection and topics, the router, the cells file and HTTP.
package service

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/config"
	"example.com/allot/internal/router"
	"example.com/allot/internal/router/cells"
	"example.com/allot/internal/router/view"
	"example.com/allot/internal/site"
)

// Options configures a Service.
type Options struct {
	// Broker is the front. Its Logger gets the service's whole log.
	Broker connect.Options
	// CellsPath is the file to apply and watch. A signal on Reload reads it at once.
	CellsPath string
	Reload    <-chan os.Signal
	// HTTP is the address of /metrics and the rest, or empty for none. HTTPHosts are the domain names under which it answers.
	HTTP      string
	HTTPHosts []string
	// Partitions is the number that a new keyed topic gets, and 1 if it is 0.
	Partitions int
	// ElectionTimeout is how long a leader that has died keeps the lead, or 0 for the default.
	ElectionTimeout time.Duration
}

// Service is one router. Events can be sent as soon as it is open.
type Service struct {
	options  Options
	registry *prometheus.Registry
	watcher  *config.Watcher[cells.File]
	listener net.Listener // nil without HTTP
	link     connect.Link
	process  *router.Process
}

// Open reads the cells file, takes the port, connects to the front and creates its missing topics. It touches no cell, nor the journal.
func Open(ctx context.Context, options Options) (*Service, error) {
	options.Broker.ClientID = cmp.Or(options.Broker.ClientID, "allot-route")
	options.Broker.Logger = cmp.Or(options.Broker.Logger, slog.New(slog.DiscardHandler))
	options.Partitions = max(options.Partitions, 1)
	s := &Service{options: options, registry: prometheus.NewRegistry()}
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Service) open(ctx context.Context) error {
	o, logger := s.options, s.options.Broker.Logger
	parse := func(data []byte) (cells.File, error) { return cells.Parse(o.CellsPath, data, o.Broker) }
	s.watcher = config.NewWatcher(o.CellsPath, parse, o.Reload, logger)
	file, err := s.watcher.First(ctx)
	if err != nil {
		return err
	}
	if o.HTTP != "" {
		s.listener, err = site.Listen(ctx, o.HTTP, logger)
		if err != nil {
			return err
		}
	}
	s.link, err = connect.Dial(ctx, o.Broker)
	if err != nil {
		return err
	}
	s.process = router.New(router.Options{
		Link: s.link, Logger: logger, Metrics: router.NewMetrics(s.registry), File: file, Reloads: s.watcher.Changes(),
		Partitions: o.Partitions, ElectionTimeout: o.ElectionTimeout,
	})
	if err := s.link.Log.EnsureTopics(ctx, router.Topics(s.link, o.Partitions)...); err != nil {
		return err
	}
	return s.link.EnsureOutputTopic(ctx, o.Partitions, logger)
}

// HTTPAddress is the host:port that HTTP is on, or empty.
func (s *Service) HTTPAddress() string {
	if s.listener == nil {
		return ""
	}
	return s.listener.Addr().String()
}

// View reads the router, as its page does.
func (s *Service) View() view.View { return view.View{Router: s.process} }

// Run leads or stands by until ctx ends, then drains and returns nil. Call it once.
func (s *Service) Run(ctx context.Context) error {
	// HTTP goes on answering while the router drains.
	running, stopped := context.WithCancel(context.WithoutCancel(ctx))
	defer stopped()
	group, ctx := errgroup.WithContext(ctx)
	if s.listener != nil {
		handler := s.View().Handler(s.registry)
		group.Go(func() error { return site.Serve(running, s.listener, handler, s.options.HTTPHosts...) })
	}
	group.Go(func() error {
		s.watcher.Run(running)
		return nil
	})
	group.Go(func() error {
		defer stopped()
		return s.process.Run(ctx)
	})
	return group.Wait()
}

// Close frees the port and the connection. Run must have returned.
func (s *Service) Close() (err error) {
	if s.listener != nil {
		_ = s.listener.Close() // Run may have closed it
	}
	if s.link.Log != nil {
		err = s.link.Log.Close()
	}
	return err
}
