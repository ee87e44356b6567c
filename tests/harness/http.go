package harness

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// A Response is the admin port's whole answer.
type Response struct {
	Status int
	Header http.Header
	Body   string

	t       testing.TB
	request string
}

// Want requires a status.
func (r Response) Want(status int) Response {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("%s: got status %d, want %d: %.500s", r.request, r.Status, status, r.Body)
	}
	return r
}

// Get reads a gjson path from the body.
func (r Response) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

// URL is the address of a path on the admin port.
func (s *Server) URL(path string) string {
	if s.TLS != nil {
		return "https://" + s.AdminAddr + path
	}
	return "http://" + s.AdminAddr + path
}

// HTTP makes a request of the admin port. A body is sent as JSON; each header is "Name: value".
func (s *Server) HTTP(method, path, body string, headers ...string) Response {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL(path), strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	client := http.Client{Timeout: Patience, Transport: &http.Transport{TLSClientConfig: s.TLS, DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return Response{response.StatusCode, response.Header, string(answer), s.t, method + " " + path}
}

// Metric reads a series that must exist, named as /metrics prints it, labels included.
func (s *Server) Metric(series string, headers ...string) float64 {
	s.t.Helper()
	for line := range strings.Lines(s.HTTP(http.MethodGet, "/metrics", "", headers...).Want(http.StatusOK).Body) {
		if text, ok := strings.CutPrefix(line, series+" "); ok {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			if err != nil {
				s.t.Fatal(err)
			}
			return value
		}
	}
	s.t.Fatalf("/metrics has no %s", series)
	return 0
}

// WaitMetric waits until a series has a value.
func (s *Server) WaitMetric(series string, want float64, headers ...string) {
	s.t.Helper()
	Eventually(s.t, series+" to be "+strconv.FormatFloat(want, 'f', -1, 64), func() bool { return s.Metric(series, headers...) == want })
}
