package site

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func TestOriginsAreKeptAsBrowsersWriteThem(t *testing.T) {
	got, err := ParseOrigins(" HTTPS://Maps.Example/, https://a.example:443 http://a.example:443,http://[::1]:80 capacitor://localhost *")
	want := Origins{"https://maps.example", "https://a.example", "http://a.example:443", "http://[::1]", "capacitor://localhost", "*"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, text := range []string{"maps.example", "null", "https://", "https://*.example", "https://a.example/map", "https://me@a.example", "https://bücher.example"} {
		if _, err := ParseOrigins(text); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestAdmit(t *testing.T) {
	const browser, link = "User-Agent: Mozilla/5.0", "Sec-Fetch-Site: cross-site|Sec-Fetch-Dest: document"
	listed := Origins{"https://maps.example"}
	reads, writes, guarded := Rules{Allowed: listed}, Rules{Allowed: listed, Writes: true}, Rules{Allowed: listed, Writes: true, Guarded: true}
	everyone := Rules{Allowed: Origins{"*"}, Writes: true}
	private := Rules{Allowed: listed, Writes: true, PrivateNames: true}
	for _, c := range []struct {
		rules   Rules
		headers string
		want    error
		shared  string // the origin that may read the response
	}{
		{writes, "User-Agent: curl/8", nil, ""},
		{writes, "Origin: http://127.0.0.1:9851", nil, ""},
		{writes, browser + "|Sec-Fetch-Site: none", nil, ""},
		{writes, browser + "|Sec-Fetch-Site: same-origin", nil, ""},
		{writes, "Origin: https://maps.example|Sec-Fetch-Site: cross-site", nil, "https://maps.example"},
		{guarded, "Origin: http://maps.example", errForeignOrigin, ""},
		{guarded, "Origin: https://maps.example:8443", errForeignOrigin, ""},
		{guarded, "Origin: https://maps.example.invalid", errForeignOrigin, ""},
		{reads, "Origin: null", errForeignOrigin, ""},
		{reads, "Origin: null|Host: ", errForeignOrigin, ""},
		{reads, "Sec-Fetch-Site: cross-site|Sec-Fetch-Dest: image", errUnnamedOrigin, ""},
		{guarded, "Sec-Fetch-Site: same-site|Referer: https://maps.example/", errUnnamedOrigin, ""},
		{reads, link, nil, ""},
		{writes, link, errUnnamedOrigin, ""},
		{writes, browser, errUnknownPage, ""},
		{reads, browser, nil, ""},
		{guarded, browser, nil, ""},
		{reads, "Host: rebound.invalid|Origin: http://rebound.invalid", errForeignHost, ""},
		{guarded, "Host: db.invalid", nil, ""},
		{everyone, "Origin: null", nil, "null"},
		{everyone, link, nil, ""},
		{everyone, "Host: db.invalid", nil, ""},
		{writes, "Host: Maps.Example", nil, ""},
		{writes, "Host: maps.example:9851", errForeignHost, ""},
		{writes, "User-Agent: Mozilla/5.0 (Windows NT; Windows NT 10.0; en-US) WindowsPowerShell/5.1.19041.1", nil, ""},
		{writes, "Host: geo:9851", errForeignHost, ""},
		{private, "Host: geo:9851", nil, ""},
		{private, "Host: geo:9851|Origin: http://geo:9851", nil, ""},
		{private, "Host: geo.maps.svc.cluster.local.:9851", nil, ""},
		{private, "Host: Host.Docker.Internal", nil, ""},
		{private, browser + "|Host: geo:9851|Origin: http://geo:9851", errForeignHost, ""},
		{private, "Host: geo.local.invalid", errForeignHost, ""},
		{private, "Host: geo.notlocal", errForeignHost, ""},
	} {
		r, response := httptest.NewRequest(http.MethodGet, "http://127.0.0.1:9851/", nil), http.Header{}
		for header := range strings.SplitSeq(c.headers, "|") {
			name, value, _ := strings.Cut(header, ": ")
			if r.Header.Set(name, value); name == "Host" {
				r.Host = value
			}
		}
		err := c.rules.Admit(r, response)
		if !errors.Is(err, c.want) || response.Get("Access-Control-Allow-Origin") != c.shared || response.Get("Vary") != "Origin" {
			t.Errorf("%+v, %s: got %v and %v, want %v", c.rules, c.headers, err, response, c.want)
		}
	}
}
