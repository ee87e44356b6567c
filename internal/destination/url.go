package destination

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"latlng/internal/destination/redact"
)

// A URL is a broker's URL as its scheme reads it. Its methods record the first fault that they find,
// so that a scheme can read all that it needs and leave the check to Err.
type URL struct {
	*url.URL
	restricted bool
	options    url.Values
	known      []string // the options that the scheme has asked for
	err        error
}

// NewURL begins to read a URL, for a hook whose author is not an admin if restricted.
func NewURL(parsed *url.URL, restricted bool) *URL {
	u := &URL{URL: parsed, restricted: restricted}
	var err error
	if u.options, err = url.ParseQuery(parsed.RawQuery); err != nil {
		u.Refuse("the options are malformed: percent-encode any ';' or '%%' in them")
	}
	if strings.Contains(cmp.Or(parsed.RawPath, parsed.EscapedPath())+parsed.RawQuery, ",") {
		u.Refuse("the URL holds a comma: begin each URL of a list with its scheme, or write %%2C for a comma in a name or an option")
	}
	// Either is likely to be part of a password, which would then be listed.
	if parsed.Fragment != "" || redact.HasStrayLogin(parsed) {
		u.Refuse("percent-encode what is part of a password or a name: '@' as %%40, '/' as %%2F, '?' as %%3F and '#' as %%23")
	}
	return u
}

// Err returns the first fault, or else names an option that the scheme did not ask for.
func (u *URL) Err() error {
	for _, name := range slices.Sorted(maps.Keys(u.options)) {
		if !slices.Contains(u.known, name) {
			u.Refuse("unknown option '%.40s': %s:// takes %s", name, u.Scheme, cmp.Or(strings.Join(u.known, ", "), "none"))
		}
	}
	return u.err
}

// Refuse records a fault. It must not quote a credential.
func (u *URL) Refuse(format string, a ...any) { u.err = cmp.Or(u.err, fmt.Errorf(format, a...)) }

// NeedsAdmin refuses, for a restricted hook, something that would use the server's own means.
func (u *URL) NeedsAdmin(what string) {
	if u.restricted {
		u.Refuse("only an admin may use %s", what)
	}
}

// Address returns the host and port.
func (u *URL) Address(defaultPort string) string {
	address, err := Address(u.URL, defaultPort)
	u.err = cmp.Or(u.err, err)
	return address
}

// Login returns the user and password before the host, which may be empty.
func (u *URL) Login() (user, password string) {
	password, _ = u.User.Password()
	return u.User.Username(), password
}

// Segments returns the parts of the path, at least one. As in Tile38, a plus sign is a space.
func (u *URL) Segments() []string {
	segments := strings.Split(strings.TrimPrefix(cmp.Or(u.RawPath, u.EscapedPath()), "/"), "/")
	for i, segment := range segments {
		segments[i], _ = url.QueryUnescape(segment) // url.Parse has checked the escapes
	}
	return segments
}

// Has reports whether an option is given.
func (u *URL) Has(name string) bool {
	if !slices.Contains(u.known, name) {
		u.known = append(u.known, name)
	}
	return u.options.Has(name)
}

// Text returns an option. Of a repeated one, the first counts.
func (u *URL) Text(name, otherwise string) string {
	if !u.Has(name) {
		return otherwise
	}
	return u.options.Get(name)
}

// Bool returns an option, which is true if it has no value. Except in on and off, only its first
// character counts, which takes in each of Tile38's spellings.
func (u *URL) Bool(name string, otherwise bool) bool {
	if !u.Has(name) {
		return otherwise
	}
	value := strings.ToLower(cmp.Or(u.options.Get(name), "true"))
	if value == "on" || value == "off" {
		return value == "on"
	}
	first := value[:1]
	if !strings.ContainsAny(first, "0123456789tyfn") {
		u.Refuse("the option '%s' must be true or false", name)
	}
	return !strings.ContainsAny(first, "0fn")
}

// Int returns an option that must be from least to most.
func (u *URL) Int(name string, otherwise, least, most int) int {
	if !u.Has(name) {
		return otherwise
	}
	n, err := strconv.Atoi(u.options.Get(name))
	if err != nil || n < least || n > most {
		u.Refuse("the option '%s' must be from %d to %d", name, least, most)
	}
	return n
}

// File returns an option that names one of the server's files.
func (u *URL) File(name string) string {
	path := u.Text(name, "")
	if path != "" {
		u.NeedsAdmin("the option '" + name + "', which reads a file of the server's")
	}
	return path
}

// TLS returns the files in cacert and the two named options, or nil for a connection without TLS.
// To name a file asks for TLS too, so that no one who did is left in plain text.
func (u *URL) TLS(secure bool, certOption, keyOption string) *TLS {
	t := TLS{u.File("cacert"), u.File(certOption), u.File(keyOption)}
	if (t.Cert == "") != (t.Key == "") {
		u.Refuse("the options '%s' and '%s' go together", certOption, keyOption)
	}
	if !secure && t == (TLS{}) {
		return nil
	}
	return &t
}

// Address checks a URL's host and port, and joins them.
func Address(u *url.URL, defaultPort string) (string, error) {
	port := cmp.Or(u.Port(), defaultPort)
	switch n, err := strconv.ParseUint(port, 10, 16); {
	case u.Hostname() == "":
		return "", errors.New("the URL has no host")
	case strings.ContainsFunc(u.Host, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", errors.New("the host must be ASCII: give an international name as punycode")
	case strings.Contains(u.Host, ","):
		return "", errors.New("the host holds a comma: begin each URL of a list with its scheme")
	case err != nil || n == 0:
		return "", errors.New("the port must be from 1 to 65535")
	}
	return net.JoinHostPort(u.Hostname(), port), nil
}
