package tests

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"latlng/tests/harness"
)

const unitSquare = `{"type":"Polygon","coordinates":[[[0,0],[1,0],[1,1],[0,1],[0,0]]]}`

func TestAlteringAHookKeepsAllElse(t *testing.T) {
	t.Parallel()
	const script = "return true"
	fences := map[string]string{
		"area":   "WITHIN area DETECT enter,exit OBJECT " + unitSquare,
		"circle": "NEARBY circle DETECT enter,exit POINT 0.5 0.5 1000",
		"margin": "INTERSECTS margin DETECT enter,exit,dwell MARGIN 30 DWELL 3600 BOUNDS 0 0 1 1",
		"zones":  `INTERSECTS zones DETECT enter,exit ZONES {"type":"FeatureCollection","features":[]}`,
		"script": "WITHIN script DETECT enter,exit WHEREEVALSHA %s 0 BOUNDS 0 0 1 1",
		"roam":   "NEARBY roam NODWELL ROAM depots * 1000",
	}
	onEachPort(t, func(o *operator, receiver *harness.Receiver) {
		fences := maps.Clone(fences)
		fences["script"] = fmt.Sprintf(fences["script"], o.data.Do("SCRIPT", "LOAD", script))
		o.data.Do("SET", "depots", "depot", "POINT", 0.5, 0.5)
		for name, fence := range fences {
			o.data.Do(words(fmt.Sprintf("SETHOOK %s %s/old META a b EX 86400 ACCOUNT acme SECRET %s HEADER X-Key k %s", name, receiver.URL, secretOf("a"), fence))...)
			o.data.Do("PAUSEHOOK", name, "moving")
		}
		o.data.Do("SETZONE", "zones", "dock", unitSquare)
		state := func(name string) string {
			hook := o.server.HTTP("GET", "/hooks/"+name, "").Want(200).Body
			hook, _ = sjson.Delete(hook, "endpoint")
			return fmt.Sprint(hook, o.data.Do("OCCUPANTS", name), o.do(countsTwin(name)).Get("[pending,paused_at,pause_reason]"))
		}
		before := map[string]string{}
		for name := range fences {
			o.data.Do("SET", name, "van", "POINT", 0.5, 0.5)
			before[name] = state(name)
			o.do(alterTwin(name, urlOption(receiver.URL+"/new")))
		}
		wantText(o.t, before["zones"], "dock", "van", "expires_at", "moving")
		o.throughRestarts(func() {
			for name := range fences {
				expect(o.t, before[name])(state(name), nil)
			}
		})

		// The visit that began before the change ends after it, under the same group.
		for name := range fences {
			o.data.Do("SET", name, "van", "POINT", 5, 5)
			o.data.Do("RESUMEHOOK", name)
			requests := slices.SortedFunc(slices.Values(receiver.Take(2)), func(a, b harness.Request) int { return cmp.Compare(a.Get("seq").Int(), b.Get("seq").Int()) })
			for _, r := range requests {
				expect(o.t, "/new k "+name)(r.Path+" "+r.Header.Get("X-Key")+" "+r.Get("hook").Str, nil)
				o.wantSignedBy(r, secretOf("a"))
			}
			if name == "roam" {
				expect(o.t, "depot")(requests[1].Get("faraway.id"), nil)
			} else {
				expect(o.t, `["exit",`+requests[0].Get("group").Raw+"]")(requests[1].Get("[detect,group]").Raw, nil)
			}
		}
	})
}

func TestTimersRunOnAfterAHookIsAltered(t *testing.T) {
	t.Parallel()
	for _, restart := range []bool{false, true} {
		o, receiver := newOperator(t, false), harness.NewReceiver(t)
		o.data.Send("MULTI") // so that no timer can run before the change
		for _, command := range []string{
			"SETHOOK yard " + receiver.URL + "/old WITHIN fleet DETECT dwell DWELL 0.3 BOUNDS 0 0 9 9",
			"SETHOOK brief " + receiver.URL + "/old EX 0.3 WITHIN other BOUNDS 0 0 9 9",
			"SET fleet van POINT 1 2", "ALTERHOOK yard URL " + receiver.URL + "/new", "ALTERHOOK brief HOLD 1h",
		} {
			o.data.Send(words(command)...)
		}
		for range 6 {
			o.data.Receive()
		}
		o.data.Want([]any{1, 1, "OK", 1, 1}, "EXEC")
		if restart {
			o.crash()
		}
		dwell := receiver.Next()
		expect(t, "/new dwell")(dwell.Path+" "+dwell.Get("detect").Str, nil)
		o.server.WaitMetric("latlng_hooks", 1)
	}
}

func TestAlteringAHookLogsNoZone(t *testing.T) {
	t.Parallel()
	o := newOperator(t, false)
	o.data.Do(words(`SETHOOK sites http://a.invalid WITHIN fleet ZONES {"type":"FeatureCollection","features":[]}`)...)
	sendMany(o.data, 2000, func(i int) []any { return []any{"SETZONE", "sites", i, unitSquare} })
	before := o.server.Metric("latlng_aof_size_bytes")
	o.do(alterTwin("sites", holdADay, batchOption(10)))
	if grown := o.server.Metric("latlng_aof_size_bytes") - before; grown <= 0 || grown > 500 {
		t.Errorf("the log grew by %v bytes", grown)
	}
	expect(t, "2000")(gjson.Get(o.server.HTTP("GET", "/hooks/sites/zones", "").Body, "features.#"), nil)
}
