package destination

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
)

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
