// Package redact hides the credentials in an endpoint's URL. It imports no client, so that the
// log's records and the command line can use it.
package redact

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
)

// Hidden stands for a credential. It is what url.Redacted writes.
const Hidden = "xxxxx"

// secretOption matches more names than any scheme accepts, because a URL that is refused is still
// shown by MONITOR.
var secretOption = regexp.MustCompile(`(?i)pass|pwd|token|secret|access.?key|api.?key`)

var (
	plainName = regexp.MustCompile(`(?i)^(stream|local)://[^?]*$`)
	sqsHost   = regexp.MustCompile(`(?i)(^|\.)sqs(-fips)?\.(.*\.)?amazonaws\.com`)
	// strayLogin is an @ in the name of an option, or after a comma.
	strayLogin = regexp.MustCompile(`(^|&)[^=&]*@|,[^&]*@`)
)

// URL returns an endpoint as listings show it. A user with no password is hidden too, since it is
// usually a token. A webhook's query belongs to its receiver, and is shown as it is.
func URL(endpoint string) string {
	if plainName.MatchString(endpoint) {
		return endpoint
	}
	u, err := url.Parse(endpoint)
	if err != nil || u.Opaque != "" && strings.Contains(endpoint, "@") {
		return Hidden
	}
	query := u.RawQuery
	if u.Scheme != "http" && u.Scheme != "https" || sqsHost.MatchString(u.Hostname()) {
		if HasStrayLogin(u) {
			return Hidden
		}
		u.RawQuery = options(query)
	}
	if u.User == nil && u.RawQuery == query {
		return endpoint
	}
	if password, _ := u.User.Password(); u.User != nil && password == "" {
		u.User = url.User(Hidden)
	}
	return u.Redacted()
}

// HasStrayLogin reports whether a broker's URL has an @ that may end a login outside its place. That
// happens when a password holds a raw /, ? or #, and when the second URL of a list has no scheme.
func HasStrayLogin(u *url.URL) bool {
	return strings.Contains(cmp.Or(u.RawPath, u.EscapedPath())+u.Fragment, "@") ||
		strayLogin.MatchString(u.RawQuery) || u.Path == "" && strings.Contains(u.RawQuery, "@")
}

func options(query string) string {
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		holdsLogin := strings.Contains(value, "://") && strings.Contains(value, "@")
		if plain, err := url.QueryUnescape(name); value != "" && (err != nil || holdsLogin || secretOption.MatchString(plain)) {
			pairs[i] = name + "=" + Hidden
		}
	}
	return strings.Join(pairs, "&")
}
