package agent

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"example.com/allot/schemas"
)

// The descriptors that launch gives a supervisor.
const (
	lockDescriptor   = 3
	ordersDescriptor = 4
)

// saveRetry is how often a supervisor tries again to write an outcome.
const saveRetry = 500 * time.Millisecond

// Supervise is the whole of a supervisor process: it runs the handler of the container in
// folder, obeys orders to stop it, and records its outcome. It needs no agent once it has begun.
func Supervise(folder string, handler []string) error {
	syscall.CloseOnExec(lockDescriptor)
	syscall.CloseOnExec(ordersDescriptor)
	// A signal to every allot on the machine must not cost an outcome. To ignore it would make the handler do so too.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	shutdownBegan := watchShutdown()
	graces := readOrders(os.NewFile(ordersDescriptor, ordersFile))
	c, err := loadContainer(folder)
	if err != nil {
		return err
	}
	if c == nil {
		return fmt.Errorf("%s has no decision", folder)
	}
	input, err := os.Open(c.path(decisionFile))
	if err != nil {
		return err
	}
	defer input.Close()
	if err := writeJSON(c.path(startedFile), process{}); err != nil {
		return err
	}
	cmd := exec.Command(handler[0], handler[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	startedAt := time.Now()
	h, err := startHandler(cmd)
	if err != nil {
		c.end(schemas.StatusFailed, "cannot start the handler: "+err.Error(), 0)
		return saveOutcome(c)
	}
	// Only a supervisor's own death would need this record, so the handler goes on without it.
	var recordErr error
	h.Birth, recordErr = birth(h.PID)
	if recordErr == nil {
		recordErr = writeJSON(c.path(startedFile), h.process)
	}
	status, message := h.await(graces)
	ran := time.Since(startedAt)
	if shutdownBegan() {
		// The handler was told to stop as well, so its exit status says nothing of its work.
		// With no outcome it is lost, as it would be in a power cut.
		return recordErr
	}
	c.end(status, message, ran)
	return errors.Join(saveOutcome(c), recordErr)
}

// saveOutcome waits for a disk that does not take the outcome. The container counts as
// running for as long as its supervisor lives, so allot does not run it again meanwhile.
func saveOutcome(c *container) error {
	for retries := time.Tick(saveRetry); ; <-retries {
		err := c.save()
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
}

// watchShutdown notices when an init system ends all the processes of a service or a machine. That sends
// SIGCONT along with SIGTERM, where kill and pkill send only SIGTERM. The function returned ends the watch.
func watchShutdown() (began func() bool) {
	signals, result := make(chan os.Signal, 2), make(chan bool)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGCONT)
	go func() {
		latest, together := map[os.Signal]time.Time{}, false
		for s := range signals {
			latest[s] = time.Now()
			together = together || latest[syscall.SIGCONT].Sub(latest[syscall.SIGTERM]).Abs() < time.Second
		}
		result <- together
	}()
	return func() bool {
		signal.Stop(signals) // This first delivers the signals that the process has received.
		close(signals)
		return <-result
	}
}

func readOrders(from io.Reader) <-chan time.Duration {
	graces := make(chan time.Duration)
	go func() {
		for lines := bufio.NewScanner(from); lines.Scan(); {
			if milliseconds, err := strconv.ParseInt(lines.Text(), 10, 64); err == nil {
				graces <- time.Duration(milliseconds) * time.Millisecond
			}
		}
	}()
	return graces
}
