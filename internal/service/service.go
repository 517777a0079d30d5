// Package service assembles all that `allot serve` runs: the broker's connection or the
// embedded broker, the topics, the engine, the configuration file, history and HTTP.
package service

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"example.com/allot/internal/archive"
	"example.com/allot/internal/bridge"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/embedded"
	"example.com/allot/internal/config"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/outlook"
	"example.com/allot/internal/retention"
	"example.com/allot/internal/site"
	"example.com/allot/internal/telemetry"
	"example.com/allot/internal/web"
	"example.com/allot/schemas"
)

// DefaultPartitions is the number of partitions of a new keyed topic on Kafka.
const DefaultPartitions = 4

// Options configures a Service.
type Options struct {
	// Broker's Logger gets the service's whole log. If it names no broker, one is embedded.
	Broker connect.Options
	// DataDir and Listen are the embedded broker's folder and address.
	DataDir, Listen string
	// SaveToken lets this user's other programs find the token that the embedded broker makes.
	SaveToken bool
	// MaxBytes bounds the embedded broker's records, and Retention is how long it keeps them. Each has a default if 0.
	MaxBytes  int64
	Retention time.Duration
	// HTTP is the address of /metrics and the rest, or empty for none.
	HTTP string
	// HTTPHosts are the domain names under which it answers.
	HTTPHosts []string
	// ConfigPath is a file to apply and watch, or empty. A signal on Reload reads it at once.
	ConfigPath string
	Reload     <-chan os.Signal
	// Shards is half the number of cores if 0, since each of three stages has its own. Partitions is DefaultPartitions.
	Shards, Partitions int
	// ElectionTimeout is how long a leader that has died keeps the lead, or 0 for the default.
	ElectionTimeout time.Duration
	// History is kept in DataDir if it names no File. On any other broker it is then kept only with HistoryInStateFolder.
	History                         archive.Options
	NoHistory, HistoryInStateFolder bool

	// diskSpace lets a test fill the embedded broker's disk.
	diskSpace embedded.DiskSpace
}

// Embeds reports whether the options name no broker.
func (o Options) Embeds() bool { return len(o.Broker.Kafka) == 0 && o.Broker.NATS == "" }

// Service is one allot. Events can be sent as soon as it is open.
type Service struct {
	options  Options
	logger   *slog.Logger
	metrics  *telemetry.Metrics
	engine   *engine.Engine
	embedded *embedded.Server                   // nil on any other broker
	keeper   *retention.Keeper                  // likewise
	history  *archive.Archive                   // nil if it is off
	watcher  *config.Watcher[engine.ConfigFile] // nil without a file
	listener net.Listener                       // nil without HTTP
	closers  []func() error
	// sealed is set once a final save has stopped the engine.
	sealed atomic.Bool

	loginWarnings rate.Sometimes
}

// Open reads the configuration, takes the ports, connects and creates missing topics.
// It does not touch the journal, so a second allot that fails here disturbs nobody.
func Open(ctx context.Context, options Options) (*Service, error) {
	s := newService(options)
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func newService(options Options) *Service {
	options.Broker.ClientID = cmp.Or(options.Broker.ClientID, "allot-serve")
	return &Service{options: options, logger: cmp.Or(options.Broker.Logger, slog.New(slog.DiscardHandler)), metrics: telemetry.NewMetrics()}
}

func (s *Service) open(ctx context.Context) (err error) {
	o := &s.options
	settings := s.engineOptions()
	if o.ConfigPath != "" {
		s.watcher = newWatcher(o.ConfigPath, o.Reload, s.logger)
		file, err := s.watcher.First(ctx)
		if err != nil {
			return err
		}
		settings.ConfigFile, settings.Reloads = &file, s.watcher.Changes()
	}
	if o.HTTP != "" {
		s.listener, err = site.Listen(ctx, o.HTTP, s.logger)
		if err != nil {
			return err
		}
		s.closers = append(s.closers, s.listener.Close)
	}
	if err := s.connect(ctx, &settings); err != nil {
		return err
	}
	s.engine = engine.New(settings)
	s.openHistory()
	if s.embedded != nil {
		s.openLogins()
		if err := s.openKeeper(ctx, settings.Link); err != nil {
			return err
		}
	}
	err = s.createTopics(ctx, settings.Link, settings.Partitions)
	return explainRefusal(ctx, settings.Link, err)
}

func (s *Service) engineOptions() engine.Options {
	o := &s.options
	return engine.Options{
		Shards: cmp.Or(o.Shards, max(runtime.GOMAXPROCS(0)/2, 1)), Partitions: cmp.Or(o.Partitions, DefaultPartitions),
		ElectionTimeout: o.ElectionTimeout, Metrics: s.metrics, Logger: s.logger,
	}
}

// connect starts the embedded broker if the options name no other, and sets the engine's Link.
func (s *Service) connect(ctx context.Context, settings *engine.Options) error {
	if s.options.Embeds() {
		if err := s.embed(); err != nil {
			return err
		}
	}
	return s.dial(ctx, settings)
}

func (s *Service) dial(ctx context.Context, settings *engine.Options) (err error) {
	settings.Link, err = connect.Dial(ctx, s.options.Broker)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, settings.Link.Log.Close)
	return nil
}

// Broker is what producers and consumers dial to reach this service.
func (s *Service) Broker() connect.Options {
	options := s.options.Broker
	options.InProcess = nil // They may outlast this service, and go on with the next at its address.
	return options
}

// HTTPAddress is the host:port that HTTP is on, or empty.
func (s *Service) HTTPAddress() string {
	if s.listener == nil {
		return ""
	}
	return s.listener.Addr().String()
}

// Run leads or stands by until ctx ends, then drains and returns nil. Call it once.
func (s *Service) Run(ctx context.Context) error {
	// Helpers outlast every failure of their own.
	var helpers sync.WaitGroup
	defer helpers.Wait()
	// They and HTTP go on while the engine drains.
	running, stopped := context.WithCancel(context.WithoutCancel(ctx))
	defer stopped()
	group, ctx := errgroup.WithContext(ctx)
	if s.listener != nil {
		ahead := outlook.New(s.engine.Inspect, s.notePanic)
		s.metrics.ExportDemand(func() (*schemas.Demand, error) { return ahead.Demand(running) })
		helpers.Go(func() { ahead.Run(running) })
		handler := web.Handler(web.Source{
			Metrics: s.metrics, Outlook: ahead, History: s.history, Healthy: s.healthy, Ready: s.ready, Leading: s.engine.Leading, Inspect: web.ReadOnly(s.engine.Inspect),
		})
		group.Go(func() error { return site.Serve(running, s.listener, handler, s.options.HTTPHosts...) })
	}
	if s.watcher != nil {
		helpers.Go(func() { s.watcher.Run(running) })
	}
	if s.history != nil {
		helpers.Go(func() { s.history.Run(running) })
	}
	if s.embedded != nil {
		helpers.Go(func() { s.followSources(running) })
	}
	keeping, stopKeeper := context.WithCancel(running)
	defer stopKeeper()
	if s.keeper != nil {
		helpers.Go(func() { s.keeper.Run(keeping) })
	}
	if s.options.Broker.NodeNATS != "" {
		helpers.Go(func() { bridge.Run(running, s.options.Broker, s.engine.Leading) })
	}
	group.Go(func() error {
		defer stopped()
		return s.runEngine(ctx, stopKeeper)
	})
	return group.Wait()
}

func (s *Service) notePanic(err error) {
	s.metrics.Panics.Inc()
	s.logger.Error("survived a panic in start times or demand, which is a fault in allot", "error", err)
}

// healthy fails while the embedded broker cannot write to its disk.
func (s *Service) healthy() error {
	if s.embedded == nil {
		return nil
	}
	return s.embedded.Health()
}

func (s *Service) ready() error { return cmp.Or(s.checkSeal(), s.healthy(), s.engine.Ready()) }

// Close frees the ports and the connection, and stops the embedded broker. Run must have returned.
func (s *Service) Close() (err error) {
	for _, closeOne := range slices.Backward(s.closers) {
		if closeErr := closeOne(); !errors.Is(closeErr, net.ErrClosed) {
			err = errors.Join(err, closeErr)
		}
	}
	s.closers = nil
	return err
}
