package tests

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"latlng/tests/harness"
)

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func wantSetting(c *harness.Client, name, value string) {
	c.Want([]string{name, value}, "CONFIG", "GET", name)
}

func TestSettingsComeFromFileEnvironmentAndFlags(t *testing.T) {
	t.Parallel()
	file := harness.WriteFile(t, "latlng.toml", "\ufeffwebhook_retry_count = 1\r\nwebhook_timeout_ms = 1\r\nwebhook_lease_ms = 1\r\n")
	server := harness.New(t, "--config", file, "--webhook-lease-ms", "3")
	server.Env = []string{"LATLNG_WEBHOOK_TIMEOUT_MS=2", "LATLNG_WEBHOOK_LEASE_MS=2", "ENABLE_API_EVENT_QUEUE=true", "LATLNG_PORT=tcp://127.0.0.1:1"}
	server.Start()
	c := server.Dial()
	wantSetting(c, "webhook_retry_count", "1")
	wantSetting(c, "webhook_timeout_ms", "2")
	wantSetting(c, "webhook_lease_ms", "3")
	wantSetting(c, "enable_api_event_queue", "yes")
	wantSetting(c, "webhook_concurrency_limit", "128")
}

func TestABadStartNamesItsCauseAndWritesNothing(t *testing.T) {
	t.Parallel()
	taken := harness.Start(t)
	notPEM := harness.WriteFile(t, "not.pem", "text")
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"--webhook-timeout", "1"}, "--webhook-timeout"},
		{[]string{"--fsync", "never"}, "fsync"},
		{[]string{"--listen", "0.0.0.0:0"}, "protected_mode"},
		{[]string{"--listen", taken.Addr}, "listen"},
		{[]string{"--admin-listen", taken.AdminAddr}, "admin_listen"},
		{[]string{"--tls-cert-file", notPEM, "--tls-key-file", notPEM}, "tls_cert_file"},
		{[]string{"--webhook-ca-file", notPEM}, "webhook_ca_file"},
		{[]string{"--event-owners", "object.moved=actor"}, "object.moved"},
		{[]string{"--event-owners", "object.set=guess"}, "guess"},
	} {
		server := harness.New(t, c.args...)
		wantText(t, server.Refused(), c.want)
		if _, err := os.Stat(server.Dir); err == nil {
			t.Errorf("%q made the data directory", c.args)
		}
	}
}

func TestHelpAndVersion(t *testing.T) {
	t.Parallel()
	binary := harness.Binary(t, "latlng-server")
	wantText(t, output(t, program(t, binary, "--help"), ""), "--webhook-timeout-ms", "(default 5000)", "-p, --port")
	c := harness.Start(t).Dial()
	c.Do("OUTPUT", "json")
	wantText(t, output(t, program(t, binary, "--version"), ""), "latlng-server "+c.JSON("SERVER").Get("stats.version").Str+"\n")
}

func TestTile38sFlags(t *testing.T) {
	t.Parallel()
	addr, dir := harness.FreeAddr(t), filepath.Join(t.TempDir(), "made")
	host, port, _ := net.SplitHostPort(addr)
	server := harness.New(t, "-h", host, "-p", port, "-d", dir, "-q")
	server.Launch()
	harness.Eventually(t, "the port to open", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	harness.Dial(t, addr, nil).Want("OK", "SET", "fleet", "truck", "POINT", 1, 2)
	server.Stop()
	if files, _ := os.ReadDir(dir); len(files) == 0 || server.Log() != "" {
		t.Errorf("the directory has %v, and the quiet log has %q", files, server.Log())
	}
}

func TestJSONLog(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--log-format", "json")
	server.Dial().Want("PONG", "PING")
	server.Stop()
	for line := range strings.Lines(server.Log()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

func TestConfigSetTakesEffectOnBothPortsAndRewriteKeepsIt(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "-v")
	c := server.Dial()
	c.Want("OK", "CONFIG", "SET", "requirepass", "hunter2")
	c.WantError("authentication required", "CONFIG", "GET", "*")
	server.HTTP(http.MethodGet, "/admin/webhook-queue", "").Want(http.StatusUnauthorized)
	server.HTTP(http.MethodGet, "/admin/webhook-queue", "", "Authorization: Bearer hunter2").Want(http.StatusOK)
	c.Want("OK", "AUTH", "hunter2")
	wantSetting(c, "requirepass", "(hidden)")
	c.Want("OK", "CONFIG", "REWRITE")
	c.Want("OK", "CONFIG", "SET", "keepalive", 7)
	c.WantError("only at the start", "CONFIG", "SET", "fsync", "everysec")
	server.Kill()
	log := server.Log()

	server.Start()
	c = server.Dial()
	c.WantError("authentication required", "KEYS", "*")
	c.Want("OK", "AUTH", "hunter2")
	wantSetting(c, "keepalive", "300")
	wantText(t, server.Log(), "saved-settings.toml", "requirepass")
	if log += server.Log(); strings.Contains(log, "hunter2") {
		t.Errorf("the password is in the log:\n%s", log)
	}
}

func TestMemoryStorageLeavesNoFile(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--storage", "memory")
	c := server.Dial()
	c.Want("OK", "SET", "fleet", "truck", "POINT", 1, 2)
	c.Want("OK", "CONFIG", "SET", "keepalive", 7)
	c.WantError("memory storage", "CONFIG", "REWRITE")
	c.Want("OK", "AOFSHRINK")
	server.Stop()
	if files, _ := os.ReadDir(filepath.Dir(server.Dir)); len(files) > 0 {
		t.Errorf("it wrote %v", files)
	}
}

func TestMaxMemory(t *testing.T) {
	t.Parallel()
	c := harness.Start(t).Dial()
	c.Want("OK", "SET", "fleet", "a", "POINT", 1, 2)
	c.Want("OK", "CONFIG", "SET", "maxmemory", "1kb")
	c.WantError("OOM", "SET", "fleet", "b", "POINT", 1, 2)
	c.Want(1, "EXISTS", "fleet", "a")
	c.Want(1, "DEL", "fleet", "a")
	c.Want("OK", "CONFIG", "SET", "maxmemory", "")
	c.Want("OK", "SET", "fleet", "b", "POINT", 1, 2)
}

func TestMaxMemoryFollowsTheData(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "--storage", "memory", "--maxmemory", "32mb").Dial()
	text, stored := strings.Repeat("x", 256<<10), 0
	harness.Eventually(t, "writes to be refused", func() bool {
		stored++
		_, err := c.Try("SET", "notes", stored, "STRING", text)
		return err != nil && strings.HasPrefix(err.Error(), "OOM")
	})
	c.Want(1, "DROP", "notes")
	harness.Eventually(t, "writes to be taken again", func() bool {
		_, err := c.Try("SET", "notes", "a", "STRING", "text")
		return err == nil
	})
}

func TestTLSWithClientCertificates(t *testing.T) {
	t.Parallel()
	own, client, stranger := harness.NewCertificate(t), harness.NewCertificate(t), harness.NewCertificate(t)
	showing := func(certificates []tls.Certificate) *tls.Config {
		config := own.Config.Clone()
		config.Certificates = certificates
		return config
	}
	server := harness.Start(t, "--tls-cert-file", own.CertFile, "--tls-key-file", own.KeyFile)
	wantServed := func(config *tls.Config, want bool) {
		t.Helper()
		_, errRESP := harness.Dial(t, server.Addr, config).Try("PING")
		admin := harness.Dial(t, server.AdminAddr, config)
		_, _ = io.WriteString(admin, "GET /healthz HTTP/1.0\r\nHost: localhost\r\n\r\n") // a refusal shows in the answer
		answer, _ := io.ReadAll(admin)
		if (errRESP == nil) != want || strings.Contains(string(answer), " 200 OK") != want {
			t.Errorf("want served %v: RESP says %v, HTTP says %q", want, errRESP, answer)
		}
	}
	wantServed(showing(nil), true)
	wantServed(nil, false)

	server.Stop()
	server.Args = append(server.Args, "--tls-client-ca-file", client.CertFile)
	server.Start()
	wantServed(showing(client.Config.Certificates), true)
	wantServed(showing(stranger.Config.Certificates), false)
	wantServed(showing(nil), false)
}

func TestWebhookAuthority(t *testing.T) {
	t.Parallel()
	certificate := harness.NewCertificate(t)
	receiver := harness.NewTLSReceiver(t, certificate.Config)
	server := harness.Start(t, "--webhook-retry-count", "100")
	enterYard(server.Dial(), receiver)
	harness.Eventually(t, "an attempt to fail", func() bool { return server.Metric("latlng_hook_failure_total") > 0 })
	server.Stop()
	expect(t, "0")(len(receiver.Requests()), nil)

	server.Args = append(server.Args, "--webhook-ca-file", certificate.CertFile)
	server.Start()
	expect(t, "truck")(receiver.Next().Get("id"), nil)
}

func TestSlowHTTPRequestsAreCutOff(t *testing.T) {
	t.Parallel()
	for flag, unfinished := range map[string]string{
		"--http-header-timeout-ms": "GET /healthz HTTP/1.1\r\n",
		"--http-body-timeout-ms":   "POST /hooks HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{",
	} {
		server := harness.Start(t, "--http-header-timeout-ms", "600000", "--http-body-timeout-ms", "600000", flag, "50")
		conn := harness.Dial(t, server.AdminAddr, nil)
		if _, err := io.WriteString(conn, unfinished); err != nil {
			t.Fatal(err)
		}
		if answer, err := io.ReadAll(conn); err != nil || strings.Contains(string(answer), "HTTP/1.1 2") {
			t.Errorf("%s: got %q, %v; want the server to hang up", flag, answer, err)
		}
	}
}
