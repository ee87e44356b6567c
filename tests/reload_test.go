package tests

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"latlng/tests/harness"
)

// A reloadable is a server with a configuration file.
type reloadable struct {
	*harness.Server
	t    *testing.T
	path string
}

func startReloadable(t *testing.T, file string) reloadable {
	path := harness.WriteFile(t, "latlng.toml", file)
	return reloadable{harness.Start(t, "--config", path), t, path}
}

// reloadWith replaces the file, and returns what the reload logs.
func (r reloadable) reloadWith(file string) string {
	r.t.Helper()
	expect(r.t, "<nil>")(nil, os.WriteFile(r.path, []byte(file), 0o600))
	return r.Reload()
}

func basicHeader(name, password string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+password))
}

// openEvents returns the body of an event stream that has begun.
func openEvents(t *testing.T, server *harness.Server, path, name, password string) io.Reader {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL(path), nil) // the URL is valid
	request.SetBasicAuth(name, password)
	client := http.Client{Timeout: harness.Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %v, %v", path, response, err)
	}
	t.Cleanup(func() { response.Body.Close() })
	wantRead(t, response.Body, ": listening\n\n")
	return response.Body
}

func wantRead(t *testing.T, from io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	_, err := io.ReadFull(from, got)
	expect(t, want)(string(got), err)
}

func TestAPasswordIsRotatedByReloads(t *testing.T) {
	t.Parallel()
	const file = "requirepass = 'root-%[1]s'\n%[2]s\n[[users]]\nname = 'ana'\nrole = 'read'\npassword = 'ana-%[1]s'\n%[3]s"
	server := startReloadable(t, fmt.Sprintf(file, "old", "", ""))
	stream := openEvents(t, server.Server, "/channels/news/events", "ana", "ana-old")
	root := server.Dial()
	root.Do("AUTH", "root-old")
	accepts := func(generation string, want bool) {
		t.Helper()
		for name, password := range map[string]string{"default": "root-" + generation, "ana": "ana-" + generation} {
			_, err := server.Dial().Try("AUTH", name, password)
			if status := server.HTTP("GET", "/status", "", basicHeader(name, password)).Status; (err == nil) != want || (status == http.StatusOK) != want {
				t.Errorf("%s: got %v and %d", password, err, status)
			}
		}
	}
	wantText(t, server.reloadWith(fmt.Sprintf(file, "new", "previous_requirepass = 'root-old'", "previous_password = 'ana-old'")), "requirepass previous_requirepass users")
	accepts("old", true)
	accepts("new", true)
	server.reloadWith(fmt.Sprintf(file, "new", "", ""))
	accepts("old", false)
	accepts("new", true)
	root.Want(1, "PUBLISH", "news", "still here")
	wantRead(t, stream, "data: still here\n\n")
	if log := server.Log(); strings.Contains(log, "-old") || strings.Contains(log, "-new") {
		t.Errorf("a password is in the log:\n%s", log)
	}
}

func TestABadFileChangesNothingAndIsLogged(t *testing.T) {
	t.Parallel()
	server := startReloadable(t, "keepalive = 1")
	c := server.Dial()
	wantText(t, server.reloadWith("keepalive = 2\nmaxmemory = 'lots'"), "level=ERROR", "nothing has changed", "bad maxmemory")
	c.Want([]string{"keepalive", "1"}, "CONFIG", "GET", "keepalive")
	wantAlerts(t, server.Server, "LatlngReloadFailed")
	wantText(t, server.reloadWith("keepalive = 2\nfsync = 'everysec'"), `only at a restart" names=[fsync]`)
	c.Want([]string{"fsync", "always", "keepalive", "2"}, "CONFIG", "GET", "keepalive", "fsync")
	expect(t, "0")(server.Metric("latlng_reload_failed"), nil)
	server.Stop()
}

func TestAReloadChangesTheRetryPolicy(t *testing.T) {
	t.Parallel()
	server, receiver := startReloadable(t, "webhook_retry_initial_backoff_ms = 3600000\nwebhook_retry_max_backoff_ms = 3600000\nwebhook_timeout_ms = 3600000"), harness.NewReceiver(t)
	receiver.Answer(harness.Hang)
	c := server.Dial()
	c.Do("SETHOOK", "yard", receiver.URL, "WITHIN", "fleet", "DETECT", "enter", "BOUNDS", 0, 0, 1, 1)
	server.reloadWith("webhook_retry_count = 2\nwebhook_retry_initial_backoff_ms = 1\nwebhook_timeout_ms = 20")
	c.Do("SET", "fleet", "van", "POINT", 0.5, 0.5)
	server.WaitMetric("latlng_webhook_jobs_dead_letter", 1)
	expect(t, "3")(server.Metric("latlng_hook_attempts_total"), nil)

	receiver.Answer(harness.Status(http.StatusOK))
	c.Do("CONFIG", "SET", "webhook_timeout_ms", 60_000)
	c.Want(1, "REDRIVE")
	server.WaitMetric("latlng_hook_success_total", 1)
}

func TestAReloadRenewsCertificates(t *testing.T) {
	t.Parallel()
	old, renewed, endpoint := harness.NewCertificate(t), harness.NewCertificate(t), harness.NewCertificate(t)
	endpoint.Config.ClientAuth, endpoint.Config.ClientCAs = tls.RequireAndVerifyClientCert, renewed.Config.RootCAs
	receiver := harness.NewTLSReceiver(t, endpoint.Config)
	server := harness.Start(t, "--tls-cert-file", old.CertFile, "--tls-key-file", old.KeyFile, "--tls-client-ca-file", old.CertFile,
		"--webhook-cert-file", old.CertFile, "--webhook-key-file", old.KeyFile, "--webhook-ca-file", endpoint.CertFile)
	server.TLS = old.Config
	open := server.Dial()
	fenceOnce(open, "yard", receiver.URL)

	expect(t, "<nil>")(nil, os.Rename(renewed.CertFile, old.CertFile))
	wantText(t, server.Reload(), "the reload failed", "tls_cert_file and tls_key_file")
	server.Dial().Want("PONG", "PING")

	expect(t, "<nil>")(nil, os.Rename(renewed.KeyFile, old.KeyFile))
	wantText(t, server.Reload(), "reloaded")
	server.TLS = renewed.Config
	server.Dial().Want("PONG", "PING")
	server.HTTP("GET", "/healthz", "").Want(http.StatusOK)
	server.TLS = &tls.Config{Certificates: old.Config.Certificates, RootCAs: renewed.Config.RootCAs, ServerName: "127.0.0.1"}
	if _, err := server.Dial().Try("PING"); err == nil {
		t.Error("a client of the old authority was let in")
	}
	open.Do("SET", "fleet", "van", "POINT", 0.5, 0.5)
	receiver.Next()
}

func TestASavedSettingThatOverridesTheFileIsNamed(t *testing.T) {
	t.Parallel()
	server := startReloadable(t, "requirepass = 'first'")
	c := server.Dial()
	c.Do("AUTH", "first")
	c.Do("CONFIG", "SET", "requirepass", "saved")
	c.Do("CONFIG", "REWRITE")
	const warning = `overrides the configuration file; to undo that, delete its line and reload" name=requirepass`
	wantText(t, server.reloadWith("requirepass = 'second'"), warning)
	server.Stop()
	server.Start()
	wantText(t, server.Log(), warning)
	expect(t, "<nil>")(nil, os.Remove(filepath.Join(server.Dir, "saved-settings.toml")))
	if log := server.Reload(); strings.Contains(log, warning) {
		t.Errorf("the warning outlasts its cause: %s", log)
	}
	server.Dial().Do("AUTH", "second")
}

func TestABackupThroughAPipeRestoresAndWarnsOfSilentSubscriptions(t *testing.T) {
	t.Parallel()
	const warning = "subscriptions exist, but get no events"
	server := harness.Start(t, "--enable-api-event-queue")
	server.Dial().Do("SETSUB", "audit", harness.NewReceiver(t).URL, "EVENTS", "object.set")
	file := harness.WriteFile(t, "piped.backup", server.Tool("backup", "-").Succeeds())
	if server.Reload(); strings.Contains(server.Log(), warning) {
		t.Error("there is a warning while subscriptions are on")
	}
	restored := harness.New(t)
	harness.StartTool(t, nil, "restore", file, "--dir", restored.Dir).Succeeds("Restored")
	restored.Start()
	wantText(t, restored.Log(), warning)
	wantText(t, restored.Reload(), warning)
	wantAlerts(t, restored, "LatlngSubscriptionsOff")
}

func TestAnEmptiedFileDoesNotOpenTheServer(t *testing.T) {
	t.Parallel()
	r := startReloadable(t, `requirepass = "sesame"`)
	if logged := r.reloadWith(""); !strings.Contains(logged, "takes a restart") {
		t.Errorf("the reload logged %s", logged)
	}
	r.Dial().WantError("authentication required", "KEYS", "*")
}
