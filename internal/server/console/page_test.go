package console_test

import (
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"

	"latlng/tests/harness"
)

// hostile would add an element, and make a request, wherever it was taken for HTML. It also needs escaping in a path.
const hostile = `<img class="injected" src="x?a=%/#">`

type scenario struct {
	name  string
	run   func(*tab)
	flags []string
}

var onDisk = []string{"--storage", "aof"}

var scenarios = []scenario{
	{"sign-in", signIn, []string{"--admin-token", "tökén", "--users", `[{name="ann",password="pässword",role="read"}]`}},
	{"movement", movement, nil},
	{"fences before objects", fencesFirst, nil},
	{"fences beside objects", fencesBesideObjects, nil},
	{"many objects", manyObjects, nil},
	{"drawing by pointer", drawByPointer, nil},
	{"drawing by keyboard", drawByKeyboard, nil},
	{"dead letter", deadLetter, nil},
	{"endpoint down", endpointDown, []string{"--webhook-retry-max-backoff-ms", "50"}},
	{"full queue", fullQueue, []string{"--webhook-max-queue-depth", "1"}},
	{"hostile names on a phone", hostileNames, nil},
	{"outage", outage, nil},
	{"follower", follower, nil},
	{"first look", firstLook, nil},
	{"kept events", keptEvents, nil},
	{"replaced fence", replacedFence, nil},
	{"nested fences", nestedFences, nil},
	{"one press, one action", onePressOneAction, nil},
	{"namesakes in the queue", namesakesInQueue, nil},
	{"many hooks", manyHooks, nil},
	{"after a restart", afterRestart, onDisk},
	{"changed role", changedRole, onDisk},
	{"other shapes", otherShapes, nil},
	{"tracks and visits", tracksAndVisits, nil},
	{"long visit", longVisit, nil},
	{"zones from a collection", zonesFromCollection, nil},
}

func TestInBrowser(t *testing.T) {
	browser := launch(t)
	tiles := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = png.Encode(w, image.NewGray(image.Rect(0, 0, 1, 1))) // the page may have gone
	}))
	t.Cleanup(tiles.Close)

	tiled := scenario{"tiles", func(b *tab) { showsTiles(b, tiles.URL) },
		[]string{"--console-tile-url", tiles.URL + "/{z}/{x}/{y}.png", "--console-tile-attribution", hostile}}

	for _, scenario := range append(scenarios, tiled) {
		t.Run(scenario.name, func(t *testing.T) {
			t.Parallel()
			flags := append([]string{"--storage", "memory", "--webhook-retry-count", "0"}, scenario.flags...)
			scenario.run(newTab(t, browser, harness.Start(t, flags...)))
		})
	}
}

func signIn(b *tab) {
	b.tolerateStatus(http.StatusUnauthorized)
	enter := func(user, secret string) {
		b.fill("#sign-in-user", user)
		b.fill("#sign-in-secret", secret)
		b.press(input.Enter)
	}
	b.open("#map/fleet")
	enter("", "wrong")
	b.sees("#sign-in-error", "does not accept")
	enter("", "tökén")
	b.sees("#draw", "Draw a zone")
	b.click("#server button")

	enter("ann", "pässword")
	b.sees("#server", "ann (read)")
	b.sees("#feed-state", "Live")
	b.wantNone("a reader may draw", `() => [...document.querySelectorAll("#draw:not([hidden])")].map((e) => e.id)`)
}

func firstLook(b *tab) {
	b.open("")
	_, port, _ := strings.Cut(b.server.Addr, ":")
	b.sees("#map-empty", "redis-cli -p "+port+" SET")
	b.sees("#attribution", "Natural Earth")
	const groundAt = `(dx, name) => {
		const canvas = document.querySelector("canvas.sheet");
		const [r, g, b] = canvas.getContext("2d").getImageData(canvas.width / 2 + dx, canvas.height / 2 - 22, 1, 1).data;
		return (r << 16 | g << 8 | b) === parseInt(getComputedStyle(document.body).getPropertyValue(name).slice(1), 16);
	}`
	b.until("the Sahara", groundAt, 55, "--ground")
	b.until("the Atlantic", groundAt, -110, "--water")

	b.do("SET fleet truck1 POINT 52.37 4.89 12")
	b.sees("#position", ", 4.8")
	b.seesDotAtCentre(true)
	b.until("the North Sea beside the first position", groundAt, -110, "--water")
	b.find("truck1")
	b.sees("#details", "Height12")
	b.do("SET fleet truck1 STRING parked")
	b.sees("#details", "Textparked")
}

func movement(b *tab) {
	b.open("")
	b.sees("#map-empty", "Nothing on the map yet")
	b.db.Do("SETCHAN", "yard", "NEARBY", "fleet", "FENCE", "POINT", 52, 4, 100)
	b.db.Do("SET", "fleet", "truck", "FIELD", "speed", 31, "FIELD", "sim", "89014103211118510720", "POINT", 52, 4)
	b.sees("#fences-count", "1 fence in view")
	b.sees("#feed-state", "Live")
	b.seesDotAtCentre(true)
	b.clickMap(0, 0)
	b.sees("#details", "sim89014103211118510720speed31")

	b.db.Do("SET", "fleet", "truck", "FIELD", "speed", 45, "POINT", 52.002, 4)
	b.sees("#details", "52.00200, 4.00000")
	b.sees("#details", "speed45")
	b.seesDotAtCentre(false)
	b.sees("#feed li", "exittruck")
	b.click("#feed button")
	b.seesDotAtCentre(true)
}

func fencesFirst(b *tab) {
	b.db.Do("SETCHAN", "yard", "WITHIN", "fleet", "FENCE", "BOUNDS", 51.9, 3.9, 52.1, 4.1)
	b.db.Do("SETCHAN", "gate", "NEARBY", "fleet", "FENCE", "POINT", 52, 4, 100)
	b.open("")
	b.sees("#fences-count", "2 fences in view")
	b.sees("#position", "4.00000")
	b.sees("#feed-state", "Live")
	b.db.Do("SET", "fleet", "truck", "POINT", 52, 4)
	b.sees("#feed li", "entertruck")
}

func fencesBesideObjects(b *tab) {
	b.db.Do("SET", "fleet", "truck", "POINT", 10, 10)
	b.db.Do("SETCHAN", "quay", "NEARBY", "boats", "FENCE", "POINT", 52, 4, 100)
	b.open("")
	b.until("both collections in the menu, and the one with objects chosen", `() => {
		const menu = document.querySelector("#collection");
		return [...menu.options].map((o) => o.value).join() === "boats,fleet" && menu.value === "fleet";
	}`)
	b.MustElement("#collection").MustSelect("boats")
	b.sees("#fences-count", "1 fence in view")
}

func manyObjects(b *tab) {
	const n = 2500
	for i := range n {
		b.db.Send("SET", "fleet", i, "POINT", float64(i/50)/100, float64(i%50)/100)
	}
	for range n {
		b.db.Receive()
	}
	b.open("")
	b.sees("#objects-count", "2,500 objects in view")
	b.sees("#map-note", "Counted by cell")
	b.find("1275")
	b.sees("#objects-count", "1 object in view")
	b.seesDotAtCentre(true)

	// The panel stays current when its object is only counted.
	b.click("#fit")
	b.sees("#map-note", "Counted by cell")
	b.db.Do("FSET", "fleet", 1275, "speed", 7)
	b.sees("#details", "speed7")
	b.seesNo("#details .warning")
}

// openAtTruck centres the map on a truck, and then sends the truck away.
func openAtTruck(b *tab) {
	b.db.Do("SET", "fleet", "truck", "POINT", 52, 4)
	b.open("")
	b.seesDotAtCentre(true)
	b.sees("#feed-state", "Live")
	b.db.Do("SET", "fleet", "truck", "POINT", 53, 4)
}

// createHook fills in the open form by keyboard, and requires that the hook then delivers.
func createHook(b *tab) {
	receiver := harness.NewReceiver(b.t)
	b.sees("#zone-dialog", "Create a hook")
	b.MustInsertText("depot")
	b.tabTo("#zone-endpoint")
	b.MustInsertText(receiver.URL)
	b.press(input.Enter)
	b.sees("#fences-count", "1 fence in view")

	b.db.Do("SET", "fleet", "truck", "POINT", 52, 4)
	if got := receiver.Next(); got.Get("[hook,detect,id]").Raw != `["depot","enter","truck"]` {
		b.t.Errorf("the receiver got %s", got.Body)
	}
	if hook := b.server.HTTP("GET", "/hooks/depot", ""); hook.Get("[hold,batch]").Raw != `["24h"]` {
		b.t.Errorf("the hook is %s, want a hold of a day and no batch", hook.Body)
	}
	b.sees("#feed li", "entertruck")
}

func drawByPointer(b *tab) {
	openAtTruck(b)
	draw := func() {
		b.click("#draw")
		for _, corner := range [][2]float64{{-80, 60}, {80, 60}, {0, -90}, {-80, 60}} {
			b.clickMap(corner[0], corner[1])
		}
	}
	draw()
	createHook(b)

	draw()
	b.fill("#zone-name", "depot")
	b.press(input.Enter)
	b.sees("#zone-error", "already a hook named")
}

func drawByKeyboard(b *tab) {
	openAtTruck(b)
	b.tabTo("#draw")
	b.press(input.Enter)
	for i, moves := range [][]input.Key{{input.ArrowUp}, {input.ArrowLeft, input.ArrowDown, input.ArrowDown}, {input.ArrowRight, input.ArrowRight}} {
		for _, key := range moves {
			b.pan(key)
		}
		b.press(input.Enter)
		b.sees("#draw-hint", fmt.Sprint(i+1, " corner"))
	}
	b.press(input.Enter)
	createHook(b)
	b.wantNone("controls without a name", `() => [...document.querySelectorAll("button, input, select, a")]
		.filter((e) => !e.ariaLabel && !e.labels?.length && !e.textContent.trim()).map((e) => e.outerHTML)`)
}

func deadLetter(b *tab) {
	receiver := harness.NewReceiver(b.t)
	receiver.Answer(harness.Status(503), harness.Status(200))
	b.open("#queue")
	b.sees("#hooks", "No hooks yet")
	b.db.Do("SETHOOK", "yard", receiver.URL, "NEARBY", "fleet", "DETECT", "enter", "POINT", 52, 4, 100)
	b.db.Do("SET", "fleet", "truck", "POINT", 52, 4)
	failed := receiver.Next()
	b.sees(".chart", "Dead letters1")
	b.sees("#endpoints", "HTTP 503")

	b.click("#jobs button.link")
	b.sees("#job-dialog pre", failed.Body)
	b.sees("#job-dialog td", "HTTP 503")
	b.click(`#job-dialog [aria-label^="Redrive"]`)
	if again := receiver.Next(); again.Body != failed.Body {
		b.t.Errorf("the redrive sent %s, want %s", again.Body, failed.Body)
	}
	b.sees("#jobs", "No dead letters")

	// The button keeps the focus while its row is refreshed.
	b.tabTo(`[aria-label="Pause yard"]`)
	b.press(input.Enter)
	b.sees("#hooks .badge", "paused")
	b.seesNo("[aria-busy]")
	b.press(input.Enter)
	b.sees("#hooks .badge", "active")
	b.click(`[aria-label="Test yard"]`)
	b.sees("#notices", "was delivered: HTTP 200")
}

func fullQueue(b *tab) {
	b.db.Do("SETHOOK", "yard", harness.NewReceiver(b.t).URL, "NEARBY", "fleet", "DETECT", "enter", "POINT", 52, 4, 100)
	b.db.Do("PAUSEHOOK", "yard")
	b.db.Do("SET", "fleet", "truck", "POINT", 52, 4)
	b.open("#queue")
	b.sees("#refusing", "The webhook queue is full")
	b.db.Do("PURGE", "yard")
	b.until("the banner to go", `() => document.getElementById("refusing").hidden`)
}

func endpointDown(b *tab) {
	receiver := harness.NewReceiver(b.t)
	receiver.Answer(harness.Status(503))
	b.db.Do("SETHOOK", "yard", receiver.URL, "HOLD", "24h", "NEARBY", "fleet", "DETECT", "enter", "POINT", 52, 4, 100)
	b.db.Do("SET", "fleet", "truck", "POINT", 52, 4)
	b.open("#queue")
	b.sees("#hooks .badge", "endpoint down")
	b.sees(`#endpoints [data-label="Health"]`, "downsince")
	b.sees(`#endpoints [data-label="Health"]`, "ago: HTTP 503")
	receiver.Answer(harness.Status(200))
	b.sees(`#endpoints [data-label="Health"]`, "healthyrecovered")
}

func hostileNames(b *tab) {
	const name = hostile + "averyveryveryveryveryveryveryveryveryveryverylongname"
	check := func() {
		b.t.Helper()
		b.wantNone("text became markup", `() => [...document.querySelectorAll(".injected")].map((e) => e.parentElement.outerHTML)`)
		b.wantNone("sideways scrolling", `() => [...document.querySelectorAll("html, body, main, dialog[open]")]
			.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.tagName)`)
	}
	receiver := harness.NewReceiver(b.t)
	receiver.Answer(func(w http.ResponseWriter, _ harness.Request) { http.Error(w, name, http.StatusTeapot) })
	b.db.Do("SETHOOK", name, receiver.URL, "NEARBY", name, "DETECT", "enter", "POINT", 52, 4, 300)
	b.db.Do("SET", name, name, "FIELD", name, name, "POINT", 52, 4)
	b.MustSetViewport(360, 740, 1, false)
	b.open("")
	b.sees("#fences-count", "1 fence in view")
	b.sees("#feed-state", "Live")
	b.seesDotAtCentre(true)
	b.point(40, 0)
	b.sees(".leaflet-tooltip", name)
	b.clickMap(0, 0)
	b.sees("#details dd", name)
	b.db.Do("SET", name, name+"2", "POINT", 52, 4)
	b.sees("#feed", name+"2")
	check()

	b.clickMap(40, 0)
	b.click("#details a")
	b.sees("#queue-title", name)
	b.sees("#hooks", name)
	b.click("#jobs button.link")
	b.sees("#job-dialog td", name)
	check()
}

func outage(b *tab) {
	b.tolerate("net::ERR_")
	b.open("#map/fleet")
	b.sees("#feed-state", "Live")
	b.server.Args = append(b.server.Args, "--admin-listen", b.server.AdminAddr)
	b.server.Kill()
	b.sees("#offline", "does not answer")
	b.sees("#feed-state", "Reconnecting")
	b.server.Start()
	b.sees("#feed-state", "Live")
	b.until("the banner to go", `() => document.querySelector("#offline").hidden`)
}

// follower answers for the status route, so as to need no cluster.
func follower(b *tab) {
	router := b.HijackRequests().MustAdd("*/status", func(h *rod.Hijack) {
		h.Response.SetBody(`{"version":"1","user":{"name":"default","role":"admin","signed_in":false},"resp":{"port":9851},
			"replication":{"role":"follower","leader":"node-a:9851","lag_ms":40}}`)
	})
	go router.Run()
	defer router.MustStop()
	b.open("")
	b.sees("#server", "Follower, 40 ms behind")
	b.sees("#server", "leader node-a:9851")
	b.sees("#map-empty", "Nothing on the map yet")
}

func showsTiles(b *tab, host string) {
	b.tolerate("a request for " + host)
	b.open("")
	b.sees("#attribution", hostile)
	b.until("a tile", `() => document.querySelector(".leaflet-tile-loaded")?.naturalWidth === 1`)
}
