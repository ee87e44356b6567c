package sender

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// A Target is a parsed endpoint URL.
type Target struct {
	route route
	head  string // the request line, Host and any credentials

	// HasCredentials says that the URL supplies an Authorization header.
	HasCredentials bool
	// Name is the URL without credentials or fragment, which is safe to show.
	Name string
}

// A route is all that decides whether two requests may share a connection.
type route struct {
	address    string // host:port
	secure     bool
	restricted bool
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// Parse checks an endpoint URL. Its errors never quote the URL, which may hold a password.
func Parse(rawURL string) (*Target, error) {
	u, err := url.Parse(rawURL)
	if err != nil || strings.Contains(rawURL, " ") {
		return nil, errors.New("not a valid URL")
	}
	port, known := defaultPorts[u.Scheme]
	switch {
	case u.Scheme == "":
		return nil, errors.New("the URL must begin with http:// or https://")
	case !known:
		return nil, fmt.Errorf("the scheme '%s' is not supported: use http:// or https://", u.Scheme)
	case u.Hostname() == "":
		return nil, errors.New("the URL has no host")
	case strings.ContainsFunc(u.Host, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, errors.New("the host must be ASCII: give an international name as punycode")
	}
	port = cmp.Or(u.Port(), port)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return nil, errors.New("the port must be from 1 to 65535")
	}

	t := &Target{
		route:          route{address: net.JoinHostPort(u.Hostname(), port), secure: u.Scheme == "https"},
		head:           "POST " + u.RequestURI() + " HTTP/1.1\r\nHost: " + u.Host + "\r\n",
		HasCredentials: u.User != nil,
		Name:           u.Scheme + "://" + u.Host + u.RequestURI(),
	}
	if t.HasCredentials {
		password, _ := u.User.Password()
		t.head += "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)) + "\r\n"
	}
	return t, nil
}

// Address returns the target's host and port.
func (t *Target) Address() string { return t.route.address }
