//go:build browser

package web_test

import (
	"bufio"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/testkit/blackbox"
)

// program is the binary, as users run it.
type program struct {
	t      *testing.T
	binary string
	// broker has the flags that name one.
	broker []string
}

func build(t *testing.T, broker ...string) program {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	return program{t, blackbox.BuildAllot(t), broker}
}

func (p program) command(args ...string) *exec.Cmd {
	return exec.CommandContext(p.t.Context(), p.binary, append(args, p.broker...)...)
}

// serve returns its page's address, and what the first group of a pattern matches in its log.
func (p program) serve(pattern string, flags ...string) (_ *os.Process, page, found string) {
	p.t.Helper()
	cmd := p.command(append([]string{"serve", "--http", "127.0.0.1:0"}, flags...)...)
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		p.t.Fatal(err)
	}
	var rest errgroup.Group
	p.t.Cleanup(func() { _, _ = rest.Wait(), cmd.Wait() }) // The test's end has killed it.
	log, wanted := "", regexp.MustCompile(`(?s)(http://[\d.:]+).*`+pattern)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		log += lines.Text() + "\n"
		if match := wanted.FindStringSubmatch(log); match != nil {
			rest.Go(func() error {
				for lines.Scan() {
					p.t.Log(lines.Text())
				}
				return lines.Err()
			})
			return cmd.Process, match[1] + "/", match[2]
		}
	}
	p.t.Fatalf("serve ended:\n%s", log)
	return nil, "", ""
}

func (p program) send(events ...string) {
	p.t.Helper()
	cmd := p.command("send")
	cmd.Stdin = strings.NewReader(strings.Join(events, "\n"))
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("%v: %s", err, out)
	}
}

// The cause of a failure is a tenant's text, and long.
const cause = `<img src=x onerror=alert(1)> cannot start /` + "wwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwww"

// runJobs leaves Nightly failed after two attempts, and service running.
func runJobs(b *browser, p program) {
	p.send(`{"type":"heartbeat","node":"n1","capacity":{"vcores":4}}`,
		`{"type":"request","app":"Nightly","id":"load","user":"ana","retries":1,"resources":{"vcores":2},"payload":"secret","tags":{"team":"<b>data"}}`,
		`{"type":"finish","app":"Nightly"}`,
		`{"type":"request","app":"service","id":"r","user":"bo","resources":{"vcores":1}}`)
	b.visit("node?name=n1", "Nightly/load/0.0", "service/r/0.0")
	p.send(`{"type":"outcome","container":"Nightly/load/0.0","status":"failed","signal":"SIGKILL","message":"out of memory","peak_memory_mb":2048}`)
	b.awaitText("main", "Nightly/load/0.1")
	p.send(fmt.Sprintf(`{"type":"outcome","container":"Nightly/load/0.1","status":"failed","exit_code":127,"message":%q}`, cause))
}

func findJobsAgain(b *browser) {
	inspect := func() {
		b.t.Helper()
		b.fits()
		if b.eval(`document.querySelector("main img") || document.body.outerHTML.includes("secret")`) != "false" {
			b.t.Errorf("%s has a payload, or an element made of a message", b.eval("location.hash"))
		}
	}
	b.visit("apps?search="+url.QueryEscape("nightly/load"), "No unfinished app matches", "Nightlyfailed", cause)
	inspect()
	b.click("Nightly")
	b.awaitText("h1", "Nightly failed")
	b.awaitText(`[data-key=Containers]`, "load/0.0n10failed retried", "2 GiBSIGKILLout of memory", "load/0.1n11failed", "127"+cause)
	inspect()
	b.click("n1")
	b.awaitText(`[data-key="What has run here"]`, "Nightly/load/0.1ana", "service/r/0.0bo0running")
	inspect()
	b.visit("app?name="+url.QueryEscape("Nightly/load"), "Latest failure: "+cause)
	b.visit("app?name=Nightl", "No app has had this name")

	b.visit("usage", "Mean use of vcores", "ana2", "bo1")
	b.await(`document.querySelectorAll(".plot polygon").length === 2`)
	inspect()
	b.visit("usage?tag=team", "<b>data2", "(no such tag)1")
	b.visit("usage?from=2020-01-01&to=2020-01-31", "Nothing ran in this period")
}

func jobsAreFoundAfterTheyHaveEnded(b *browser) {
	p := build(b.t)
	_, page, address := p.serve(`(nats://[\d.:]+)`, "--data", b.t.TempDir(), "--listen", "127.0.0.1:0")
	p.broker = []string{"--nats", address}
	b.open(page)
	b.awaitText("#status", "Leader")
	runJobs(b, p)
	findJobsAgain(b)

	// An app that has been idle ends, and its name then starts another.
	p.send(`{"type":"config","config":{"app_idle_timeout":"1s"}}`, `{"type":"outcome","container":"service/r/0.0","status":"succeeded"}`)
	b.visit("apps?search=service", "No unfinished app matches", "servicesucceeded")
	p.send(`{"type":"heartbeat","node":"n1","capacity":{"vcores":60}}`,
		`{"type":"request","app":"service","id":"many","user":"cy","count":60,"resources":{"vcores":1}}`)
	b.visit("app?name=service&containers-sort=container", "many/49.0", "Other apps of this name")
	b.click("Next")
	b.awaitText(`[data-key=Containers]`, "many/59.0", "Page 2")
	b.eval(`document.querySelector('[data-key="Other apps of this name"] td a').click()`)
	b.awaitText("main", "service succeededof bo", "r/0.0n10succeeded")
}
