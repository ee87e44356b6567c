package tests

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/paulmach/orb/encoding/mvt"
	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

// onRESPPort returns the server with its HTTP requests aimed at the RESP port.
func onRESPPort(server *harness.Server) *harness.Server {
	aimed := *server
	aimed.AdminAddr = server.Addr
	return &aimed
}

// A socket is a WebSocket to the RESP port.
type socket struct {
	*websocket.Conn
	t   *testing.T
	ctx context.Context
}

func openSocket(t *testing.T, server *harness.Server, command string, options websocket.DialOptions) socket {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	t.Cleanup(cancel)
	options.HTTPClient = &http.Client{Transport: &http.Transport{TLSClientConfig: server.TLS}}
	conn, _, err := websocket.Dial(ctx, onRESPPort(server).URL("/"+command), &options) //nolint:bodyclose // Dial has closed it
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.CloseNow() }) // it may be closed
	conn.SetReadLimit(-1)
	return socket{conn, t, ctx}
}

// next reads a message, which must hold every part.
func (s socket) next(parts ...string) string {
	s.t.Helper()
	kind, text, err := s.Read(s.ctx)
	if err != nil || kind != websocket.MessageText || !gjson.ValidBytes(text) {
		s.t.Fatalf("got %v %.200q, %v", kind, text, err)
	}
	wantText(s.t, string(text), parts...)
	return string(text)
}

// wantEnd requires the end, with a close frame of a status or, for -1, without one.
func (s socket) wantEnd(status websocket.StatusCode) {
	s.t.Helper()
	if _, text, err := s.Read(s.ctx); err == nil || s.ctx.Err() != nil || websocket.CloseStatus(err) != status {
		s.t.Fatalf("got %.200q, %v; want the end with status %d", text, err, status)
	}
}

// native sends commands in Tile38's native protocol, and returns all that comes until the server hangs up.
func native(t *testing.T, server *harness.Server, commands ...string) string {
	t.Helper()
	var request strings.Builder
	for _, command := range append(commands, "QUIT") {
		fmt.Fprintf(&request, "$%d %s\r\n", len(command), command)
	}
	return exchangeRaw(t, server, request.String())
}

func exchangeRaw(t *testing.T, server *harness.Server, request string) string {
	t.Helper()
	c := server.Dial()
	if _, err := io.WriteString(c, request); err != nil {
		t.Fatal(err)
	}
	return wantHangUp(t, c)
}

func TestTransportsAreOnOnlyWithAPasswordOrTheSetting(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--admin-token", "token")
	c, web := server.Dial(), onRESPPort(server)
	for _, step := range []struct {
		setting, value string
		on             bool
	}{
		{"http_transport", "auto", false}, {"http_transport", "yes", true}, {"http_transport", "auto", false},
		{"requirepass", "pw", true}, {"http_transport", "no", false},
	} {
		if c.Do("CONFIG", "SET", step.setting, step.value); step.setting == "requirepass" {
			c.Do("AUTH", step.value)
		}
		status, text := http.StatusForbidden, "--http-transport yes"
		if step.on {
			status, text = http.StatusOK, `"ping":"pong"`
		}
		wantText(t, web.HTTP(http.MethodGet, "/PING", "").Want(status).Body, text)
		wantText(t, native(t, server, "PING"), text)
		wantText(t, fmt.Sprint(c.Do("SERVER")), fmt.Sprint("http_transport ", step.on))
	}
	expect(t, "6")(server.Metric("latlng_protocol_errors_total", "Authorization: Bearer token"), nil)
}

func TestCommandsAndTilesOverHTTP(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--http-transport", "yes", "--max-request-size", "2mb", "--http-header-timeout-ms", "2000")
	web, stalled := onRESPPort(server), server.Dial()
	_, _ = io.WriteString(stalled, "GET /PING HTTP/1.1\r\nHo") // a failure shows in the answer
	get := func(status int, path string) harness.Response {
		t.Helper()
		return web.HTTP(http.MethodGet, path, "").Want(status)
	}

	set := get(200, "/SET+fleet+truck1+POINT+33+-112")
	expect(t, "true")(strings.HasPrefix(set.Body, `{"ok":true,"elapsed":"`) && strings.HasSuffix(set.Body, "}\r\n"), nil)
	expect(t, "application/json; charset=utf-8")(set.Header.Get("Content-Type"), nil)
	expect(t, "[-112,33]")(get(200, "/GET+fleet+truck1").Get("object.coordinates"), nil)
	expect(t, "id not found")(get(200, "/GET+fleet+none").Get("err"), nil)
	expect(t, "true")(get(200, "/healthz").Get("ok"), nil)
	wantText(t, get(200, "/OUTPUT+resp").Body, "only JSON")
	long := strings.Repeat("a b ", 400_000)
	web.HTTP(http.MethodPost, "/", `SET notes n STRING "`+long+`"`).Want(200)
	expect(t, "true")(get(200, "/GET+notes+n").Get("object").Str == long, nil)
	web.HTTP(http.MethodPost, "/", "ECHO "+long+long).Want(413)
	get(431, "/ECHO+"+strings.Repeat("a", 70_000))
	for _, stream := range []string{"/NEARBY+fleet+FENCE+POINT+33+-112+100", "/SUBSCRIBE+news", "/MONITOR"} {
		wantText(t, get(400, stream).Body, "needs a WebSocket")
	}
	server.Dial().Want(0, "PUBLISH", "news", "to nobody")

	tile := get(200, "/fleet/1/0/0.mvt")
	layers, err := mvt.Unmarshal([]byte(tile.Body))
	if err != nil || len(layers[0].Features) != 1 || layers[0].Features[0].Properties["id"] != "truck1" {
		t.Errorf("the tile is %q: %v", tile.Body, err)
	}
	expect(t, "application/vnd.mapbox-vector-tile")(tile.Header.Get("Content-Type"), nil)
	server.Dial().Want([]any{0, get(200, "/fleet/1/1/0.pbf").Body}, "INTERSECTS", "fleet", "MVT", 1, 0, 1)
	get(400, "/fleet/1/2/0.mvt")
	get(400, "/fleet/1/0/0.mvt?limit=many")

	get(200, "/CONFIG+SET+http_500_errors+yes")
	get(500, "/GET+fleet+none")
	wantText(t, exchangeRaw(t, server, "GET /GET fleet truck1 HTTP/1.1\r\n\r\n"), "HTTP/1.1 400 ")
	wantText(t, wantHangUp(t, stalled), "HTTP/1.1 408 ")
}

func TestTransportsMeetTheAccessChecks(t *testing.T) {
	t.Parallel()
	certificate := harness.NewCertificate(t)
	tls := fmt.Sprintf("tls_cert_file = %q\ntls_key_file = %q\nrequirepass = 'a secret'\nadmin_token = 'token'\n", certificate.CertFile, certificate.KeyFile)
	server := startReloadable(t, tls+userTable("vans", "read")+"collections = ['van*']\n")
	server.TLS = certificate.Config
	web, vans := onRESPPort(server.Server), basicHeader("vans", "pw")
	for _, c := range []struct {
		path, credential string
		status           int
		text             string
	}{
		{"/SET+fleet+a+POINT+1+2", "Authorization: a secret", 200, `"ok":true`},
		{"/GET+fleet+a", "Authorization: Bearer a secret", 200, `"ok":true`},
		{"/GET+fleet+a", "Authorization: ", 200, `"err":"authentication required"`},
		{"/GET+fleet+a", "Authorization: Bearer token", 200, `"err":"invalid password"`},
		{"/healthz", "Authorization: stale", 200, `"ok":true`},
		{"/ECHO+" + strings.Repeat("a", 20_000), "Authorization: a secret", 200, `"ok":true`},
		{"/ECHO+" + strings.Repeat("a", 20_000), "Authorization: ", 401, "authentication required"},
		{"/SCAN+vans", vans, 200, `"ok":true`},
		{"/SET+vans+a+POINT+1+2", vans, 200, "NOPERM"},
		{"/fleet/0/0/0.mvt", vans, 403, "NOPERM"},
		{"/fleet/0/0/0.mvt", "Authorization: ", 401, "authentication required"},
	} {
		wantText(t, web.HTTP(http.MethodGet, c.path, "", c.credential).Want(c.status).Body, c.text)
	}
	wantText(t, native(t, server.Server, "GET fleet a", "AUTH vans pw", "GET fleet a", "SCAN vans"), "authentication required", "NOPERM", `"count":0`)

	stranger := openSocket(t, server.Server, "SUBSCRIBE+news", websocket.DialOptions{})
	stranger.next("authentication required")
	stranger.wantEnd(websocket.StatusNormalClosure)
	admin := openSocket(t, server.Server, "SUBSCRIBE+news", websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"a secret"}}})
	admin.next(`"command":"subscribe"`)
	offer := "authorization." + base64.RawURLEncoding.EncodeToString([]byte(strings.TrimPrefix(vans, "Authorization: ")))
	page := openSocket(t, server.Server, "NEARBY+vans+FENCE+POINT+1+2+3", websocket.DialOptions{Subprotocols: []string{offer}})
	page.next(`"live":true`)
	expect(t, offer)(page.Subprotocol(), nil)

	wantText(t, server.reloadWith(tls), "user=vans")
	page.wantEnd(-1)
	web.HTTP(http.MethodGet, "/PUBLISH+news+hello", "", "Authorization: a secret")
	admin.next(`"hello"`)
}

func TestWebSocketsStreamUntilEitherSideEnds(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--http-transport", "yes")
	c := server.Dial()
	open := func(command string) socket { return openSocket(t, server, command, websocket.DialOptions{}) }

	once := open("SET+fleet+a+POINT+0+0")
	once.next(`"ok":true`)
	once.wantEnd(websocket.StatusNormalClosure)

	fence, pattern, monitor := open("NEARBY+fleet+FENCE+DETECT+enter+POINT+1+2+100"), open("PSUBSCRIBE+n*"), open("MONITOR")
	expect(t, `{"ok":true,"live":true}`)(fence.next(), nil)
	pattern.next(`"command":"psubscribe","channel":"n*","num":1`)
	monitor.next(`"ok":true`)
	expect(t, "<nil>")(fence.Write(fence.ctx, websocket.MessageText, []byte("FLUSHDB")), nil)
	const moves = 500
	for i := range moves {
		c.Send("SET", "fleet", i, "POINT", 1, 2)
	}
	for i := range moves {
		c.Receive()
		fence.next(`"detect":"enter"`, fmt.Sprintf(`"id":"%d"`, i))
	}
	c.Want(1, "PUBLISH", "news", "not \xff JSON")
	expect(t, "not \ufffd JSON")(gjson.Parse(pattern.next()), nil)
	for !strings.Contains(monitor.next(), "PUBLISH") {
		continue
	}
	c.Want(moves+1, "SCAN", "fleet", "COUNT")

	pattern.CloseRead(pattern.ctx)
	expect(t, "<nil>")(pattern.Ping(pattern.ctx), nil)
	leaving := open("SUBSCRIBE+last")
	leaving.next()
	expect(t, "<nil>")(leaving.Close(websocket.StatusNormalClosure, ""), nil)
	harness.Eventually(t, "the subscription to end", func() bool { return c.Do("PUBLISH", "last", "x") == 0 })

	server.Stop()
	fence.wantEnd(websocket.StatusGoingAway)
}

func TestASlowWebSocketIsClosedAsASlowSubscriberIs(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--http-transport", "yes", "--max-subscriber-buffer", "1mb")
	slow, quick := openSocket(t, server, "SUBSCRIBE+news", websocket.DialOptions{}), openSocket(t, server, "SUBSCRIBE+news", websocket.DialOptions{})
	slow.next()
	quick.next()
	c, message := server.Dial(), strings.Repeat("x", 100<<10)
	for sent := 0; c.Do("PUBLISH", "news", message) == 2; sent++ {
		if quick.next(); sent > 2000 {
			t.Fatal("the client that reads nothing is still there")
		}
	}
	quick.next()
	server.WaitLog("it is a subscriber that has fallen too far behind")
	expect(t, "1")(server.Metric("latlng_slow_subscribers_total"), nil)
}

func TestAnArrivingBodyCountsAgainstTheBudget(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--http-transport", "yes", "--max-client-buffers", "1mb")
	for range 8 {
		_, _ = fmt.Fprintf(server.Dial(), "POST / HTTP/1.1\r\nContent-Length: 9000000\r\n\r\n%s", strings.Repeat("x", 300<<10)) // it may be closed meanwhile
	}
	server.WaitLog("max_client_buffers")
}

func TestOtherSitesAndTheTransports(t *testing.T) {
	t.Parallel()
	const listed, browser = "Origin: https://maps.example", "User-Agent: Mozilla/5.0"
	server := startReloadable(t, "http_transport = true\nhttp_allow_origins = ['https://maps.example/', 'http://localhost:3000']")
	web := onRESPPort(server.Server)
	for _, headers := range [][]string{
		{"Origin: https://elsewhere.invalid"},
		{"Origin: https://elsewhere.invalid", "Upgrade: websocket"},
		{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: image"},
		{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"},
		{browser},
		{"Host: rebound.invalid", "Sec-Fetch-Site: same-origin"},
	} {
		web.HTTP(http.MethodGet, "/SET+fleet+a+POINT+1+2", "", headers...).Want(http.StatusForbidden)
	}
	web.HTTP(http.MethodGet, "/PING", "", "Host: geo:9851").Want(http.StatusOK)
	server.HTTP(http.MethodGet, "/collections", "", "Host: geo:9852").Want(http.StatusForbidden)
	// Commands behind a request, or in one whose method passes for the native protocol, are never run.
	const write = "SET fleet a POINT 1 2"
	wantText(t, exchangeRaw(t, server.Server, "GET /PING HTTP/1.1\r\n\r\n"+write+"\r\n"), "pong")
	expect(t, "")(native(t, server.Server, "/ HTTP/1.1\r\nHost: localhost\r\n", write), nil)
	expect(t, "+PONG\r\n")(exchangeRaw(t, server.Server, "PING\r\nGET /SET+fleet+a+POINT+1+2 HTTP/1.1\r\n\r\n"), nil)
	server.Dial().Want(0, "DBSIZE")

	for _, r := range []harness.Response{
		web.HTTP(http.MethodOptions, "/", "", listed).Want(http.StatusNoContent),
		web.HTTP(http.MethodGet, "/SET+fleet+a+POINT+1+2", "", listed, browser).Want(http.StatusOK),
		server.HTTP(http.MethodGet, "/collections", "", listed, browser).Want(http.StatusOK),
	} {
		expect(t, "https://maps.example")(r.Header.Get("Access-Control-Allow-Origin"), nil)
	}
	openSocket(t, server.Server, "GET+fleet+a", websocket.DialOptions{HTTPHeader: http.Header{"Origin": {"http://localhost:3000"}}}).next("Point")
	server.reloadWith("http_transport = true")
	web.HTTP(http.MethodGet, "/PING", "", listed).Want(http.StatusForbidden)
}
