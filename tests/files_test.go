package tests

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"latlng/tests/harness"
)

func manyRows(n int) string {
	var b strings.Builder
	b.WriteString("id,lat,lon,n\n")
	for i := range n {
		fmt.Fprintf(&b, "p%06d,%d,-2.5,%d\n", i, i%90, i+1)
	}
	return b.String()
}

func TestImportKeepsTheGoodRows(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	c := server.Dial()
	const file = "name;Latitude;LONG;code;speed\r\na;52,5;13,4;007;12,5\r\nb;north;1;;\r\na;1;2;Nan;\r\n"
	server.Pipe(file, "import", "fleet", "-", "--dry-run").Fails("line 3: latitude").Await("would import 2 rows")
	c.Want([]string{}, "KEYS", "*")
	run := server.Pipe(file, "import", "fleet", "-").Fails("line 3:", "id is repeated", "1 bad row")
	run.Await(`imported 2 rows into "fleet", which now holds 1 object`)
	if strings.Contains(run.Output(), "\r") {
		t.Errorf("a progress bar without a terminal: %q", run.Output())
	}
	c.Want([]any{`{"type":"Point","coordinates":[2,1]}`, []string{"code", "Nan"}}, "GET", "fleet", "a", "WITHFIELDS")

	server.Stop()
	server.Pipe(manyRows(3), "import", "fleet", "-", "--dry-run").Succeeds("would import 3 rows")
	server.Pipe(manyRows(3), "import", "fleet", "-").Fails("connect to " + server.Addr)
}

func TestImportReportsWhatTheServerRefuses(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	server.Dial().Want("OK", "READONLY", "yes")
	server.Pipe(manyRows(2), "import", "k", "-").Fails("line 2: the server refused it", "line 3: the server refused it").Await("imported 0 rows")
	server.Pipe(manyRows(40_000), "import", "k", "-").Fails("stopped early: line 101")
}

// More bad rows than the pipeline holds must not leave it waiting for a command that was never flushed.
func TestImportGetsPastALongRunOfBadRows(t *testing.T) {
	t.Parallel()
	file := manyRows(1) + strings.Repeat("x,,,\n", 20_000) + "last,1,2,3\n"
	harness.Start(t).Pipe(file, "import", "k", "-").Fails("20000 bad rows").Await("imported 2 rows")
}

func TestExportPagesThroughEverything(t *testing.T) {
	t.Parallel()
	server, file := harness.Start(t, "--max-reply-buffer", "64kb"), manyRows(3000)
	server.Pipe(file, "import", "k", "-").Succeeds()
	if got := server.Tool("export", "k", "--format", "csv").Succeeds(); got != file {
		t.Errorf("exported %d bytes that differ from the %d imported", len(got), len(file))
	}
}

func TestExportReadsBackTheSame(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	c := server.Dial()
	c.Want("OK", "SET", "k", "=id", "FIELD", "text", `"5"`, "FIELD", "n", -5, "FIELD", "far", "inf", "FIELD", "id", "@x", "AT", "2026-01-31T14:05:00.123456789Z", "POINT", 1, 2, 3)
	c.Want("OK", "SET", "k", "box", "FIELD", "tags", `["a"]`, "FIELD", "odd", "\ufffd", "BOUNDS", 0, 0, 1, 1)
	c.Want("OK", "SET", "k", "string", "FIELD", "blank", "", "STRING", `{"type":"Point","coordinates":[2,1]}`+"\r\n")
	c.Want("OK", "SET", "k", "feature", "FIELD", "a", 2, "OBJECT", `{"type":"Feature","id":7,"geometry":{"type":"Point","coordinates":[2,1]},"properties":{"a":1}}`)
	want := c.Do("SCAN", "k", "WITHTIME")
	for _, name := range []string{"out.csv", "out.geojson", "out.geojsonl"} {
		path := filepath.Join(t.TempDir(), name)
		server.Tool("export", "k", path).Await("exported 4 objects")
		server.Tool("import", name, path).Succeeds()
		c.Want(want, "SCAN", name, "WITHTIME")
		c.Want(1, "SCAN", name, "WHERE", "text", "==", `"5"`, "WHERE", "far", "==", "inf", "COUNT")
	}
}

// wantUntouched requires that a file still holds "old", and is alone in its directory.
func wantUntouched(t *testing.T, path string) {
	t.Helper()
	files, _ := os.ReadDir(filepath.Dir(path))
	if text, err := os.ReadFile(path); string(text) != "old" || len(files) != 1 {
		t.Errorf("the file holds %q (%v), among %d files", text, err, len(files))
	}
}

func TestAFailedExportKeepsTheOldFile(t *testing.T) {
	t.Parallel()
	server, path := harness.Start(t), harness.WriteFile(t, "out.csv", "old")
	server.Dial().Want("OK", "SET", "binary", "a", "STRING", "\xff")
	server.Tool("export", "binary", path).Fails(`object "a"`, "not UTF-8")
	server.Tool("export", "missing", path).Fails(`no collection "missing"`)
	wantUntouched(t, path)
}

func TestAnInterruptedExportLeavesNothing(t *testing.T) {
	t.Parallel()
	mute, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer mute.Close()
	path := harness.WriteFile(t, "out.csv", "old")
	export := harness.StartTool(t, nil, "export", "k", path, "--addr", mute.Addr().String())
	conn, err := mute.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "+OK\r\n") // to the greeting, and then to nothing more
	harness.Eventually(t, "a partial file", func() bool {
		files, _ := os.ReadDir(filepath.Dir(path))
		return len(files) == 2
	})
	export.Interrupt().Fails("interrupt")
	wantUntouched(t, path)
}

func TestImportSignsInOverTLS(t *testing.T) {
	t.Parallel()
	cert := harness.NewCertificate(t)
	server := harness.New(t, "--requirepass", "sesame", "--tls-cert-file", cert.CertFile, "--tls-key-file", cert.KeyFile, "--tls-client-ca-file", cert.CertFile)
	password := []string{"LATLNGCLI_PASSWORD=sesame"}
	server.TLS, server.Env = cert.Config, password // which the server must not take for a setting
	server.Start()
	file := harness.WriteFile(t, "rows.csv", manyRows(1))
	run := func(env []string, flags ...string) *harness.Tool {
		return harness.StartTool(t, env, append([]string{"import", "k", file, "--addr", server.Addr}, flags...)...)
	}
	secure := []string{"--tls-ca", cert.CertFile, "--tls-cert", cert.CertFile, "--tls-key", cert.KeyFile}
	run(password, secure...).Succeeds("imported 1 row")
	run(nil, secure...).Fails("LATLNGCLI_PASSWORD")
	run(password, secure[:2]...).Fails("--tls")
	run(password).Fails("--tls")
	if help := run(password, "--help").Succeeds("Examples:"); strings.Contains(help, "sesame") {
		t.Error("the help shows the password")
	}
}
