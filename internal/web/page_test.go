//go:build browser

package web_test

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

//nolint:gochecknoglobals // Test flags.
var (
	shotOf     = flag.String("page", "", "the `URL` of a running allot's page, for TestScreenshot")
	shotFile   = flag.String("screenshot", "../../docs/page.png", "the `FILE` that TestScreenshot writes")
	shotScheme = flag.String("scheme", "light", "light or dark, for TestScreenshot")
	shotWidth  = flag.Int64("width", 1280, "the window's `PIXELS`, for TestScreenshot")
)

func TestScreenshot(t *testing.T) {
	if *shotOf == "" {
		t.Skip("needs -page")
	}
	b := startBrowser(t)
	b.prefer(*shotScheme)
	b.do(chromedp.EmulateViewport(*shotWidth, 860))
	b.open(*shotOf)
	b.await(`document.querySelector("main h1")`)
	image, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(*shotFile, image, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// TestPage shares one browser, which takes longer to start than the tests take to run.
func TestPage(t *testing.T) {
	shared := startBrowser(t)
	for name, test := range map[string]func(*browser){
		"views": everyViewShowsItsFacts, "hostile names": hostileNamesStayText, "keyboard": theKeyboardReachesAnExplanation,
		"schemes": bothSchemesAreLegible, "live": itUpdatesInPlaceAndOwnsUpToAnOutage, "100,000 nodes": aLargeClusterIsPagedAndSearched,
		"unseen":                          unseenContainersAreShown,
		"maintenance":                     windowsAndLimitsAreShown,
		"devices and fractions are shown": devicesAndFractionsAreShown,
		"trouble":                         troubleIsMarked, "sorting": aColumnSortsEveryPage, "stall": aStallShowsWithItsAge, "widths": nothingIsOffTheScreen,
		"a router's": theRoutersPageKeepsTextAndLinksSafe,
		"sources":    appsOfOneNameAreToldApart, "lagging history": aLaggingHistorySaysSo, "ended jobs": jobsAreFoundAfterTheyHaveEnded,
	} {
		t.Run(name, func(t *testing.T) { test(&browser{t, shared.ctx}) })
	}
}

func (b *browser) host(h http.Handler) (address string) {
	server := httptest.NewServer(h)
	b.t.Cleanup(server.Close)
	return server.URL + "/"
}

func (b *browser) visit(fragment string, texts ...string) {
	b.t.Helper()
	b.eval(fmt.Sprintf("location.hash = %q", fragment))
	b.awaitText("main", texts...)
	b.await(`document.querySelector("#alert").textContent === ""`)
}

// tabTo presses Tab until the focus is on an element with that text.
func (b *browser) tabTo(text string) {
	b.t.Helper()
	for range 40 {
		if b.press(kb.Tab); b.eval("document.activeElement.textContent") == text {
			return
		}
	}
	b.t.Fatalf("Tab does not reach %s", text)
}

// click follows the first link in the view with that text.
func (b *browser) click(text string) {
	b.t.Helper()
	link := fmt.Sprintf(`[...document.querySelectorAll("main a[href]")].find((a) => a.textContent === %q)`, text)
	b.await(link)
	b.eval(link + ".click()")
}

// awaitRows takes the number of rows and the first one's name, as in "50 from n1".
func (b *browser) awaitRows(want string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`((rows) => [rows.length, rows[0]?.cells[0].textContent].join(" from "))(document.querySelectorAll("tbody tr")) === %q`, want))
}

func everyViewShowsItsFacts(b *browser) {
	c := busyCluster(b.t)
	b.open(b.host(c))
	b.awaitText("#status", "Leader", "lag 7")
	b.awaitText("main", "75%3 of 4")
	b.await(`document.querySelectorAll(".plot polygon").length === 2`)
	b.await(`document.querySelector('[data-key="root.prod.etl"] .mark.max').parentNode.getAttribute("x") === "75%"`)
	b.visit("queues?queue=root.prod.etl", "Allocation history", "the last 4")
	b.visit("users", "ana", "300 MiB, 3 vcores")
	b.visit("app?name="+url.QueryEscape(oddName), "queue max", "1 is in another partition", "task35")
	b.visit("app?name=gone", "No unfinished app has this name. One may have ended.", "This needs history")
	b.visit("app?name=..", "It was rejected", "unknown queue")
	b.visit("nodes?state=draining", "g1draining")
	b.visit("rejects", "unknown queue", "allot.requests/0@1")
	for _, search := range []string{"Unknown queue", "unknown_queue", "../r"} {
		b.visit("rejects?search=nothing", "No reject matches")
		b.visit("rejects?search="+url.QueryEscape(search), "../r")
	}
	b.visit("service", "allot.requests7", `"max_running_apps": 3`)
	c.round(`{"type":"request","app":"late","id":"r","user":"bo","queue":"idle","count":2,"resources":{"vcores":9},"max_wait_seconds":1}`)
	c.round("")
	b.visit("queues?queue=root.idle", "2 expired")
	b.visit("app?name="+url.QueryEscape(oddName), "It startsno time: it does not start while 3 containers run that have no estimate")
	c.round(`{"type":"request","app":"timed","id":"r","user":"bo","queue":"idle","count":2,"resources":{"vcores":1},"expected_seconds":120}`)
	b.visit("app?name=timed", "It startsin 2 min, at ")
}

func windowsAndLimitsAreShown(b *browser) {
	const reason = "<img src=x onerror=alert(1)>"
	b.open(b.host(cluster(b.t, `{"type":"config","config":{"root":{"queues":{"q":{"max_run":"2d","default_max_run":"1d","user_max":{"vcores":2}}}}}}
{"type":"heartbeat","node":"n1","capacity":{"vcores":4}}
{"type":"drain","node":"n1","at":3600000,"until":7200000,"reason":"`+reason+`"}
{"type":"request","app":"a","id":"r","user":"ana","queue":"q","resources":{"vcores":1}}`, "", "")))
	b.visit("nodes", "n1ready drains ", reason)
	b.visit("node?name=n1", "from 1970-01-01T01:00:00Z, until 1970-01-01T02:00:00Z ("+reason+")")
	b.visit("app?name=a", "maintenance", "its time limit of 1d does not end", reason)
	b.visit("queues?queue=root.q", "may run for 2 d", "no time limit gets 1 d", "may hold 2 vcores")
}

func devicesAndFractionsAreShown(b *browser) {
	b.open(b.host(cluster(b.t, `{"type":"heartbeat","node":"n1","capacity":{},"devices":{"gpu":["0","1","2"]}}
{"type":"request","app":"a","id":"whole","user":"ana","resources":{"gpu":1}}
{"type":"request","app":"a","id":"part","user":"ana","resources":{"gpu_milli":250}}`, "", "")))
	b.visit("node?name=n1", "gpu 0: a/whole/0.0", "gpu 1: a/part/0.0 (0.25)", "gpu 2: not given out", "1.25")
}

func hostileNamesStayText(b *browser) {
	const markup = `<img src=x onerror=alert(1)>"'&amp;#?%`
	events := strings.ReplaceAll(`{"type":"config","config":{"root":{"queues":{"q":{"min":"100%","user_limit_factor":0.5}}}}}
{"type":"heartbeat","node":X,"rack":X,"capacity":{"constructor":4}}
{"type":"heartbeat","node":"other","partition":X,"capacity":{"vcores":4}}
{"type":"request","app":X,"id":X,"user":X,"kind":X,"queue":"q","count":9,"resources":{"constructor":1}}
{"type":"request","app":"..","id":"dots","user":"javascript:alert(1)","queue":"q","resources":{"vcores":9}}
{"type":"request","app":X,"id":"r","user":"another","resources":{"vcores":1}}`, "X", fmt.Sprintf("%q", markup))
	b.open(b.host(cluster(b.t, events, "", "")))
	for _, view := range [][]string{
		{"queues", "Use of constructor"}, {"apps", "Held by"}, {"app?name=" + url.QueryEscape(markup), "user limit"},
		{"users", "Against the limit"}, {"nodes", "Fullest resource"}, {"node?name=" + url.QueryEscape(markup), "Running now"}, {"rejects", "conflict"},
	} {
		b.visit(view[0], view[1], markup)
		if found := b.eval(`document.querySelectorAll('main img, main a[href]:not([href^="#"])').length`); found != "0" {
			b.t.Errorf("%s has %s elements made of names", view[0], found)
		}
	}
	b.visit("app?name=..", "dots", "no node fits")
	if got := b.eval(`(() => { try { document.body.innerHTML = "<b>" } catch (error) { return error.name } })()`); got != "TypeError" {
		b.t.Errorf("the policy lets a string become markup: %s", got)
	}
}

func appsOfOneNameAreToldApart(b *browser) {
	b.open(b.host(withHistory(b.t, namesakes(b.t))))
	b.visit("apps", "etl from red", "etl from blue", "ana")
	b.click("blue")
	b.awaitRows("1 from etl from blue")
	b.click("etl")
	b.awaitText("main", "of bo in root.default from blue", "Why it waits", "of-blue")
	b.visit("node?name=n1", "etl/of-main/0.0")
	b.click("etl/of-red/0.0@red")
	b.awaitText("main", "of rex in root.default from red", "of-red/0.0n1")
	b.visit("app?name=etl", "of ana in", "of-main/0.0n1")
	b.visit("app?name="+url.QueryEscape("etl/of-red/0.0@red"), "of rex in", "Allocation history")
	b.visit("app?name=forged&source=blue", "It was rejected", "forged/r from blue")
	b.visit("app?name=forged", "No app has had this name on the main topic")
	b.visit("app?name=etl&source="+url.QueryEscape("<img src=x>"), "from <img src=x>", "No app has had this name in this source")
	b.visit("usage?by=source&from=1970-01-01&to=1973-04-01", "(the main topic)1", "red1")
}

func theKeyboardReachesAnExplanation(b *browser) {
	b.open(b.host(busyCluster(b.t)))
	b.awaitText("h1", "Queues")
	b.tabTo("Apps")
	b.press(kb.Enter)
	b.awaitText("h1", "Apps")
	b.search("etl/4x")
	b.awaitText("main", "No unfinished app matches")
	b.press(kb.Backspace)
	b.awaitText("main", oddName)
	b.tabTo(oddName)
	b.press(kb.Enter)
	b.awaitText(".wait", "Because", "root.prod.etl")
}

func bothSchemesAreLegible(b *browser) {
	b.open(b.host(busyCluster(b.t)))
	b.awaitText("h1", "Queues")
	const luminance = `(selector, property) => getComputedStyle(document.querySelector(selector))[property].match(/\d+/g)
		.map((n, i) => [0.2126, 0.7152, 0.0722][i] * ((n / 255 + 0.055) / 1.055) ** 2.4).reduce((a, b) => a + b) + 0.05`
	b.eval("window.luminance = " + luminance)
	for scheme, ratio := range map[string]string{"light": "ground / ink", "dark": "ink / ground"} {
		b.prefer(scheme)
		b.await(`["td", "td a", "th"].map((text) => [luminance(text, "color"), luminance(".card", "backgroundColor")])
			.every(([ink, ground]) => ` + ratio + ` >= 4.5)`)
	}
}

func itUpdatesInPlaceAndOwnsUpToAnOutage(b *browser) {
	c := busyCluster(b.t)
	var away atomic.Bool
	b.open(b.host(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if away.Load() {
			panic(http.ErrAbortHandler)
		}
		c.ServeHTTP(w, r)
	})) + "#apps")
	b.awaitText("main", oddName)
	b.tabTo(oddName)
	c.round(`{"type":"request","app":"newcomer","id":"r","user":"bo","queue":"idle","resources":{"vcores":1}}`)
	b.awaitText("main", "newcomer")
	if focus := b.eval("document.activeElement.textContent"); focus != oddName {
		b.t.Errorf("a refresh moved the focus to %s", focus)
	}
	away.Store(true)
	b.awaitText("#alert", "allot does not answer")
	b.awaitText("main", "newcomer")
	away.Store(false)
	b.awaitText("#status", "Leader")
}

func aLargeClusterIsPagedAndSearched(b *browser) {
	var heartbeats strings.Builder
	for i := range 100_001 {
		fmt.Fprintf(&heartbeats, `{"type":"heartbeat","node":"n%06d","capacity":{"vcores":4}}`+"\n", i)
	}
	b.open(b.host(cluster(b.t, heartbeats.String())) + "#nodes")
	b.awaitText("main", "all 100,001")
	b.awaitRows("50 from n000000")
	b.click("Next")
	b.awaitRows("50 from n000050")
	b.click("Previous")
	b.awaitRows("50 from n000000")
	b.click("Next")
	b.awaitRows("50 from n000050")
	b.search("n0999")
	b.awaitRows("50 from n099900")
	b.click("Next")
	b.awaitRows("50 from n099950")
	b.press(strings.Repeat(kb.Backspace, 4) + "1")
	b.awaitRows("1 from n100000")
}

func troubleIsMarked(b *browser) {
	b.open(b.host(troubledCluster(b.t)) + "#queues?resource=vcores")
	for queue, mark := range map[string]string{"held": "paused", "held.below": "paused", "shut": "stopped", "hungry": "starved"} {
		b.awaitText(`[data-key="root.`+queue+`"] .badge`, mark)
	}
	// Root's policy is fair, so its children have a share of memory alone.
	const over = `document.querySelector('[data-key="root.default"] .over').getAttribute("width")`
	b.await(over + ` === "0%"`)
	b.click("memory")
	b.await(`parseFloat(` + over + `) > 50`)

	b.visit("apps?search=FLOP/r", "flopfailed")
	b.click("root.default")
	b.awaitText(`[data-key=Partition] [aria-current]`, "gpu")

	b.visit("nodes?state=lost", "31 s ago")
	b.click("dead")
	b.awaitText("main", "It is lost: no heartbeat came within node_timeout", "Last heartbeat31 s ago", "Lost containers2")
	b.visit("node?name=Big", "model=T4", "hog/r/7.0")
	b.visit("node?name=Bug", "No node has this name")
}

func aColumnSortsEveryPage(b *browser) {
	b.open(b.host(crowdedCluster(b.t)) + "#users")
	b.awaitRows("50 from u132")
	b.click("Next")
	b.awaitRows("50 from u82")
	b.click("User")
	b.awaitRows("50 from u1")
	b.click("Next")
	b.awaitRows("50 from u51")

	// The page itself sorts a list that comes whole.
	b.visit("node?name=n1", "Running now")
	b.click("Container")
	b.awaitText("[aria-sort=ascending]", "Container")
	b.click("Container")
	b.awaitRows("50 from a132/r/0.0")
}

func aStallShowsWithItsAge(b *browser) {
	c := crowdedCluster(b.t)
	var stall sync.RWMutex
	b.open(b.host(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stall.RLock()
		defer stall.RUnlock()
		c.ServeHTTP(w, r)
	})) + "#users")
	b.awaitRows("50 from u132")
	b.eval("scrollTo(0, 900)")
	stall.Lock()
	resume := sync.OnceFunc(stall.Unlock)
	defer resume()
	b.awaitText("#status", "No answer")
	b.awaitText("#alert", "allot does not answer. It is from", " s ago")
	b.await(`scrollY > 0 && document.querySelector("#alert").getBoundingClientRect().top > 0`)
	resume()
	b.awaitText("#status", "Leader")
	b.await(`document.querySelector("#alert").textContent === ""`)
}

func aLaggingHistorySaysSo(b *browser) {
	const status = `{"lag_ms":90000,"lag_records":1200,"problem":"the disk is full"}`
	mux := http.NewServeMux()
	mux.Handle("/", busyCluster(b.t))
	for path, body := range map[string]string{"": status, "/apps": `{"items":[],"history":` + status + `}`} {
		mux.HandleFunc("/api/v1/history"+path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
	}
	mux.Handle("/api/v1/history/app", http.NotFoundHandler())
	b.open(b.host(mux))
	const warning = "History is 1.5 min behind, with 1,200 records to read: the disk is full."
	b.visit("apps", oddName, warning)
	b.visit("app?name=gone", "One may have ended", warning)
}

// fits checks at a telephone's width and a laptop's that no part of the view has to be scrolled to sideways.
func (b *browser) fits() {
	b.t.Helper()
	for _, width := range []int64{390, 1280} {
		b.do(chromedp.EmulateViewport(width, 860))
		wide := b.eval(`[document.documentElement, ...document.querySelectorAll(".scroll")].filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.scrollWidth)`)
		if wide != "" {
			b.t.Errorf("%.40s is %s wide in a window of %d", b.eval("location.hash"), wide, width)
		}
	}
}

func nothingIsOffTheScreen(b *browser) {
	long := strings.Repeat("w", 60)
	events := strings.ReplaceAll(`{"type":"config","config":{"root":{"create_queues":true}}}
{"type":"heartbeat","node":"XXXX","rack":"XX","labels":{"X":"X"},"capacity":{"vcores":4,"memory_mb":4096}}
{"type":"request","app":"XXXX","id":"X","user":"XX","queue":"X","count":9,"resources":{"vcores":1,"memory_mb":100}}
{"type":"request","app":"XXXX","id":"r","user":"another","resources":{"vcores":1}}`, "X", long)
	b.open(b.host(cluster(b.t, events, "", "")))
	named := "?name=" + strings.Repeat(long, 4)
	for _, view := range [][]string{
		{"queues", "Shares"}, {"apps", "Held by"}, {"app" + named, "Because"}, {"users", "Against the limit"},
		{"nodes", "Fullest resource"}, {"node" + named, "Running now"}, {"rejects", "conflict"}, {"queues?queue=root." + long, "Its apps"},
	} {
		b.visit(view[0], view[1])
		b.fits()
	}
}
