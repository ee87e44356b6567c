package http

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"

	"latlng/internal/destination"
)

// Limits leaves a byte of a batch's MiB for its second bracket.
var Limits = destination.Limits{Bytes: 1<<20 - 1, InOrder: true}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// A Target is a parsed webhook URL.
type Target struct {
	address string // host:port
	secure  bool
	head    string // the request line from the path on, Host and any credentials
}

// Parse checks an http:// or https:// URL.
func Parse(u *url.URL) (*Target, error) {
	address, err := destination.Address(u, defaultPorts[u.Scheme])
	if err != nil {
		return nil, err
	}
	// EscapedPath would decode a %2F in a path that also holds something unescaped.
	resource := cmp.Or(u.RawPath, u.EscapedPath(), "/")
	if u.ForceQuery || u.RawQuery != "" {
		resource += "?" + u.RawQuery
	}
	head := escape(resource) + " HTTP/1.1\r\nHost: " + u.Host + "\r\n" + authorization("Authorization", u.User)
	return &Target{address, u.Scheme == "https", head}, nil
}

// Address returns the target's host and port.
func (t *Target) Address() string { return t.address }

// authorization returns the header line for a URL's credentials, if it has any.
func authorization(name string, user *url.Userinfo) string {
	if user == nil {
		return ""
	}
	password, _ := user.Password()
	return name + ": Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)) + "\r\n"
}

// escape percent-encodes the bytes that a request line may not hold, and keeps the escapes that are
// there. Brackets stay, as browsers leave them.
func escape(resource string) string {
	var b strings.Builder
	for i, c := range []byte(resource) {
		if c <= ' ' || c > '~' || strings.IndexByte("\"<>\\^`{|}", c) >= 0 || c == '%' && !beginsWithEscape(resource[i:]) {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

func beginsWithEscape(text string) bool {
	_, err := url.PathUnescape(text[:min(len(text), 3)])
	return err == nil
}
