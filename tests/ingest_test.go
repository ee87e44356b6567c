package tests

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"latlng/tests/harness"
)

// ingestPort returns a copy of a server whose HTTP requests go to its ingest port.
func ingestPort(server *harness.Server) *harness.Server {
	port := *server
	port.AdminAddr = regexp.MustCompile(`ingest_listen=(\S+)`).FindStringSubmatch(server.Log())[1]
	return &port
}

func TestAPhoneReportsToTheIngestPort(t *testing.T) {
	t.Parallel()
	const secret, admin = "s3cret-of-the-phones", "Authorization: Bearer root"
	const report = "/collections/fleet/osmand?user=phones&password=" + secret + "&id=van&lat=1&lon=2"
	certificate := harness.NewCertificate(t)
	server := harness.New(t, "--ingest-listen", "127.0.0.1:0", "--ingest-max-body-size", "1kb", "--log-level", "debug",
		"--ingest-tls-cert-file", certificate.CertFile, "--ingest-tls-key-file", certificate.KeyFile)
	server.Env = []string{"LATLNG_REQUIREPASS=root", `LATLNG_USERS=[{name="phones", password="` + secret + `", role="report", collections=["fleet"]}]`}
	server.Start()
	ingest := ingestPort(server)
	ingest.TLS = certificate.Config

	ingest.HTTP(http.MethodGet, report+"&speed=36&speed_unit=kmh", "").Want(http.StatusOK)
	ingest.HTTP(http.MethodGet, report+"&speed=fast", "").Want(http.StatusBadRequest)
	ingest.HTTP(http.MethodGet, strings.Replace(report, "phones", "stranger", 1), "").Want(http.StatusUnauthorized)
	ingest.HTTP(http.MethodGet, strings.Replace(report, "fleet", "ships", 1), "").Want(http.StatusForbidden)
	ingest.HTTP(http.MethodPost, report, strings.Repeat(" ", 1025)).Want(http.StatusRequestEntityTooLarge)
	ingest.HTTP(http.MethodGet, report, "", "X-Padding: "+strings.Repeat("x", 20_000)).Want(http.StatusRequestHeaderFieldsTooLarge)
	ingest.HTTP(http.MethodGet, "/metrics", "", admin).Want(http.StatusNotFound)
	for _, port := range []*harness.Server{server, ingest} {
		for method, path := range map[string]string{http.MethodGet: "/?id=van&lat=1&lon=2&password=" + secret, http.MethodPost: "/"} {
			if advice := port.HTTP(method, path, "").Want(http.StatusNotFound).Get("error").Str; !strings.Contains(advice, "/collections/{key}/osmand") {
				t.Errorf("%s %s: %s", method, path, advice)
			}
		}
	}
	server.HTTP(http.MethodGet, "/", "").Want(http.StatusOK)
	server.WaitMetric(`latlng_http_positions_total{format="osmand",outcome="stored"}`, 1, admin)
	server.WaitMetric(`latlng_http_position_requests_refused_total{format="osmand"}`, 3, admin)

	if server.Kill(); strings.Contains(server.Log(), secret) {
		t.Errorf("the log has the password:\n%s", server.Log())
	}
	server.Start()
	if fields := server.HTTP(http.MethodGet, "/collections/fleet/objects/van", "", admin).Get("properties").Raw; fields != `{"speed":10}` {
		t.Errorf("after a crash the fields are %s", fields)
	}
}

func TestStrangersCannotFillTheIngestPort(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--ingest-listen", "127.0.0.1:0", "--ingest-max-connections", "2", "--admin-token", "root",
		"--http-header-timeout-ms", "3600000", "--http-body-timeout-ms", "3600000")
	ingest := ingestPort(server)
	send := func(text string) net.Conn {
		conn, err := net.Dial("tcp", ingest.AdminAddr)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(harness.Patience))
		if _, err := io.WriteString(conn, text); err != nil {
			t.Fatal(err)
		}
		return conn
	}
	unfinished := send("POST /collections/fleet/objects HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{")
	if reply, err := io.ReadAll(unfinished); err != nil || !strings.HasPrefix(string(reply), "HTTP/1.1 401") {
		t.Errorf("a body that never ends got %q, %v", reply, err)
	}
	send("")
	send("GET /collections/fleet/osmand HTTP/1.1\r\n")
	ingest.HTTP(http.MethodGet, "/collections/fleet/osmand?id=van&lat=1&lon=2", "", "Authorization: Bearer root").Want(http.StatusOK)
}

func TestABatchThatTheQueueCannotTakeStoresNothing(t *testing.T) {
	t.Parallel()
	const batch = `{"id":"far","lat":9,"lon":9} {"id":"a","lat":1,"lon":1} {"id":"b","lat":1,"lon":1}`
	server := harness.Start(t, "--webhook-max-queue-depth", "2")
	c := server.Dial()
	c.Do("SETHOOK", "yard", harness.NewReceiver(t).URL, "WITHIN", "fleet", "FENCE", "DETECT", "enter", "BOUNDS", 0, 0, 2, 2)
	c.Do("PAUSEHOOK", "yard")
	c.Do("SET", "fleet", "first", "POINT", 1, 1)
	server.HTTP(http.MethodPost, "/collections/fleet/objects", batch).Want(http.StatusServiceUnavailable)
	c.Want(1, "SCAN", "fleet", "COUNT")
	c.Do("PURGE", "yard")
	server.HTTP(http.MethodPost, "/collections/fleet/objects", batch).Want(http.StatusOK)
	c.Want(4, "SCAN", "fleet", "COUNT")
	server.WaitMetric("latlng_webhook_jobs_pending", 2)
}
