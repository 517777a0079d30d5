package supervisor

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"example.com/allot/internal/agent/capture"
	"example.com/allot/internal/agent/process"
)

const (
	// listenerDescriptor is where Start puts the socket.
	listenerDescriptor = 3
	// lookInterval is how often to measure memory, and to try again what has no signal to wait for.
	lookInterval = 100 * time.Millisecond
	// syncPause gathers outcomes, so that many share one wait for the disk.
	syncPause = 20 * time.Millisecond
)

// supervisor is the state of the process. Only the goroutine of Run touches it.
type supervisor struct {
	handler, inherited []string
	slots              *Slots
	output             *capture.Folder
	// events has what other goroutines want done.
	events chan func()
	// unsynced is nudged when an outcome has been written.
	unsynced chan struct{}

	agent *mailbox
	// abandoned is set once the first agent has gone, after which no container is added.
	abandoned bool

	// containers has the open tickets by id, and ending has those of them that have exited or been stopped.
	containers, ending map[uint64]*container
	// sessions has the containers that have started, by the id of their first process.
	sessions map[int]*container
	orphans  map[int]orphan
	shutdown *shutdownWatch
	// measuring is set while a measurement is under way, or resting after it.
	measuring bool
}

// Run is the whole of a supervisor process. It returns once its agent has gone and its containers have ended.
func Run(state string, handler []string) error {
	// A signal to every allot on the machine must not cost an outcome. To ignore it would make the containers do so too.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	if err := process.AdoptOrphans(); err != nil {
		return fmt.Errorf("cannot adopt orphans: %w", err)
	}
	socket := os.NewFile(listenerDescriptor, "the agent's socket")
	listener, err := net.FileListener(socket)
	if err != nil {
		return err
	}
	socket.Close()
	slots, err := OpenSlots(state, nil)
	if err != nil {
		return err
	}
	defer slots.Close()
	s := &supervisor{
		handler: handler, inherited: os.Environ(), slots: slots, output: capture.NewFolder(OutputFolder(state)),
		events: make(chan func()), unsynced: make(chan struct{}, 1), shutdown: watchShutdown(),
		containers: map[uint64]*container{}, ending: map[uint64]*container{}, sessions: map[int]*container{}, orphans: map[int]orphan{},
	}
	go s.serveAgents(listener)
	go s.syncOutcomes()
	s.work()
	return slots.file.Sync()
}

func (s *supervisor) work() {
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	ticks := time.Tick(lookInterval)
	for !s.abandoned || len(s.containers) > 0 {
		looks := ticks
		if len(s.containers) == 0 {
			looks = nil
		}
		select {
		case event := <-s.events:
			event()
		case <-exits:
			s.sweep()
		case <-looks:
			s.noteShutdown()
			s.sweep()
			s.measure()
		}
	}
}

// syncOutcomes makes them last through a power cut. An agent need not wait for that, since it is only to send them on.
func (s *supervisor) syncOutcomes() {
	for range s.unsynced {
		_ = s.slots.file.Sync() // An agent can read the slots all the same.
		<-time.After(syncPause)
	}
}
