package admin

import (
	"net/http"
	"strings"

	"latlng/internal/access"
	"latlng/internal/site"
)

// checkSite keeps out the pages of sites that are not in http_allow_origins.
func (x *exchange) checkSite(role access.Role) error {
	// A browser names its page with any method but these two, and they change nothing on a route for readers or admins.
	plain := x.r.Method == http.MethodGet || x.r.Method == http.MethodHead
	writes := plain && role != access.Anyone && role != access.Read && role != access.Admin
	rules := site.Rules{Allowed: x.settings.HTTPAllowOrigins, Guarded: x.settings.Access.Guards(access.HTTP), Writes: writes}
	if err := rules.Admit(x.r, x.w.Header()); err != nil {
		return &failure{status: http.StatusForbidden, text: err.Error()}
	}
	return nil
}

// otherMethods returns the route of a path for all methods but its own. A browser asks with
// OPTIONS whether another site's page may use those.
func otherMethods(own string) route {
	return route{serve: func(x *exchange) error {
		if x.r.Method == http.MethodOptions && x.r.Header.Get("Access-Control-Request-Method") != "" {
			site.AnswerPreflight(x.w.Header(), own)
			x.w.WriteHeader(http.StatusNoContent)
			return nil
		}
		x.w.Header().Set("Allow", own)
		return &failure{status: http.StatusMethodNotAllowed, text: "this path takes " + own}
	}}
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
