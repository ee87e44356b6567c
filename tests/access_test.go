package tests

import (
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"latlng/tests/harness"
)

// startWithUsers starts a server on which each user's password is its name and "-s3cret".
func startWithUsers(t *testing.T, args ...string) *harness.Server {
	server := harness.New(t, args...)
	server.Env = []string{"LATLNG_REQUIREPASS=default-s3cret", "LATLNG_ADMIN_TOKEN=token-s3cret", `LATLNG_USERS=[
		{name = "reader", password = "reader-s3cret", role = "read"},
		{name = "writer", password = "writer-s3cret", role = "write"},
		{name = "acme", password = "acme-s3cret", role = "write", collections = ["acme:*"], account = "acme"}]`}
	server.Start()
	return server
}

func signedIn(server *harness.Server, name string) *harness.Client {
	c := server.Dial()
	c.Do("AUTH", name, name+"-s3cret")
	return c
}

func basicAuth(name string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+name+"-s3cret"))
}

func TestAStrangerCanRunNoCommandThatTellsOrChangesAnything(t *testing.T) {
	t.Parallel()
	server := startWithUsers(t)
	open := map[string]bool{"auth": true, "hello": true, "ping": true, "echo": true, "quit": true, "reset": true, "output": true, "healthz": true}
	commands := signedIn(server, "default").Do("COMMAND").([]any)
	for _, row := range commands {
		name := row.([]any)[0].(string)
		if reply, err := server.Dial().Try(name); err == nil && !open[name] {
			t.Errorf("%s: got %.100v", name, reply)
		}
		if reply, err := server.Dial().Try(name, "*"); err == nil && !open[name] {
			t.Errorf("%s *: got %.100v", name, reply)
		}
	}
	if len(commands) < 50 {
		t.Errorf("only %d commands were tried", len(commands))
	}
	server.Dial().WantError("authentication required", "SET", "notes", "a", "STRING", strings.Repeat("x", 17<<10))
	server.Dial().WantError("invalid password", "AUTH", "token-s3cret")
	server.HTTP(http.MethodGet, "/collections", "").Want(http.StatusUnauthorized)
}

func TestRulesHoldByEveryWayIn(t *testing.T) {
	t.Parallel()
	server := startWithUsers(t)
	root := signedIn(server, "default")
	root.Do("SET", "acme:vans", "a", "POINT", 1, 2)
	root.Do("SET", "hidden", "a", "POINT", 1, 2)
	for user, refused := range map[string][]string{
		"reader": {"SET acme:vans a POINT 3 4", "FSET acme:vans a f 1", "EXPIRE acme:vans a 0", "PDEL acme:vans *", "PUBLISH c m"},
		"acme": {
			"GET hidden a", "JGET hidden a", "TTL hidden a", "BOUNDS hidden", "STATS acme:vans hidden", "SCAN hidden", "DROP hidden",
			"RENAME hidden acme:mine", "RENAME acme:vans hidden", "RENAMENX acme:vans other", "TIMEOUT 9 GET hidden a",
			"WITHIN acme:vans GET hidden a", "TEST GET hidden a WITHIN POINT 1 2",
		},
	} {
		c := signedIn(server, user)
		for _, line := range refused {
			c.WantError("NOPERM", words(line)...)
			for _, eval := range []string{"EVAL", "EVALNA"} {
				c.WantError("NOPERM", append([]any{eval, "return redis.call(unpack(ARGV))", 0}, words(line)...)...)
			}
			c.Do("MULTI")
			queued, err := c.Try(words(line)...)
			ran, _ := c.Try("EXEC")
			wantText(t, fmt.Sprint(queued, err, ran), "NOPERM")
		}
	}

	acme := signedIn(server, "acme")
	for _, line := range []string{
		"NEARBY hidden FENCE POINT 1 2 9", "NEARBY acme:vans FENCE ROAM hidden * 9", "SETCHAN c NEARBY acme:vans ROAM hidden * 9",
		"SETCHAN c ACCOUNT other NEARBY acme:vans POINT 1 2 9", "MONITOR", "CONFIG GET *",
	} {
		acme.WantError("NOPERM", words(line)...)
	}
	signedIn(server, "writer").WantError("NOPERM", "FLUSHDB")
	acme.Want([]string{"acme:vans"}, "KEYS", "*")
	acme.Want([]string{"acme:vans"}, "EVAL", "return redis.call('KEYS', '*')", 0)
	expect(t, `["acme:vans"]`)(server.HTTP(http.MethodGet, "/collections", "", basicAuth("acme")).Get("collections.#.key"), nil)
	server.HTTP(http.MethodGet, "/collections/hidden/objects/a", "", basicAuth("acme")).Want(http.StatusForbidden)
	server.HTTP(http.MethodDelete, "/hooks/any", "", basicAuth("reader")).Want(http.StatusForbidden)
	root.Want([]string{"acme:vans", "hidden"}, "KEYS", "*")
}

func TestSubscribersHearOnlyOfWhatTheyMaySee(t *testing.T) {
	t.Parallel()
	server := startWithUsers(t)
	root, byName, byPattern := signedIn(server, "default"), signedIn(server, "acme"), signedIn(server, "acme")
	byName.Do("SUBSCRIBE", "keyed", "owned", "roaming", "mine") // before the names mean anything
	for range 3 {
		byName.Receive()
	}
	byPattern.Do("PSUBSCRIBE", "*")
	for _, line := range []string{
		"SETCHAN keyed ACCOUNT acme NEARBY hidden POINT 1 2 9",
		"SETCHAN owned ACCOUNT other NEARBY acme:vans POINT 1 2 9",
		"SETCHAN roaming ACCOUNT acme NEARBY acme:vans ROAM hidden * 9",
		"SETCHAN mine ACCOUNT acme NEARBY acme:cars POINT 1 2 9",
		"SET hidden a POINT 1 2", "SET acme:vans a POINT 1 2", "SET acme:cars a POINT 1 2",
	} {
		root.Do(words(line)...)
	}
	for _, c := range []*harness.Client{byName, byPattern} {
		if channel, body := c.Message(); channel != "mine" {
			t.Errorf("heard %s on %s", body, channel)
		}
	}
	signedIn(server, "acme").WantError("NOPERM", "SUBSCRIBE", "keyed")
}

func TestSecretsAreShownNowhere(t *testing.T) {
	t.Parallel()
	receiver := harness.NewReceiver(t)
	receiver.Answer(harness.Status(http.StatusServiceUnavailable))
	server := startWithUsers(t, "-v", "--webhook-retry-count", "0", "--enable-api-event-queue")
	root, monitor := signedIn(server, "default"), signedIn(server, "default")
	monitor.Do("MONITOR")
	key := "s3crets3crets3crets3crets3crets3cret" // which is also base64
	target := strings.Replace(receiver.URL, "//", "//user:url-s3cret@", 1)
	options := " SECRET whsec_" + key + " HEADER X-Key header-s3cret "
	const fence = "NEARBY fleet DETECT enter POINT 1 2 9"
	root.Do(words("SETSUB changes " + target + " EVENTS * BODY full" + options)...)
	root.Do(words("SETHOOK yard " + target + options + fence)...)
	root.Do("SET", "fleet", "a", "POINT", 1, 2)
	job := receiver.Next().Get("job_id").Str
	harness.Eventually(t, "a dead letter", func() bool {
		return server.Metric(`latlng_lane_jobs_dead_letter{lane="geofence"}`, basicAuth("default")) == 1
	})

	shown := map[string]string{}
	for _, line := range []string{
		"HOOKS *", "SUBS", "JOBS", "JOB " + job, "QUEUE", "QUEUE yard", "TESTHOOK yard", "CONFIG GET *", "SERVER", "SERVER EXT", "INFO",
		"CLIENT LIST", "CONFIG SET leaderauth leader-s3cret", "CONFIG GET leaderauth", "CONFIG SET requirepass default-s3cret",
		"AUTH wrong-s3cret", "HELLO 2 AUTH reader wrong-s3cret", "CONFIG SET users bad-s3cret", "CONFIG SET admin_token new-s3cret",
		"TIMEOUT 9 SETHOOK timed " + target + options + fence,
		"SETHOOK bad " + target + " SECRET short-s3cret " + fence,
		"SETHOOK bad " + target + " HEADER X-Key bad\x01s3cret " + fence,
		"SETHOOK bad " + target + ":port " + fence,
		"SETHOOK bad ftp://user:url-s3cret@127.0.0.1 " + fence,
		"ECHO end",
	} {
		shown[line] = fmt.Sprint(root.Try(words(line)...))
	}
	for !strings.Contains(shown["MONITOR"], `"end"`) {
		shown["MONITOR"] += fmt.Sprintln(monitor.Receive())
	}
	const queue = "/admin/webhook-queue"
	for _, path := range []string{"/hooks", "/hooks/yard", "/subscriptions", "/metrics", queue, queue + "/endpoints", queue + "/hooks", queue + "/jobs", queue + "/jobs/" + job} {
		shown[path] = server.HTTP(http.MethodGet, path, "", basicAuth("default")).Want(http.StatusOK).Body
	}
	shown["a bad token"] = server.HTTP(http.MethodGet, "/hooks", "", "Authorization: Bearer wrong-s3cret").Body
	shown["a bad document"] = server.HTTP(http.MethodPost, "/subscriptions",
		`{"name":"s","endpoint":"`+target+`","events":["*"],"secret":"short-s3cret"}`, basicAuth("default")).Want(http.StatusBadRequest).Body
	server.Stop()
	shown["the log"] = server.Log()
	shown["aof dump"] = output(t, program(t, harness.Binary(t, "latlng"), "aof", "dump", server.Dir), "")
	for _, request := range receiver.Requests() {
		shown["the events"] += request.Body
	}
	for place, text := range shown {
		if at := strings.Index(text, "s3cret"); at >= 0 {
			t.Errorf("%s shows a secret: %s", place, text[max(0, at-200):at+6])
		}
	}
}

func TestDataFilesAreForTheirOwnerOnly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files inherit the access lists of their directory")
	}
	t.Parallel()
	server := harness.Start(t)
	c := server.Dial()
	enterYard(c, harness.NewReceiver(t))
	c.Do("CONFIG", "SET", "keepalive", 1)
	c.Do("CONFIG", "REWRITE")
	c.Do("AOFSHRINK")
	server.WaitMetric("latlng_compactions_total", 1)
	server.Stop()
	var seen string
	err := filepath.Walk(server.Dir, func(path string, info fs.FileInfo, err error) error {
		if seen += path; err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, seen, ".aof", ".snapshot", ".sqlite", ".toml", ".lock")
}

func TestAWebPageCanUseNeitherPort(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	server.HTTP(http.MethodGet, "/collections", "", "Origin: https://elsewhere.invalid").Want(http.StatusForbidden)
	server.HTTP(http.MethodGet, "/collections", "", "Host: elsewhere.invalid").Want(http.StatusForbidden)
	for _, method := range []string{"POST", "GET", "PUT", "OPTIONS"} {
		page := server.Dial()
		if _, err := io.WriteString(page, method+" / HTTP/1.1\r\nHost: localhost\r\n\r\nSET fleet a POINT 1 2\r\n"); err != nil {
			t.Fatal(err)
		}
		wantText(t, wantHangUp(t, page), "HTTP/1.1 403 ", "--http-transport yes")
	}
	server.Dial().Want(0, "DBSIZE")
}

func TestWhoMayReachALoopbackReceiver(t *testing.T) {
	t.Parallel()
	const loopback = "127.0.0.0/8"
	for _, c := range []struct {
		user    string
		args    []string
		reached bool
	}{
		{"default", nil, true},
		{"default", []string{"--webhook-deny-networks", loopback}, false},
		{"writer", nil, false},
		{"writer", []string{"--webhook-allow-networks", loopback}, true},
		{"writer", []string{"--webhook-allow-networks", loopback, "--webhook-deny-networks", loopback}, false},
	} {
		t.Run(fmt.Sprint(c.user, c.args), func(t *testing.T) {
			t.Parallel()
			receiver, server := harness.NewReceiver(t), startWithUsers(t, append(c.args, "--webhook-retry-count", "0")...)
			user := signedIn(server, c.user)
			enterYard(user, receiver)
			server.WaitMetric("latlng_hook_attempts_total", 1, basicAuth("default"))
			_, _ = user.Try("TESTHOOK", "yard") // the receiver tells how it went
			if reached := len(receiver.Requests()) > 0; reached != c.reached {
				t.Errorf("the receiver was reached: %v; the jobs are %v", reached, user.Do("JOBS"))
			}
		})
	}
}
