package console_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"latlng/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// launch starts a headless Chromium that reaches for nothing by itself, and ends with the test.
func launch(t *testing.T) *rod.Browser {
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	i := slices.IndexFunc(names, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if i < 0 {
		harness.Missing(t, "chromium", "apt-get install chromium")
	}
	l := launcher.New().Bin(names[i]).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update") // the launcher turns off background networking and sync
	address, err := l.Launch()
	if err != nil {
		t.Fatal(err)
	}
	browser := rod.New().ControlURL(address).NoDefaultDevice()
	t.Cleanup(func() {
		l.Kill()
		l.Cleanup()
	})
	if err := browser.Connect(); err != nil {
		t.Fatal(err)
	}
	return browser
}

// A tab is the console of a server of its own. Its test fails on any error in the browser's log,
// which includes breaches of the security policy, and on any request to another host.
type tab struct {
	*rod.Page
	t      *testing.T
	server *harness.Server
	db     *harness.Client

	restoreTimeouts func() error // lets the requests of the next page that is opened time out

	mu        sync.Mutex
	faults    []string
	tolerated []string // parts of the faults that the test provokes
}

func newTab(t *testing.T, browser *rod.Browser, server *harness.Server) *tab {
	fail := func(v any) { t.Fatal(v) }
	// Tabs of one window cost far less than a window each, and share nothing, since each server is another origin.
	// Emulated focus keeps them all visible.
	page := browser.WithPanic(fail).MustPage().MustSetViewport(1100, 700, 1, false)
	if err := (proto.EmulationSetFocusEmulationEnabled{Enabled: true}).Call(page); err != nil {
		t.Fatal(err)
	}
	b := &tab{Page: page.Timeout(3 * harness.Patience).WithPanic(fail), t: t, server: server, db: server.Dial()}
	// A busy machine must not pass for a server that has stopped: the banner would move all that is below it.
	var err error
	if b.restoreTimeouts, err = page.EvalOnNewDocument(`AbortSignal.timeout = () => new AbortController().signal`); err != nil {
		t.Fatal(err)
	}
	origin := server.URL("/")
	watching, stop := page.WithCancel()
	wait := watching.EachEvent(
		func(e *proto.LogEntryAdded) {
			if e.Entry.Level == proto.LogLogEntryLevelError {
				b.fault(e.Entry.Text + " " + e.Entry.URL)
			}
		},
		func(e *proto.RuntimeExceptionThrown) { b.fault(e.ExceptionDetails.Exception.Description) },
		func(e *proto.NetworkRequestWillBeSent) {
			if !strings.HasPrefix(e.Request.URL, origin) && !strings.HasPrefix(e.Request.URL, "data:") {
				b.fault("a request for " + e.Request.URL)
			}
		},
	)
	var watcher sync.WaitGroup
	watcher.Go(wait)
	t.Cleanup(func() {
		stop()
		watcher.Wait()
		_ = page.Close() // the browser may have gone
		for _, fault := range b.faults {
			if !slices.ContainsFunc(b.tolerated, func(part string) bool { return strings.Contains(fault, part) }) {
				t.Errorf("the browser reported: %s", fault)
			}
		}
	})
	return b
}

func (b *tab) fault(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults = append(b.faults, text)
}

func (b *tab) tolerate(part string) { b.tolerated = append(b.tolerated, part) }

// tolerateStatus accepts a refusal, which the browser logs even when the page expects it.
func (b *tab) tolerateStatus(status int) {
	b.tolerate(fmt.Sprintf("%d (%s)", status, http.StatusText(status)))
}

func (b *tab) open(fragment string) { b.MustNavigate(b.server.URL("/" + fragment)) }

// until waits for a JavaScript function to return true. The page repeats it for a second at a time,
// which costs a busy machine far less than a request for each try.
func (b *tab) until(what, function string, args ...any) {
	b.t.Helper()
	repeated := `async (...args) => {
		for (let tries = 0; tries < 40; tries++) {
			if ((` + function + `)(...args)) return true;
			await new Promise((resolve) => setTimeout(resolve, 25));
		}
	}`
	harness.Eventually(b.t, what, func() bool {
		result, err := b.Eval(repeated, args...) // it fails while the page reloads
		return err == nil && result.Value.Bool()
	})
}

// sees waits until a visible element has some text.
func (b *tab) sees(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%q in %s", text, selector),
		`(s, text) => [...document.querySelectorAll(s)].some((e) => e.checkVisibility() && e.textContent.includes(text))`, selector, text)
}

// seesNo waits until no such element is visible.
func (b *tab) seesNo(selector string) {
	b.t.Helper()
	b.until("no "+selector, `(s) => ![...document.querySelectorAll(s)].some((e) => e.checkVisibility())`, selector)
}

func (b *tab) find(name string) {
	b.t.Helper()
	b.fill("#find-id", name)
	b.press(input.Enter)
}

// click waits until nothing covers an element, and clicks it. Both are one step, or a refresh could move it in between.
func (b *tab) click(selector string) {
	b.t.Helper()
	b.clickNth(selector, 1)
}

// clickNth makes the nth click of a quick series: the second is that of a double click.
func (b *tab) clickNth(selector string, n int) {
	b.t.Helper()
	b.until("a click on "+selector, `(s, detail) => {
		const target = document.querySelector(s);
		if (!target?.checkVisibility() || target.disabled) return false;
		target.scrollIntoView({ block: "nearest" });
		const { x, y, width, height } = target.getClientRects()[0];
		if (!target.contains(document.elementFromPoint(x + width / 2, y + height / 2))) return false;
		target.focus();
		target.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail }));
		return true;
	}`, selector, n)
}

// fill replaces the text of a field.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.until("the focus in "+selector, `(s) => {
		const field = document.querySelector(s);
		field.focus();
		field.select();
		return document.activeElement === field;
	}`, selector)
	b.press(input.Backspace)
	b.MustInsertText(text)
}

func (b *tab) press(keys ...input.Key) { b.Keyboard.MustType(keys...) }

// tabTo presses Tab until an element has the focus.
func (b *tab) tabTo(selector string) {
	b.t.Helper()
	for range 40 {
		if b.MustEval(`(s) => document.activeElement.matches(s)`, selector).Bool() {
			return
		}
		b.press(input.Tab)
	}
	b.t.Fatalf("Tab never reaches %s", selector)
}

// pan presses an arrow key, and waits until the map has moved and come to rest.
func (b *tab) pan(key input.Key) {
	before := b.MustElement("#position").MustText()
	b.press(key)
	b.until("the map to move and rest", `(before) =>
		document.querySelector("#position").textContent !== before && !document.querySelector(".leaflet-pan-anim")`, before)
}

// point moves the pointer to an offset from the middle of the map.
func (b *tab) point(dx, dy float64) {
	box := b.MustElement("#map").MustShape().Box()
	b.Mouse.MustMoveTo(box.X+box.Width/2+dx, box.Y+box.Height/2+dy)
}

func (b *tab) clickMap(dx, dy float64) {
	b.point(dx, dy)
	b.Mouse.MustClick(proto.InputMouseButtonLeft)
}

// seesDotAtCentre waits until the middle of the topmost canvas is painted, or is clear.
func (b *tab) seesDotAtCentre(want bool) {
	b.t.Helper()
	b.until(fmt.Sprint("a dot at the centre: ", want), `(want) => {
		const canvas = [...document.querySelectorAll("canvas.sheet")].at(-1);
		return canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data[3] > 0 === want;
	}`, want)
}

// wantNone requires that a JavaScript function lists nothing.
func (b *tab) wantNone(what, function string) {
	b.t.Helper()
	if found := b.MustEval(function).Arr(); len(found) > 0 {
		b.t.Errorf("%s: %v", what, found)
	}
}
