package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"example.com/allot/internal/wholefile"
	"example.com/allot/schemas"
)

// The files of a container's folder, in the order in which they appear.
const (
	// ordersFile is a named pipe. A line on it is a grace in milliseconds, and stops the handler.
	ordersFile = "orders"
	// decisionFile is the allocate. A folder without it is half made or half removed.
	decisionFile = "decision.json"
	// lockFile is held for just as long as the supervisor lives.
	lockFile = "lock"
	// startedFile is there before the handler starts, and then gets its process.
	startedFile = "started.json"
	outcomeFile = "outcome.json"
)

type phase int

const (
	waiting phase = iota
	running
	ended     // and has an outcome to send
	forgotten // and has only its folder left to remove
)

// container is the agent's side of one allocation.
type container struct {
	folder   string
	decision *schemas.Allocate
	// unsaved is the decision as it was published, until the folder has it.
	unsaved []byte
	phase   phase
	// stopped is set once its supervisor has been sent an order.
	stopped bool
	// lost is set once allot has given it up.
	lost    bool
	outcome schemas.Outcome
}

func (c *container) path(file string) string { return filepath.Join(c.folder, file) }

// containerFolder is named after the decision, since a container's name may be long, and used again.
func containerFolder(parent string, decision *schemas.Allocate) string {
	return filepath.Join(parent, fmt.Sprintf("%d-%d", int64(decision.Time), decision.Seq))
}

// save brings the folder up to date. After an error it can be called again.
func (c *container) save() error {
	if c.unsaved != nil {
		if err := c.createFolder(); err != nil {
			return err
		}
		c.unsaved = nil
	}
	if c.phase != ended {
		return nil
	}
	return writeJSON(c.path(outcomeFile), c.outcome)
}

func (c *container) createFolder() error {
	if err := os.Mkdir(c.folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := syscall.Mkfifo(c.path(ordersFile), 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("make the pipe %s: %w", c.path(ordersFile), err)
	}
	if err := wholefile.WriteReserved(c.path(decisionFile), slices.Concat(c.unsaved, []byte("\n"))); err != nil {
		return err
	}
	return wholefile.SyncFolder(filepath.Dir(c.folder))
}

// loadContainer returns nil for a folder that has no decision, and removes it.
func loadContainer(folder string) (*container, error) {
	c := &container{folder: folder}
	raw, err := os.ReadFile(c.path(decisionFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, os.RemoveAll(folder)
	}
	if err != nil {
		return nil, err
	}
	decision, _ := schemas.DecodeDecision(raw)
	if c.decision, _ = decision.(*schemas.Allocate); c.decision == nil {
		return nil, fmt.Errorf("%s is damaged: it is not an allocate decision", c.path(decisionFile))
	}
	return c, nil
}

// remove takes the decision first: with it, but without the other files, the handler would run again.
func (c *container) remove() error {
	if err := wholefile.Remove(c.path(decisionFile)); err != nil {
		return err
	}
	return os.RemoveAll(c.folder)
}

// launch starts a supervisor, with room for all that it will write. It is born holding the lock, so no agent can miss it.
func (c *container) launch(supervisor, handler []string) (*exec.Cmd, error) {
	if err := cmp.Or(wholefile.Reserve(c.path(startedFile)), wholefile.Reserve(c.path(outcomeFile))); err != nil {
		return nil, err
	}
	held, err := lock(c.path(lockFile), syscall.LOCK_EX)
	if err != nil {
		return nil, err
	}
	defer held.Close()
	orders, err := os.OpenFile(c.path(ordersFile), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer orders.Close()
	cmd := exec.Command(supervisor[0], slices.Concat(supervisor[1:], []string{c.folder}, handler)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = environment(os.Environ(), c.decision), os.Stdout, os.Stderr
	cmd.ExtraFiles = []*os.File{held, orders}
	// In a session of its own, neither Ctrl-C nor a closed terminal reaches it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, cmd.Start()
}

// environment drops all of allot's variables, which may hold secrets, and adds some that no flag reads.
func environment(inherited []string, d *schemas.Allocate) []string {
	variables := slices.DeleteFunc(inherited, func(variable string) bool { return strings.HasPrefix(variable, "ALLOT_") })
	for name, value := range map[string]string{
		"ID": d.Container, "APP": d.App, "REQUEST": d.Request, "INDEX": strconv.Itoa(d.Index), "ATTEMPT": strconv.Itoa(d.Attempt),
		"QUEUE": d.Queue, "USER": d.User, "KIND": d.Kind, "NODE": d.Node, "GANG_LEADER": d.GangLeader,
		"MEMORY_MB": strconv.FormatInt(d.Resources["memory_mb"], 10), "VCORES": strconv.FormatInt(d.Resources["vcores"], 10),
	} {
		variables = append(variables, "ALLOT_CONTAINER_"+name+"="+value)
	}
	return variables
}

// supervised reports whether a supervisor lives. With wait, it returns only once none does.
func (c *container) supervised(wait bool) (bool, error) {
	how := syscall.LOCK_SH
	if !wait {
		how |= syscall.LOCK_NB
	}
	file, err := lock(c.path(lockFile), how)
	switch {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return true, nil
	case isDiskFull(err):
		return false, nil // The lock file had yet to be made, so nobody holds it.
	case err != nil:
		return false, err
	}
	return false, file.Close()
}

// stop orders the supervisor to end the handler within grace.
func (c *container) stop(grace time.Duration) error {
	c.stopped = true
	orders, err := os.OpenFile(c.path(ordersFile), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err == nil {
		defer orders.Close()
		_, err = fmt.Fprintln(orders, grace.Milliseconds())
	}
	if errors.Is(err, syscall.ENXIO) || errors.Is(err, syscall.EPIPE) {
		return nil // the supervisor has ended
	}
	return err
}

// end sets the outcome of a container whose handler ran for that long.
func (c *container) end(status schemas.Status, message string, ran time.Duration) {
	c.phase = ended
	c.outcome = schemas.Outcome{Container: c.decision.Container, Status: status, Message: message, RunMS: new(ran.Milliseconds())}
}

// inspect reads how far a container had come when its supervisor, if it had one, ended.
// The handler is nil unless it may have started and left no outcome.
func (c *container) inspect() (hasOutcome bool, handler *process, _ error) {
	hasOutcome, err := readJSON(c.path(outcomeFile), &c.outcome)
	if hasOutcome || err != nil {
		return hasOutcome, nil, err
	}
	handler = new(process)
	started, err := readJSON(c.path(startedFile), handler)
	if !started {
		return false, nil, err
	}
	return false, handler, nil
}
