package admin

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"latlng/internal/access"
)

const whereToReport = "send positions to /collections/{key}/osmand from OsmAnd or Traccar Client, " +
	"to /collections/{key}/owntracks from OwnTracks, or else to /collections/{key}/objects"

// lingerTime is how long the ingest port goes on reading a request that it has refused. Were it to
// close at once, the client might lose the reply.
const lingerTime = time.Second

// Ingest returns the handler of the ingest port, which has only the routes that the report role may use.
func (h *Handler) Ingest() http.Handler {
	var public []route
	for _, r := range routes() {
		if serve := r.serve; r.role == access.Report {
			r.serve = func(x *exchange) error {
				x.w.Header().Del("Connection")
				x.maxBody = x.settings.IngestMaxBodySize
				return serve(x)
			}
			public = append(public, r)
		}
	}
	mux := new(http.ServeMux)
	h.register(mux, public, "no such route: "+whereToReport)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Only a client that has signed in may keep its connection, or take its time over a body.
		w.Header().Set("Connection", "close")
		if mux.ServeHTTP(w, r); w.Header().Get("Connection") != "" {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(lingerTime)) // it fails on a closed connection
		}
	})
}

// CatchStrayReports refuses a report that is sent to /, as Traccar's are, and passes on other requests.
// The console's page would tell the phone that its report was stored.
func (h *Handler) CatchStrayReports(next http.Handler) http.Handler {
	refuse := h.handle(route{serve: func(*exchange) error {
		return &failure{status: http.StatusNotFound, text: "nothing was stored: " + whereToReport}
	}})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" && (r.Method == http.MethodPost || r.Method == http.MethodPut ||
			slices.ContainsFunc([]string{"id", "deviceid", "lat", "latitude", "location"}, r.URL.Query().Has)) {
			refuse(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

var errURLCredential = fmt.Errorf("%w, or the user's role is not report, which is the only one that may sign in by the URL", access.ErrInvalidPassword)

// admitReport is admit for the routes that store positions. It takes any credential out of the query.
func (x *exchange) admitReport(policy *access.Policy) error {
	query, err := url.ParseQuery(x.r.URL.RawQuery)
	if err != nil { // its text could quote a password
		return badMemberf("", "invalid query: percent-encode each %% and ; in its values")
	}
	name, password, inURL := query.Get("user"), query.Get("password"), query.Has("password")
	query.Del("user")
	query.Del("password")
	x.query = query

	var user *access.User
	if throttle := x.handler.config.Throttle; !inURL || !policy.Guards(access.HTTP) {
		user, err = signIn(x.r, policy, throttle)
	} else {
		// URLs end up in the logs of proxies, so a credential that can do more is not accepted in one.
		user, err = throttle.SignIn(x.r.RemoteAddr, name+":"+password, func() (*access.User, error) {
			if user, err := policy.Login(name, password); err == nil && user.Role == access.Report {
				return user, nil
			}
			return nil, errURLCredential
		})
	}
	if err != nil {
		return err
	}
	return cmp.Or(x.actAs(user), user.Allow(access.Report))
}
