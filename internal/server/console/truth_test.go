package console_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/go-rod/rod/lib/input"

	"latlng/tests/harness"
)

// The scenarios here hold the console to what the server would say now.

const yard = "NEARBY fleet DETECT enter POINT 52 4 100"

// do sends a command whose words have no spaces.
func (b *tab) do(words ...string) {
	b.t.Helper()
	var args []any
	for word := range strings.FieldsSeq(strings.Join(words, " ")) {
		args = append(args, word)
	}
	b.db.Do(args...)
}

// setHidden tells the page that its tab is hidden, or shown. A headless tab is never really hidden.
func (b *tab) setHidden(hidden bool) {
	b.MustEval(`(value) => {
		Object.defineProperty(document, "hidden", { value, configurable: true });
		document.dispatchEvent(new Event("visibilitychange"));
	}`, hidden)
}

func keptEvents(b *tab) {
	b.do("SETCHAN yard", yard)
	b.open("")
	b.sees("#feed-state", "Live")
	b.sees("#feed", "No events since")
	b.do("SET fleet before POINT 52 4")
	b.sees("#feed li", "enterbefore")

	b.click("#nav-queue")
	b.sees("#hooks", "No hooks yet")
	b.do("SET fleet meanwhile POINT 52 4")
	b.click("#nav-map")
	b.sees("#feed li", "entermeanwhile")

	b.setHidden(true)
	b.setHidden(false)
	b.sees("#feed li:first-child", "are missing: the tab was hidden")
	b.sees("#feed li:last-child", "enterbefore")
}

func replacedFence(b *tab) {
	b.tolerateStatus(http.StatusNotFound)
	b.tolerateStatus(http.StatusConflict)
	b.do("SETHOOK yard http://127.0.0.1:1/first NEARBY fleet DETECT enter WHEREIN sim 1 89014103211118510720 POINT 52 4 100")
	b.open("")
	b.sees("#fences-count", "1 fence in view")
	b.find("yard")
	b.sees("#details", "Endpointhttp://127.0.0.1:1/firstDetectsenterWheresim is one of 89014103211118510720")
	b.do("ALTERHOOK yard URL http://127.0.0.1:1/second")
	b.sees("#details", "/second")

	// Another hook takes the name while the user is being asked whether to delete the first.
	// A real dialog would be dismissed as soon as another test opened a tab.
	b.MustEval(`() => { window.confirm = () => {
		const send = (method, path, body) => {
			const request = new XMLHttpRequest();
			request.open(method, path, false);
			request.setRequestHeader("Content-Type", "application/json");
			request.send(JSON.stringify(body));
		};
		send("DELETE", "hooks/yard");
		send("POST", "hooks", { name: "yard", collection: "fleet", endpoint: "http://127.0.0.1:1/other", geofence: { area: { type: "Point", coordinates: [4, 52] }, radius_m: 100 } });
		return true;
	} }`)
	b.click(`[aria-label="Delete hook yard"]`)
	b.sees("#notices", "Nothing was deleted")
	b.sees("#details", "replaced by another of the same name")
	b.seesNo("#details [data-action^=Delete]")
	b.server.HTTP("GET", "/hooks/yard", "").Want(http.StatusOK)
}

func nestedFences(b *tab) {
	b.tolerateStatus(http.StatusNotFound)
	b.do("SETCHAN gate NEARBY fleet POINT 52 4 2000")
	b.do("SETCHAN town WITHIN fleet BOUNDS 51.9 3.8 52.1 4.2")
	b.do("SETCHAN aside WITHIN fleet BOUNDS 52.05 4.1 52.06 4.11")
	b.open("")
	b.sees("#position", "4.00000")
	b.sees("#fences-count", "3 fences in view")
	b.until("a click to offer both, and select the inner one", `() => {
		const { x, y, width, height } = document.querySelector("#map").getBoundingClientRect();
		document.querySelector("#map").dispatchEvent(new MouseEvent("click", { clientX: x + width / 2, clientY: y + height / 2 }));
		return [...document.querySelectorAll(".choices button")].map((e) => e.textContent + " " + e.ariaPressed).join() === "gate true,town false";
	}`)
	b.click(".choices button:last-child")
	b.sees("#details h2", "town")
	const outlined = `(want) => {
		const canvas = document.querySelector(".leaflet-overlay-pane canvas");
		const { data } = canvas.getContext("2d").getImageData(0, canvas.height / 2, canvas.width, 1);
		const ink = parseInt(getComputedStyle(document.body).getPropertyValue("--text").slice(1), 16);
		return data.some((r, i) => i % 4 === 0 && (r << 16 | data[i + 1] << 8 | data[i + 2]) === ink) === want;
	}`
	b.until("the choice to be outlined", outlined, true)
	b.click("#details .heading button")
	b.until("the outline to go", outlined, false)

	b.press(input.Enter)
	b.sees("#details h2", "gate")
	b.MustEval(`() => { window.confirm = () => true }`)
	b.click(`[aria-label="Delete channel gate"]`)
	b.sees("#fences-count", "2 fences in view")

	b.do("SET fleet truck POINT 10 10")
	b.find("truck ")
	b.sees("#fences-count", "0 fences in view")
	b.click("#fit")
	b.sees("#fences-count", "2 fences in view")
	b.sees("#objects-count", "1 object in view")
}

// doubleClick clicks once, waits until that has had its effect, and only then completes the double click.
func (b *tab) doubleClick(selector string, effect func()) {
	b.click(selector)
	effect()
	b.seesNo("[aria-busy]")
	b.clickNth(selector, 2)
	b.seesNo("[aria-busy]")
}

func onePressOneAction(b *tab) {
	receiver := harness.NewReceiver(b.t)
	receiver.Answer(harness.Status(400))
	b.do("SETHOOK yard", receiver.URL, yard)
	b.do("SET fleet a POINT 52 4")
	b.do("SET fleet b POINT 52 4")
	b.open("#queue")
	b.sees(".chart", "Dead letters2")
	b.sees("#hooks .badge", "failing")
	b.sees("#jobs tr:nth-child(2)", "")

	b.doubleClick(`#hooks [data-action^=pause]`, func() { b.sees("#hooks .badge", "paused") })
	b.doubleClick(`#jobs [aria-label^="Redrive"]`, func() { b.sees("#notices", "is paused, so nothing is sent") })
	if got := b.server.HTTP("GET", "/admin/webhook-queue/hooks/yard", "").Get("[paused,pending,dead_letter]").Raw; got != "[true,1,1]" {
		b.t.Errorf("paused, pending and dead are %s, want one pause and one redrive", got)
	}

	release := make(chan struct{})
	receiver.Answer(func(w http.ResponseWriter, r harness.Request) {
		select {
		case <-release:
		case <-r.Gone:
		}
		http.Error(w, "unknown tenant", http.StatusForbidden)
	})
	b.click(`[aria-label="Test yard"]`)
	b.sees(`[aria-label="Test yard"][aria-busy]`, "")
	b.press(input.Enter)
	close(release)
	b.sees("#notices", "The receiver replied: unknown tenant")
	if n := len(receiver.Requests()); n != 3 {
		b.t.Errorf("the receiver got %d requests, want two events and one test", n)
	}
}

func namesakesInQueue(b *tab) {
	b.tolerateStatus(http.StatusNotFound)
	receiver := harness.NewReceiver(b.t)
	receiver.Answer(harness.Status(400))
	b.open("#queue")
	for i, id := range []string{"old", "new"} {
		b.do("DELHOOK yard")
		b.do("SETHOOK yard", receiver.URL, yard)
		b.do("SET fleet", id, "POINT 52 4")
		b.sees(".chart", fmt.Sprint("Dead letters", i+1))
	}
	receiver.Answer(harness.Status(200))
	b.click(`[aria-label="Redrive deleted yard"]`)
	b.sees("#notices", "Sending 1 dead letter again")
	b.sees("#jobs tbody tr:only-child", "new")

	b.click("#jobs button.link")
	b.sees("#job-dialog", "Objectnew")
	b.do("REDRIVE yard")
	b.sees("#job-dialog .badge", "delivered")
	b.do("SET fleet newest POINT 52 4")
	b.do("PURGE yard STATUS success ID new")
	b.sees("#job-dialog", "no longer in the queue")
	b.press(input.Escape)
	b.MustElement("#job-status").MustSelect("Delivered")
	b.sees("#jobs tbody tr:first-child", "newest")
	b.sees("#jobs tbody tr:last-child", "old")
}

// manyHooks has more failing hooks than the table has rows, and a paused one with no jobs.
func manyHooks(b *tab) {
	receiver := harness.NewReceiver(b.t)
	receiver.Answer(harness.Status(400))
	for i := range 59 {
		b.do(fmt.Sprintf("SETHOOK hook%02d", i), receiver.URL, yard)
	}
	b.do("SET fleet a POINT 52 4")
	b.do("SETHOOK hook59", receiver.URL, yard)
	b.db.Do("PAUSEHOOK", "hook59", "moving house")
	b.open("#queue")
	b.sees(".chart", "Dead letters59")
	b.sees("#hooks", "ago: moving house")
	b.seesNo(`[aria-label="Test hook58"]`)
	b.click("#hooks .more button")
	b.sees("#hooks", "hook58")
	b.fill("#hook-filter", "hook07 ")
	b.sees("#hooks tbody tr:only-child", "hook07")
}

func afterRestart(b *tab) {
	receiver := harness.NewReceiver(b.t)
	receiver.Answer(harness.Status(400))
	b.do("SETHOOK yard", receiver.URL, yard)
	b.do("SET fleet a POINT 52 4")
	b.open("#queue")
	b.sees(".chart", "Dead letters1")
	b.tolerate("net::ERR_")
	b.server.Args = append(b.server.Args, "--admin-listen", b.server.AdminAddr)
	b.server.Stop()
	b.server.Start()
	b.sees("#endpoints .badge", "failed earlier")
	b.sees("#hooks .badge", "failing")
}

// changedRole starts its server again with a file, since only a file's users can be reloaded.
func changedRole(b *tab) {
	b.tolerateStatus(http.StatusUnauthorized)
	b.tolerateStatus(http.StatusForbidden)
	b.do("SETHOOK yard http://127.0.0.1:1/", yard)
	const users = `users = [{name="ann",password="secret",role=%q}]`
	file := harness.WriteFile(b.t, "latlng.toml", fmt.Sprintf(users, "write"))
	b.server.Stop()
	b.server.Args = append(b.server.Args, "--config", file)
	b.server.Start()
	b.tolerate("a request for " + b.server.URL("/"))
	b.open("#queue")
	b.fill("#sign-in-user", "ann")
	b.fill("#sign-in-secret", "secret")
	b.press(input.Enter)
	b.sees(`[aria-label="Pause yard"]`, "")

	if err := os.WriteFile(file, fmt.Appendf(nil, users, "read"), 0o600); err != nil {
		b.t.Fatal(err)
	}
	b.server.Reload()
	b.seesNo(`[aria-label="Pause yard"]`)
	b.click("#nav-map")
	b.sees("#fit", "")
	b.seesNo("#draw")
}

func otherShapes(b *tab) {
	openAtTruck(b)
	b.click("#draw")
	for _, corner := range [][2]float64{{-80, -60}, {80, 60}, {80, -60}, {-80, 60}} {
		b.clickMap(corner[0], corner[1])
	}
	b.sees("#draw-warning", "crosses itself")
	b.click("#draw-finish")
	b.sees("#zone-warning", "crosses itself")
	b.click("#zone-back")

	receiver := harness.NewReceiver(b.t)
	for _, shape := range []string{"rectangle", "circle"} {
		b.click("#draw")
		b.click("#draw-" + shape)
		b.clickMap(-20, -20)
		b.clickMap(60, 60)
		b.fill("#zone-name", " "+shape+" ")
		b.fill("#zone-collection", "fleet ")
		b.fill("#zone-endpoint", receiver.URL+" ")
		b.press(input.Enter)
		b.sees("#notices", "Created the hook “"+shape+"”")
	}
	if got := b.server.HTTP("GET", "/hooks", "").Get("hooks.#.[name,collection,geofence.area.type]").Raw; got != `[["circle","fleet","Point"],["rectangle","fleet","Polygon"]]` {
		b.t.Errorf("the hooks are %s", got)
	}
	b.do("SET fleet truck POINT 52 4")
	receiver.Take(2)
}
