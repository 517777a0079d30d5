// Package embedded runs a durable NATS JetStream inside this process. It is
// apart from package nats so that client programs do not link the server.
package embedded

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	natsgo "github.com/nats-io/nats.go"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats/subjects"
	"example.com/allot/internal/broker/proof"
)

const (
	readyTimeout = 10 * time.Second
	// loginTimeout leaves a busy client time to check a proof.
	loginTimeout = 10 * time.Second
	// maxRecoveries allows for a missing checksum, a wrong one and a damaged block, each of which hides the next.
	maxRecoveries = 4
	// maxBatchesUnderWay is the server's limit for one stream.
	maxBatchesUnderWay = 50
)

// Options says where a server keeps its data and listens, and whom it lets in.
type Options struct {
	// Dir is the data folder. It is created if it is missing.
	Dir string
	// Listen is an IP address and port, DefaultListen if empty. Port 0 takes any
	// free one. Any address but loopback needs Credentials or MakeToken.
	Listen string
	// Credentials, if there are any, are the owner's, who has every right.
	Credentials broker.Credentials
	// MakeToken stands in for missing Credentials with a token that the server keeps
	// in Dir. With neither, anyone on this machine gets in, which is only for tests.
	MakeToken bool
	// TopicPrefix begins the names of the topics to which agents and sources have rights.
	TopicPrefix string
	// DiskSpace asks the operating system if it is nil.
	DiskSpace DiskSpace
	// Logger gets the server's warnings and errors; slog's default if nil.
	Logger *slog.Logger
}

// Server is a running JetStream that acknowledges a write once it is on disk.
type Server struct {
	options  Options
	lock     *os.File
	settings *server.Options
	nats     atomic.Pointer[server.Server]
	relay    *relay // nil if clients reach the server's own port
	ips      []netip.Addr
	port     uint16

	logins logins
	// authority is nil without TLS.
	authority ed25519.PublicKey
	// written has the logins whose files this run has brought up to date.
	written map[string]bool

	// Only Start and then watchDisk use log and reserved.
	log          *logger
	reserved     bool
	problem      atomic.Pointer[error]
	stopWatching context.CancelFunc
	watching     sync.WaitGroup
}

// Start returns once the server has recovered its streams and takes connections.
func Start(options Options) (*Server, error) {
	address, err := options.address()
	if err != nil {
		return nil, err
	}
	options.Logger = cmp.Or(options.Logger, slog.Default())
	if options.DiskSpace == nil {
		options.DiskSpace = statDisk
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{options: options, stopWatching: stop, written: map[string]bool{}}
	if s.lock, err = lockFolder(options.Dir); err != nil {
		return nil, err
	}
	if err := s.open(address); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the embedded broker: %w", err), s.Close())
	}
	s.report(s.checkDisk())
	s.watching.Go(func() { s.watchDisk(ctx) })
	return s, nil
}

func (s *Server) open(address netip.AddrPort) (err error) {
	login := &s.options.Credentials
	if s.options.MakeToken && *login == (broker.Credentials{}) {
		if login.Token, err = keepToken(s.options.Dir); err != nil {
			return err
		}
	}
	err = s.loadLogins()
	if err != nil {
		return err
	}
	if s.ips, err = reachableAt(address.Addr()); err != nil {
		return err
	}
	s.settings = &server.Options{
		ServerName: subjects.EmbeddedServer, Host: address.Addr().String(), Port: cmp.Or(int(address.Port()), server.RANDOM_PORT),
		JetStream: true, StoreDir: s.options.Dir, SyncAlways: true, NoSigs: true,
		// By default the server would set a limit of its own, from the room that there is at the start.
		JetStreamMaxStore: math.MaxInt64,
		JetStreamLimits:   server.JSLimitOpts{MaxBatchSize: subjects.EmbeddedBatchMessages},
		// By default the server would drop messages when a dozen writers each send a stream a full batch.
		StreamMaxBufferedMsgs: maxBatchesUnderWay * subjects.EmbeddedBatchMessages,
		TLSTimeout:            loginTimeout.Seconds(), AuthTimeout: loginTimeout.Seconds(),
	}
	// A secret that the user chose may be sent in plain text on loopback, as any NATS client can do.
	secret := cmp.Or(login.Password, login.Token)
	plainOnLoopback := !proof.Required(secret)
	if !plainOnLoopback || !address.Addr().IsLoopback() {
		if s.settings.TLSConfig, err = s.newTLS(secret); err != nil {
			return err
		}
	}
	if plainOnLoopback && address.Addr().IsUnspecified() {
		return s.runBehindRelay(address)
	}
	if err := s.run(); err != nil {
		return err
	}
	// A later run must come back where the clients look.
	s.settings.Port = s.nats.Load().Addr().(*net.TCPAddr).Port
	s.port = uint16(s.settings.Port)
	return nil
}

func (s *Server) runBehindRelay(address netip.AddrPort) (err error) {
	s.settings.Host, s.settings.Port = "127.0.0.1", server.RANDOM_PORT
	if err := s.run(); err != nil {
		return err
	}
	if s.relay, err = startRelay(address, s.nats.Load); err != nil {
		return err
	}
	s.port = uint16(s.relay.listener.Addr().(*net.TCPAddr).Port)
	return nil
}

// run starts a NATS server on the data folder.
func (s *Server) run() error {
	if err := s.freeReserve(); err != nil {
		return err
	}
	nats, log, err := s.recoverStreams()
	if err != nil {
		return err
	}
	s.nats.Store(nats)
	// AcceptLoop returns once it listens, and reports failure only to the logger.
	nats.AcceptLoop(make(chan struct{}))
	err = log.started()
	if err == nil && !nats.ReadyForConnections(readyTimeout) {
		err = errors.New("it did not become ready")
	}
	if err != nil {
		s.shutDown()
		return err
	}
	s.log = log
	return nil
}

// recoverStreams returns a server that has every stream. It does not listen
// yet, since a client that found a stream missing would make it anew.
func (s *Server) recoverStreams() (*server.Server, *logger, error) {
	for left := maxRecoveries - 1; left >= 0; left-- {
		nats, err := s.newNATS()
		if err != nil {
			return nil, nil, err
		}
		log := newLogger(s.options.Logger)
		nats.SetLogger(log, false, false)
		nats.Start()
		damaged, checksums, err := log.recovered()
		// A server that has cut a damaged block short would give out the lost offsets again. The next one does not.
		if err == nil && len(checksums) == 0 && (!damaged || left == 0) {
			return nats, log, nil
		}
		nats.Shutdown()
		nats.WaitForShutdown()
		if err := errors.Join(err, mendChecksums(checksums)); err != nil {
			return nil, nil, err
		}
	}
	return nil, nil, errors.New("the checksum of a topic's settings stays wrong")
}

func (s *Server) newNATS() (_ *server.Server, err error) {
	settings := s.settings.Clone()
	settings.DontListen = true
	entrance := &door{owner: s.options.Credentials, logins: &s.logins, logger: s.options.Logger}
	if entrance.owner != (broker.Credentials{}) {
		settings.CustomClientAuthentication = entrance
	}
	entrance.nats, err = server.NewServer(settings)
	return entrance.nats, err
}

func (s *Server) shutDown() {
	if nats := s.nats.Load(); nats != nil {
		nats.Shutdown()
		nats.WaitForShutdown()
	}
}

// Addresses returns each address at which the server can be reached. Those on loopback come first.
func (s *Server) Addresses() []netip.AddrPort {
	addresses := make([]netip.AddrPort, len(s.ips))
	for i, ip := range s.ips {
		addresses[i] = netip.AddrPortFrom(ip, s.port)
	}
	return addresses
}

// URL is what clients on this machine connect to.
func (s *Server) URL() string { return "nats://" + s.Addresses()[0].String() }

// Credentials are what the owner logs in with.
func (s *Server) Credentials() broker.Credentials { return s.options.Credentials }

// Connect returns a connection within the process, which comes back after a restart of the server. The caller closes it.
func (s *Server) Connect() (*natsgo.Conn, error) {
	login := s.options.Credentials
	return natsgo.Connect("", natsgo.InProcessServer(s), natsgo.UserInfo(login.User, login.Password), natsgo.Token(login.Token),
		natsgo.MaxReconnects(-1), natsgo.ReconnectWait(diskInterval), natsgo.ReconnectBufSize(-1), natsgo.Timeout(loginTimeout))
}

// InProcessConn connects to whichever NATS server runs at the time.
func (s *Server) InProcessConn() (net.Conn, error) { return s.nats.Load().InProcessConn() }

// Close stops the server, and then frees its data folder.
func (s *Server) Close() (err error) {
	s.stopWatching()
	s.watching.Wait()
	s.shutDown()
	if s.relay != nil {
		err = s.relay.close()
	}
	return errors.Join(err, s.lock.Close())
}
