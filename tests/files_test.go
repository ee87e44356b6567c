package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"latlng/tests/harness"
)

// A transfer is how one run of latlng import or export ended.
type transfer struct {
	t              *testing.T
	stdout, stderr string
	status         int
}

func runTransfer(t *testing.T, env []string, input string, args ...string) transfer {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), harness.Binary(t, "latlng"), args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(harness.Environ(), env...), strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return transfer{t, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// transferWith returns a runner for one server.
func transferWith(t *testing.T, server *harness.Server) func(input string, args ...string) transfer {
	return func(input string, args ...string) transfer {
		return runTransfer(t, []string{"LATLNGCLI_ADDR=" + server.Addr}, input, args...)
	}
}

func (r transfer) want(status int, parts ...string) transfer {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("exit status %d, want %d:\n%.2000s", r.status, status, r.stderr)
	}
	for _, part := range parts {
		if !strings.Contains(r.stdout+r.stderr, part) {
			r.t.Errorf("no %q in:\n%.2000s%.2000s", part, r.stdout, r.stderr)
		}
	}
	return r
}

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
	run, c := transferWith(t, server), server.Dial()
	const file = "name;Latitude;LONG;code;speed\r\na;52,5;13,4;007;12,5\r\nb;north;1;;\r\na;1;2;Nan;\r\n"
	run(file, "import", "fleet", "-", "--dry-run").want(1, "would import 2 rows", "line 3: latitude")
	c.Want([]string{}, "KEYS", "*")
	r := run(file, "import", "fleet", "-").want(1, `imported 2 rows into "fleet", which now holds 1 object`, "line 3:", "id is repeated", "1 bad row")
	if strings.Contains(r.stderr, "\r") {
		t.Errorf("a progress bar without a terminal: %q", r.stderr)
	}
	c.Want([]any{`{"type":"Point","coordinates":[2,1]}`, []string{"code", "Nan"}}, "GET", "fleet", "a", "WITHFIELDS")

	server.Stop()
	run(manyRows(3), "import", "fleet", "-", "--dry-run").want(0, "would import 3 rows")
	run(manyRows(3), "import", "fleet", "-").want(1, "connect to "+server.Addr)
}

func TestImportReportsWhatTheServerRefuses(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	server.Dial().Want("OK", "READONLY", "yes")
	run := transferWith(t, server)
	run(manyRows(2), "import", "k", "-").want(1, "line 2: the server refused it", "line 3: the server refused it", "imported 0 rows")
	run(manyRows(40_000), "import", "k", "-").want(1, "stopped early: line 101")
}

// More bad rows than the pipeline holds must not leave it waiting for a command that was never flushed.
func TestImportGetsPastALongRunOfBadRows(t *testing.T) {
	t.Parallel()
	file := manyRows(1) + strings.Repeat("x,,,\n", 20_000) + "last,1,2,3\n"
	transferWith(t, harness.Start(t))(file, "import", "k", "-").want(1, "imported 2 rows", "20000 bad rows")
}

func TestExportPagesThroughEverything(t *testing.T) {
	t.Parallel()
	run, file := transferWith(t, harness.Start(t, "--max-reply-buffer", "64kb")), manyRows(3000)
	run(file, "import", "k", "-").want(0)
	if got := run("", "export", "k", "--format", "csv").want(0).stdout; got != file {
		t.Errorf("exported %d bytes that differ from the %d imported", len(got), len(file))
	}
}

func TestExportReadsBackTheSame(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	run, c := transferWith(t, server), server.Dial()
	c.Want("OK", "SET", "k", "=id", "FIELD", "text", `"5"`, "FIELD", "n", -5, "FIELD", "far", "inf", "FIELD", "id", "@x", "POINT", 1, 2, 3)
	c.Want("OK", "SET", "k", "box", "FIELD", "tags", `["a"]`, "FIELD", "odd", "\ufffd", "BOUNDS", 0, 0, 1, 1)
	c.Want("OK", "SET", "k", "string", "FIELD", "blank", "", "STRING", `{"type":"Point","coordinates":[2,1]}`+"\r\n")
	c.Want("OK", "SET", "k", "feature", "FIELD", "a", 2, "OBJECT", `{"type":"Feature","id":7,"geometry":{"type":"Point","coordinates":[2,1]},"properties":{"a":1}}`)
	want := c.Do("SCAN", "k")
	for _, name := range []string{"out.csv", "out.geojson", "out.geojsonl"} {
		path := filepath.Join(t.TempDir(), name)
		run("", "export", "k", path).want(0, "exported 4 objects")
		run("", "import", name, path).want(0)
		c.Want(want, "SCAN", name)
		c.Want(1, "SCAN", name, "WHERE", "text", "==", `"5"`, "WHERE", "far", "==", "inf", "COUNT")
	}
}

func TestAFailedExportKeepsTheOldFile(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	run, path := transferWith(t, server), harness.WriteFile(t, "out.csv", "old")
	server.Dial().Want("OK", "SET", "binary", "a", "STRING", "\xff")
	run("", "export", "binary", path).want(1, `object "a"`, "not UTF-8")
	run("", "export", "missing", path).want(1, `no collection "missing"`)
	files, _ := os.ReadDir(filepath.Dir(path))
	if text, err := os.ReadFile(path); string(text) != "old" || len(files) != 1 {
		t.Errorf("the file holds %q (%v), among %d files", text, err, len(files))
	}
}

func TestImportSignsInOverTLS(t *testing.T) {
	t.Parallel()
	cert := harness.NewCertificate(t)
	server := harness.New(t, "--requirepass", "sesame", "--tls-cert-file", cert.CertFile, "--tls-key-file", cert.KeyFile, "--tls-client-ca-file", cert.CertFile)
	password := []string{"LATLNGCLI_PASSWORD=sesame"}
	server.TLS, server.Env = cert.Config, password // which the server must not take for a setting
	server.Start()
	run := func(env []string, flags ...string) transfer {
		return runTransfer(t, env, manyRows(1), append([]string{"import", "k", "-", "--addr", server.Addr}, flags...)...)
	}
	secure := []string{"--tls-ca", cert.CertFile, "--tls-cert", cert.CertFile, "--tls-key", cert.KeyFile}
	run(password, secure...).want(0, "imported 1 row")
	run(nil, secure...).want(1, "LATLNGCLI_PASSWORD")
	run(password, secure[:2]...).want(1, "--tls")
	run(password).want(1, "--tls")
	if help := run(password, "--help").want(0, "Examples:").stdout; strings.Contains(help, "sesame") {
		t.Error("the help shows the password")
	}
}
