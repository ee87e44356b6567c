package transport

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/redcon"
)

func TestSplit(t *testing.T) {
	for line, want := range map[string]string{
		``:                                `[]`,
		`  GET   k  a `:                   `["GET" "k" "a"]`,
		`GET "k a"`:                       `["GET" "\"k" "a\""]`,
		`SET k a OBJECT {"b": 1} NX`:      `["SET" "k" "a" "OBJECT" "{\"b\": 1} NX"]`,
		`set k a EX 1 string "b "c"  d"`:  `["set" "k" "a" "EX" "1" "string" "b \"c\"  d"]`,
		`SET k a STRING ""`:               `["SET" "k" "a" "STRING" ""]`,
		`SET k a STRING "`:                `["SET" "k" "a" "STRING" "\""]`,
		`SET k a STRING "b c`:             `["SET" "k" "a" "STRING" "\"b" "c"]`,
		`ECHO STRING "b c"`:               `["ECHO" "STRING" "\"b" "c\""]`,
		`1 2 3 4 5 6 7 8 9 10 11 12 13 4`: `["1" "2" "3" "4" "5" "6" "7" "8" "9"]`,
	} {
		if got := fmt.Sprintf("%q", Split([][]byte{[]byte("earlier")}, []byte(line), 8)[1:]); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestNativeEncoderMakesEverythingJSON(t *testing.T) {
	var got bytes.Buffer
	err := NativeEncoder(&got)([]byte("$2\r\n{}\r\n+1.5 \"PING\"\r\n-ERR no\r\n"))
	want := "$2 {}\r\n" + `$14 "1.5 \"PING\""` + "\r\n" + `$38 {"ok":false,"err":"no","elapsed":"0s"}` + "\r\n"
	if err != nil || got.String() != want {
		t.Errorf("got %q, %v", got.String(), err)
	}
}

const (
	testBytes = 100
	testWords = 8
)

// A fake is a connection whose client has sent all that it will, and a session that notes its command.
type fake struct {
	io.Reader
	bytes.Buffer // the response
	ran          [][]byte
	held         int
	behind       error
}

func (f *fake) Read(p []byte) (int, error) { return f.Reader.Read(p) }
func (*fake) SetReadDeadline(time.Time)    {}
func (*fake) Abort()                       {}
func (*fake) Limits() (int, int)           { return testBytes, testWords }
func (f *fake) Hold(bytes int)             { f.held = max(f.held, bytes) }
func (f *fake) Run(words [][]byte)         { f.ran = words }
func (*fake) Release(encode Encoder)       { _ = encode(redcon.AppendBulkString(nil, `{"ok":true}`)) }
func (*fake) Drain()                       {}
func (*fake) SignIn(string, string) error  { return errors.New("no password is set") }
func (*fake) Check([][]byte) error         { return nil }
func (f *fake) Readable() error            { return f.behind }
func (f *fake) Streaming() bool            { return string(f.ran[0]) == "SUBSCRIBE" }
func (*fake) Settings() Settings {
	return Settings{On: true, BodyBytes: testBytes, HeaderTime: time.Hour, BodyTime: time.Hour}
}

// ask returns the final response to some bytes, and its body.
func ask(t *testing.T, request string) (f *fake, status int, body []byte) {
	f = &fake{Reader: strings.NewReader(request)}
	admitted := ServeHTTP(f, f)
	for in := bufio.NewReader(&f.Buffer); status == 0 || status == http.StatusContinue; {
		var asked *http.Request
		if strings.HasPrefix(request, "HEAD ") {
			asked = &http.Request{Method: http.MethodHead}
		}
		response, err := http.ReadResponse(in, asked)
		if err != nil {
			t.Fatalf("%q: %v", request, err)
		}
		status = response.StatusCode
		if body, err = io.ReadAll(response.Body); err != nil || response.Body.Close() != nil {
			t.Fatalf("%q: %v", request, err)
		}
	}
	if admitted != (status < http.StatusBadRequest) {
		t.Errorf("%q: admitted is %v with status %d", request, admitted, status)
	}
	return f, status, body
}

func get(target string, headers ...string) string {
	return "GET " + target + " HTTP/1.1\r\n" + strings.Join(append(headers, "Host: localhost\r\n\r\n"), "\r\n")
}

func post(target, body string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n%s", target, len(body), body)
}

const (
	chunked = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
	upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=="
)

// requests has the status of each, and the command that it runs or a part of its error.
var requests = []struct {
	text    string
	status  int
	outcome string
}{
	{get("/GET+k%20a%2Bb"), 200, `["GET" "k" "a+b"]`},
	{get("http://localhost/GET+k+a"), 200, `["GET" "k" "a"]`},
	{get("/SERVER?at=1+2"), 200, `["SERVER"]`},
	{get("/KEYS+fl?et"), 200, `["KEYS" "fl?et"]`},
	{get("/GET+k+a/1/2/3.mvt"), 200, `["GET" "k" "a/1/2/3.mvt"]`},
	{get("/a/b/3/1/2.mvt?v=7"), 200, `["INTERSECTS" "a/b" "LIMIT" "100000000" "MVT" "1" "2" "3"]`},
	{get("/collections/a=b/3/1/2.mvt"), 200, `["INTERSECTS" "collections/a=b" "LIMIT" "100000000" "MVT" "1" "2" "3"]`},
	{get("/a%2520b/3/1/2.pbf?limit=5"), 200, `["INTERSECTS" "a b" "LIMIT" "5" "MVT" "1" "2" "3"]`},
	{get("/a/3/1/2.mvt?limit=5&sparse=2"), 200, `["INTERSECTS" "a" "SPARSE" "2" "MVT" "1" "2" "3"]`},
	{post("/GET+k", "ey a+%20"), 200, `["GET" "key" "a+%20"]`},
	{post("/", "\ufeffGET k a\r\n"), 200, `["GET" "k" "a"]`},
	{post("/PING", "") + "FLUSHDB\r\n", 200, `["PING"]`},
	{chunked + "2\r\nPI\r\n2\r\nNG\r\n0\r\n\r\n", 200, `["PING"]`},
	{"OPTIONS /FLUSHDB HTTP/1.1\r\n\r\n", 204, `[]`},
	{get("/SUBSCRIBE+a", upgrade) + "\x89\x80abcd\x81\x81abcde\x88\x80abcd", 101, `["SUBSCRIBE" "a"]`},

	{get("/"), 400, "there is no command"},
	{get("/%zz"), 400, "invalid URL escape"},
	{get("/KEYS+a?%zz"), 400, "invalid URL escape"},
	{get("/a/3/1/2.mvt?limit=%"), 400, "invalid URL escape"},
	{get("/GET k a"), 400, "malformed"},
	{get("/PING", "No colon"), 400, "malformed"},
	{get("/PING", "Content-Length: -1"), 400, "Content-Length"},
	{get("/PING", "Content-Length: 9"), 400, "unexpected EOF"},
	{chunked + "x\r\n", 400, "chunk"},
	{get("/SUBSCRIBE+a"), 400, "needs a WebSocket"},
	{get("/PING", strings.Replace(upgrade, "13", "8", 1)), 400, "version"},
	{get("/FLUSHDB", "Origin: https://elsewhere.invalid"), 403, "http_allow_origins"},
	{get("/a/1/2.mvt"), 404, "/{key}/{z}/{x}/{y}.mvt"},
	{get("/?id=a&lat=1&lon=2"), 404, "/collections/{key}/osmand"},
	{get("/collections/k/osmand?id=a&lat=1&lon=2"), 404, "/collections/{key}/osmand"},
	{post("/", "id=a&lat=1&lon=2"), 404, "/collections/{key}/osmand"},
	{post("/", `{"_type": "location"}`), 404, "/collections/{key}/owntracks"},
	{post("/collections/k/objects", `[{"id": "a"}]`), 404, "/collections/{key}/objects"},
	{"DELETE /FLUSHDB HTTP/1.1\r\n\r\n", 405, "POST, GET, OPTIONS"},
	{get("/PING", "Content-Length: 9000000000000000000"), 413, "100 bytes"},
	{get("/" + strings.Repeat("a", testBytes+1)), 413, "100 bytes"},
	{chunked + "ffff\r\n" + strings.Repeat("a", 2000), 413, "100 bytes"},
	{get("/1+2+3+4+5+6+7+8+9"), 413, "8 arguments"},
}

func TestRequests(t *testing.T) {
	for _, c := range requests {
		f, status, body := ask(t, c.text)
		outcome := fmt.Sprintf("%q", f.ran)
		if status >= http.StatusBadRequest {
			outcome = string(body)
		}
		if status != c.status || !strings.Contains(outcome, c.outcome) {
			t.Errorf("%.100q: got %d %s, want %d %s", c.text, status, outcome, c.status, c.outcome)
		}
	}
}

func TestAFollowerThatIsBehindIsNotHealthy(t *testing.T) {
	for path, text := range map[string]string{"/healthz": `"err":"not caught up"`, "/fleet/0/0/0.mvt": `"err":"LOADING"`} {
		f := &fake{Reader: strings.NewReader(get(path)), behind: errors.New("LOADING")}
		if ServeHTTP(f, f); !strings.HasPrefix(f.String(), "HTTP/1.1 500 ") || !strings.Contains(f.String(), text) {
			t.Errorf("%s: got %q", path, f.String())
		}
	}
}

// Any bytes get a well-formed response, which blames the client or has run a command within the limits.
func FuzzHTTP(f *testing.F) {
	for _, c := range requests {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, request string) {
		conn, status, body := ask(t, request)
		refused := status >= http.StatusBadRequest
		switch {
		case status >= http.StatusInternalServerError, refused && len(body) > 0 && !json.Valid(body):
			t.Errorf("got %d %q", status, body)
		case refused && conn.ran != nil && !conn.Streaming():
			t.Errorf("refused with %d, and ran %q", status, conn.ran)
		case len(conn.ran) > testWords, conn.held > 4<<10:
			t.Errorf("ran %q, and held %d bytes", conn.ran, conn.held)
		}
	})
}
