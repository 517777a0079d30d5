//go:build root

package service

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	natsgo "github.com/nats-io/nats.go"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/embedded"
	"example.com/allot/internal/testkit/must"
)

// isolated reports whether the test runs with mounts and a network of its own. If not, it runs the test so.
func isolated(t *testing.T) bool {
	const mark = "TEST_ISOLATED"
	if os.Getenv(mark) != "" {
		must.Value(exec.Command("ip", "link", "set", "lo", "up").Output())
		return true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), mark+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
	return false
}

func TestRootARealDiskFillsUnderLoad(t *testing.T) {
	if !isolated(t) {
		return
	}
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=16m"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	s := serve(t, Options{DataDir: filepath.Join(disk, "data")})

	// Another program leaves the broker no room at all, or a little that the requests then use up.
	for _, left := range []int64{0, 30_000, 1_500_000} {
		filler := must.Value(os.Create(filepath.Join(disk, "filler")))
		filled := make(chan error, 1)
		go func() {
			size, _ := io.Copy(filler, must.Value(os.Open("/dev/zero")))
			filled <- errors.Join(filler.Truncate(size-left), filler.Close())
		}()
		// A write can fail while there is room again: the filler gives some back, and a restart frees
		// the broker's reserve. So the load goes on until the probes say that the disk is full.
		s.await("probes that name the full disk", func() (string, bool) {
			for s.request(20) == nil && s.ctx.Err() == nil {
				continue
			}
			return s.namesFullDisk()
		})
		err := <-filled
		if err := errors.Join(err, os.Remove(filler.Name())); err != nil {
			t.Fatal(err)
		}
		s.awaitRecovery()
	}
	s.stop()
	s.start()
	s.awaitRecovery()
}

func TestRootAnotherMachineJoinsOverTLS(t *testing.T) {
	if !isolated(t) {
		return
	}
	const outside = "192.0.2.9"
	must.Value(exec.Command("ip", "address", "add", outside+"/32", "dev", "lo").Output())
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	dial := func(url, token string) error {
		link, err := connect.Dial(t.Context(), connect.Options{NATS: url, Credentials: broker.Credentials{Token: token}})
		if err != nil {
			return err
		}
		return link.Log.Close()
	}
	options := Options{DataDir: t.TempDir(), Listen: "0.0.0.0:4222", SaveToken: true}
	s := must.Value(Open(t.Context(), options))
	pasted := must.Value(exec.Command("sh", "-c", `. "$0"; printenv ALLOT_NATS ALLOT_NATS_TOKEN`, filepath.Join(options.DataDir, embedded.JoinFile)).Output())
	url, token, _ := strings.Cut(strings.TrimSpace(string(pasted)), "\n")
	agents := strings.TrimSpace(string(must.Value(os.ReadFile(filepath.Join(options.DataDir, "logins/agent/token")))))
	if err := errors.Join(dial("", ""), dial(outside, ""), dial(url, token), dial(url, agents), s.Close()); err != nil || url != "nats://"+outside+":4222" {
		t.Errorf("with the made token, at %s: %v", url, err)
	}

	options.Broker.Credentials.Token = "chosen"
	s = must.Value(Open(t.Context(), options))
	defer s.Close()
	if err := errors.Join(dial("", "chosen"), dial(url, "chosen"), dial("", agents), dial(url, agents)); err != nil {
		t.Errorf("with a chosen token: %v", err)
	}
	if dial(url, "wrong") == nil || dial(url, token) == nil || dial("", "") == nil {
		t.Error("a client without the chosen token got in")
	}
	// A client that knows nothing of allot's TLS works on loopback, and elsewhere stops before it sends the token.
	must.Value(natsgo.Connect("127.0.0.1", natsgo.Token("chosen"))).Close()
	if _, err := natsgo.Connect(net.JoinHostPort(outside, "4222"), natsgo.Token("chosen")); !errors.Is(err, natsgo.ErrTLS) {
		t.Errorf("a plain client from outside got %v", err)
	}
}
