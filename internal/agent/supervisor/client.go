package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"example.com/allot/internal/agent/launch"
)

// Client is an agent's connection to a supervisor. Next may be called beside the other methods.
type Client struct {
	// Name tells the supervisor from the others of its state folder.
	Name  string
	state string
	conn  *net.UnixConn
	news  *json.Decoder
	// exited is nil unless this process started the supervisor.
	exited chan struct{}
}

// Start begins a supervisor. command must pass its further arguments to Run. Without a handler, it runs payloads' commands.
func Start(state string, command, handler []string) (*Client, error) {
	if err := os.MkdirAll(socketFolder(state), 0o700); err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%08x", rand.Uint32())
	listener, err := listen(state, name)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	// The supervisor is born with its socket, so no agent can miss it, and with this connection as its first.
	c, err := dial(state, name)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(command[0], slices.Concat(command[1:], []string{state}, handler)...)
	cmd.Env, cmd.Stderr, cmd.ExtraFiles = launch.WithoutSecrets(os.Environ()), os.Stderr, []*os.File{listener}
	// In a session of its own, neither Ctrl-C nor a closed terminal reaches it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		c.Discard()
		return nil, err
	}
	c.exited = make(chan struct{})
	go func() {
		defer close(c.exited)
		_ = cmd.Wait() // The slots say how far it came.
	}()
	return c, nil
}

// Survivors connects to the supervisors that earlier agents left in a state folder.
func Survivors(state string) (clients []*Client, _ error) {
	entries, err := os.ReadDir(socketFolder(state))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		c, err := dial(state, entry.Name())
		if errors.Is(err, syscall.ECONNREFUSED) {
			err = os.Remove(filepath.Join(socketFolder(state), entry.Name()))
		}
		if err != nil {
			return clients, err
		}
		if c != nil {
			clients = append(clients, c)
		}
	}
	return clients, nil
}

// Launch starts a container, unless the supervisor has ended, which Next then reports.
// Only the supervisor's own agent may call it. A limitMB of 0 is no limit.
func (c *Client) Launch(ticket Ticket, decision string, limitMB int64) {
	c.send(order{Ticket: ticket, Decision: decision, LimitMB: limitMB})
}

// Stop ends a container within grace.
func (c *Client) Stop(ticket Ticket, grace time.Duration) {
	c.send(order{Ticket: ticket, Grace: grace})
}

func (c *Client) send(o order) {
	_ = json.NewEncoder(c.conn).Encode(o) // A write fails only if the supervisor has ended.
}

// Next waits for news. It fails once the supervisor has ended, or the Client is closed.
func (c *Client) Next() (news News, _ error) {
	err := c.news.Decode(&news)
	return news, err
}

// Close leaves the supervisor to go on until it has no containers.
func (c *Client) Close() error { return c.conn.Close() }

// Discard is for a supervisor that has ended or has no containers. It leaves nothing of it.
func (c *Client) Discard() {
	c.conn.Close()
	if c.exited != nil {
		<-c.exited
	}
	_ = os.Remove(filepath.Join(socketFolder(c.state), c.Name)) // The next agent would remove it too.
}

func listen(state, name string) (file *os.File, _ error) {
	err := withAddress(state, name, func(address *net.UnixAddr) error {
		listener, err := net.ListenUnix("unix", address)
		if err != nil {
			return err
		}
		listener.SetUnlinkOnClose(false)
		defer listener.Close()
		file, err = listener.File()
		return err
	})
	return file, err
}

func dial(state, name string) (c *Client, _ error) {
	err := withAddress(state, name, func(address *net.UnixAddr) error {
		conn, err := net.DialUnix("unix", nil, address)
		if err == nil {
			c = &Client{Name: name, state: state, conn: conn, news: json.NewDecoder(conn)}
		}
		return err
	})
	return c, err
}

// withAddress names a socket by way of its open folder where it can, since an address holds only about 100 bytes.
func withAddress(state, name string, use func(*net.UnixAddr) error) error {
	folder, err := os.Open(socketFolder(state))
	if err != nil {
		return err
	}
	defer folder.Close()
	path := folder.Name()
	if runtime.GOOS == "linux" {
		path = fmt.Sprint("/proc/self/fd/", folder.Fd())
	}
	if err := use(&net.UnixAddr{Net: "unix", Name: filepath.Join(path, name)}); err != nil {
		return fmt.Errorf("a socket in %s: %w", folder.Name(), err)
	}
	return nil
}
