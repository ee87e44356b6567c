package router

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"latlng/internal/destination"
	"latlng/internal/destination/http"
	"latlng/internal/destination/redact"
)

const maxStreamName = 200

// An Endpoint is a URL that has been checked. It never changes.
type Endpoint struct {
	Name    string // the URL without credentials, which is safe to list and log
	Address string // host:port; empty if there is no connection
	Limits  destination.Limits
	// HasCredentials says that a webhook's URL supplies an Authorization header.
	HasCredentials bool
	// Stream is the name in stream://name. The outbox serves such an endpoint itself.
	Stream string

	webhook *http.Target
}

// Parse checks an endpoint's URL, for a hook whose author is not an admin if restricted. It never
// connects or reads a file, and its errors never quote a credential.
func Parse(rawURL string, restricted bool) (*Endpoint, error) {
	if scheme, name, _ := strings.Cut(rawURL, "://"); strings.EqualFold(scheme, "stream") {
		return parseStream(name)
	}
	u, err := url.Parse(rawURL)
	switch {
	case err != nil || strings.Contains(rawURL, " "):
		return nil, errors.New("not a valid URL")
	case u.Scheme == "":
		return nil, errors.New("the URL must begin with http:// or https://")
	case u.Scheme != "http" && u.Scheme != "https":
		return nil, fmt.Errorf("the scheme '%s' is not supported: use http:// or https://", u.Scheme)
	}
	target, err := http.Parse(u)
	if err != nil {
		return nil, err
	}
	return &Endpoint{
		Name: u.Scheme + "://" + u.Host + u.RequestURI(), Address: target.Address(), Limits: http.Limits,
		HasCredentials: u.User != nil, webhook: target,
	}, nil
}

func parseStream(name string) (*Endpoint, error) {
	illegal := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune("/,?", r) }
	if name == "" || len(name) > maxStreamName || strings.ContainsFunc(name, illegal) {
		return nil, fmt.Errorf("a stream's name must have from 1 to %d bytes, without '/', ',', white space or options", maxStreamName)
	}
	return &Endpoint{Name: "stream://" + name, Stream: name}, nil
}

var nextURL = regexp.MustCompile(`,\s*[a-zA-Z][a-zA-Z0-9+.-]*://`)

// Split returns the URLs of a failover list. A comma that no scheme follows is part of its URL.
func Split(list string) []string {
	var urls []string
	start := 0
	for _, match := range nextURL.FindAllStringIndex(list, -1) {
		urls = append(urls, strings.TrimSpace(list[start:match[0]]))
		start = match[0] + 1
	}
	return append(urls, strings.TrimSpace(list[start:]))
}

// Redact returns a URL as listings show it.
func Redact(rawURL string) string { return redact.URL(rawURL) }
