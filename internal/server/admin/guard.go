package admin

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"latlng/internal/access"
)

var (
	errForeignOrigin = &failure{status: http.StatusForbidden, text: "a page on another site cannot use this port"}
	errForeignHost   = &failure{status: http.StatusForbidden, text: "with no credential set, this port answers only to localhost or an IP address"}
)

// checkSite keeps other sites' pages out. A browser names such a page in Origin, unless the page has
// pointed its own domain at this machine. Then Host gives it away, or else it lacks the credential.
func checkSite(r *http.Request, guarded bool) error {
	if origin := r.Header.Get("Origin"); origin != "" {
		u, err := url.Parse(origin)
		if err != nil || !strings.EqualFold(u.Host, r.Host) {
			return errForeignOrigin
		}
	}
	if !guarded && !localHost(r.Host) {
		return errForeignHost
	}
	return nil
}

// localHost reports whether a Host header is one that no DNS server can point elsewhere.
func localHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	_, err := netip.ParseAddr(host)
	return err == nil || host == "" || strings.EqualFold(host, "localhost")
}

// signIn returns the request's user. A port that asks for no credential ignores any that is given.
func signIn(r *http.Request, policy *access.Policy, throttle *access.Throttle) (*access.User, error) {
	if user := policy.Anonymous(access.HTTP); user != nil {
		return user, nil
	}
	credential := r.Header.Get("Authorization")
	if name, password, ok := r.BasicAuth(); ok {
		return throttle.SignIn(r.RemoteAddr, credential, func() (*access.User, error) { return policy.Login(name, password) })
	}
	if scheme, token, _ := strings.Cut(credential, " "); strings.EqualFold(scheme, "Bearer") {
		return throttle.SignIn(r.RemoteAddr, credential, func() (*access.User, error) { return policy.Bearer(token) })
	}
	return nil, access.ErrAuthRequired
}
