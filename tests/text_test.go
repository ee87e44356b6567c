package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"latlng/tests/harness"
)

// hostile tries to end a RESP line, a JSON string, a header, an SQL literal and a line of the log.
const hostile = "a\"b\\'; DROP TABLE jobs; --\r\n+FORGED\r\nX-Forged: 1\nlevel=FORGED \x00\x1b[2J\u2028</script>%s/.."

// wantHostile requires valid JSON that holds the text, whole, at least n times as a string or a name.
func wantHostile(t *testing.T, place, document string, n int) {
	t.Helper()
	found, decoder := 0, json.NewDecoder(strings.NewReader(document))
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if token == hostile {
			found++
		}
	}
	if !json.Valid([]byte(document)) || found < n {
		t.Errorf("%q has the text %d times, want valid JSON with %d: %q", place, found, n, document)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	t.Parallel()
	receiver := harness.NewReceiver(t)
	receiver.Answer(func(w http.ResponseWriter, _ harness.Request) { http.Error(w, hostile, http.StatusGone) })
	server := harness.Start(t, "-v")
	c, monitor, live := server.Dial(), server.Dial(), server.Dial()
	monitor.Do("MONITOR")
	live.Do("NEARBY", hostile, "FENCE", "POINT", 1, 2, 9)
	fence := []any{"NEARBY", hostile, "DETECT", "enter", "POINT", 1, 2, 9}
	c.Do(append([]any{"SETHOOK", hostile, receiver.URL, "META", hostile, hostile, "ACCOUNT", hostile}, fence...)...)
	c.Do(append([]any{"SETCHAN", hostile + "2", "NEARBY", hostile, "WHEREEVAL", "error(ID)", 0}, fence[2:]...)...)
	c.Do("SET", hostile, hostile, "FIELD", hostile, hostile, "POINT", 1, 2)

	request := receiver.Next()
	wantHostile(t, "the webhook", request.Body, 7)
	expect(t, "")(request.Header.Get("X-Forged"), nil)
	wantHostile(t, "the live event", live.Receive().(string), 4)
	server.WaitMetric("latlng_hook_failure_total", 1)

	for _, bad := range [][]any{
		{hostile}, {"CLIENT", hostile}, {"SET", "k", "a", "POINT", hostile, 1}, {"SET", "k", "a", "OBJECT", hostile}, {"CONFIG", "SET", hostile, 1},
		{"EVAL", "error(ARGV[1])", 0, hostile}, {"EVAL", "return {err = ARGV[1]}", 0, hostile},
		append([]any{"SETHOOK", "h", receiver.URL + "/" + hostile}, fence...),
		append([]any{"SETHOOK", "h", receiver.URL, "HEADER", "X-A", hostile}, fence...),
		append([]any{"SETHOOK", "h", receiver.URL, "HEADER", hostile, "a"}, fence...),
	} {
		c.WantError("", bad...)
		c.Want("PONG", "PING")
	}
	c.Do("EVAL", "return {ok = ARGV[1]}", 0, hostile)
	c.Want([]string{hostile}, "KEYS", "*")
	c.Want("end", "ECHO", "end")
	for line := ""; !strings.HasSuffix(line, `"end"`); {
		line = fmt.Sprint(monitor.Receive())
		wantText(t, line, " [0 ")
	}

	c.Do("OUTPUT", "json")
	for _, command := range [][]any{
		{"KEYS", "*"}, {"GET", hostile, hostile, "WITHFIELDS"}, {"FGET", hostile, hostile, hostile}, {"SCAN", hostile}, {"SCAN", hostile, "IDS"},
		{"HOOKS", "*"}, {"OCCUPANTS", hostile}, {"JOBS", hostile, "KEY", hostile, "ID", hostile}, {"EVAL", "return ARGV", 0, hostile},
	} {
		wantHostile(t, fmt.Sprint(command[0]), c.Do(command...).(string), 1)
	}
	wantHostile(t, "an error", c.Do(hostile).(string), 0)
	name := url.PathEscape(hostile)
	for _, path := range []string{
		"/hooks/" + name, "/hooks/" + name + "/occupants", "/collections", "/collections/" + name + "/objects/" + name,
		"/admin/webhook-queue/hooks", "/admin/webhook-queue/jobs?id=" + url.QueryEscape(hostile),
	} {
		wantHostile(t, path, server.HTTP(http.MethodGet, path, "").Want(http.StatusOK).Body, 1)
	}

	server.Stop()
	wantText(t, server.Log(), "FORGED")
	for line := range strings.Lines(server.Log()) {
		if !strings.HasPrefix(line, "time=") || strings.ContainsAny(line, "\r\x00\x1b") {
			t.Errorf("the log has the line %q", line)
		}
	}
}

// Each byte that is not UTF-8 must become U+FFFD wherever JSON leaves the server, and stay as it is for RESP.
func TestLatin1TextLeavesAsUTF8(t *testing.T) {
	t.Parallel()
	const latin1, repaired = "Gr\xfc\xdfe", "Gr\ufffd\ufffde"
	const point = `{"type":"Feature","geometry":{"type":"Point","coordinates":[2,1]},"properties":{"` + latin1 + `":"` + latin1 + `"}}`
	const area = `{"type":"Feature","geometry":{"type":"Polygon","coordinates":[[[0,0],[9,0],[9,9],[0,9],[0,0]]]},"id":"` + latin1 + `","properties":{"n":"` + latin1 + `"}}`
	want := func(place string, text any) {
		t.Helper()
		if s := fmt.Sprint(text); !utf8.ValidString(s) || !strings.Contains(s, repaired) {
			t.Errorf("%s: %q", place, s)
		}
	}
	o, receiver := newOperator(t, false, publishingOn), harness.NewReceiver(t)
	zoned := []any{"META", latin1, latin1, "INTERSECTS", latin1, "DETECT", "inside", "ZONES", `{"type":"FeatureCollection","features":[` + area + `]}`}
	o.data.Do(append([]any{"SETHOOK", "zoned", receiver.URL}, zoned...)...)
	o.data.Do(append([]any{"SETCHAN", "talk"}, zoned...)...)
	o.data.Do("SETHOOK", "plain", receiver.URL, "INTERSECTS", latin1, "DETECT", "inside", "OBJECT", area)
	o.data.Do("SETHOOK", "roaming", receiver.URL, "NEARBY", latin1, "ROAM", "others", "*", 100, "SCAN", "*")
	o.data.Do("SET", "others", "a", "OBJECT", point)
	o.data.Do("SET", "others", "ab", "OBJECT", point)
	o.data.Do("SETSUB", "audit", receiver.URL, "EVENTS", "object.set", "BODY", "full")
	key := "/collections/" + url.PathEscape(latin1)

	o.throughRestarts(func() {
		subscriber, inJSON, live := o.server.Dial(), o.server.Dial(), o.server.Dial()
		subscriber.Do("SUBSCRIBE", "talk")
		inJSON.Do("OUTPUT", "json")
		inJSON.Do("SUBSCRIBE", "free")
		live.Do("INTERSECTS", latin1, "FENCE", "DETECT", "inside", "OBJECT", area)
		o.data.Do("SET", latin1, latin1, "FIELD", latin1, latin1, "FIELD", "json", `["`+latin1+`"]`, "OBJECT", point)
		o.data.Do("PUBLISH", "free", point)
		want("a channel", subscriber.Receive())
		want("a live fence", live.Receive())
		want("a published message", inJSON.Receive())
		awaitQueue(t, o.server, "[0,0,0]")

		o.data.Want(point, "GET", "others", "a")
		for _, command := range [][]any{
			{"GET", "others", "a"}, {"GET", latin1, latin1, "WITHFIELDS"}, {"SCAN", latin1}, {"NEARBY", "others", "POINT", 1, 2},
			{"JGET", "others", "a"}, {"HOOKS", "*"}, {"OCCUPANTS", "zoned"}, {"JOBS"}, {"KEYS", "*"},
		} {
			want(fmt.Sprint(command[0]), o.inJSON.Do(command...))
		}
		for _, path := range []string{
			"/collections/others/objects/a", key + "/objects", key + "/map/objects", key + "/map/fences", "/collections",
			"/hooks", "/hooks/plain", "/hooks/zoned/zones", "/hooks/zoned/zones/" + url.PathEscape(latin1), queueRoot + "/jobs",
		} {
			want(path, o.server.HTTP(http.MethodGet, path, "").Want(http.StatusOK).Body)
		}
	})
	for _, request := range receiver.Take(3 * 4) {
		want("a webhook", request.Body)
	}
}
