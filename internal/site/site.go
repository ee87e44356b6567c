// Package site keeps other sites' pages from using a port through their visitors' browsers.
//
// A browser names the page behind a request in Origin, but not for a plain GET, such as that of an image,
// a link or a form. For those it sends Sec-Fetch-Site, and that only to HTTPS and loopback addresses. A page
// that has pointed its own domain at this machine passes both tests, but its Host gives it away.
// None of them can add a credential, so a port that asks for one has less to fear.
package site

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	errForeignOrigin = errors.New("a page on another site cannot use this port, unless its origin is in http_allow_origins")
	errUnnamedOrigin = errors.New("a page on another site cannot use this port without an Origin header that is in http_allow_origins")
	errUnknownPage   = errors.New("with no credential set, this port refuses a browser that does not say which page sent it")
	errForeignHost   = errors.New("with no credential set, this port answers only to localhost or an IP address, or to a host and port that are in http_allow_origins")
)

// Origins are the other sites whose pages may use a port, each as browsers write it.
type Origins []string

const everyOrigin = "*"

var originSyntax = regexp.MustCompile(`^([a-z][a-z0-9+.-]*)://([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:[1-9][0-9]{0,4})?/?$`)

// ParseOrigins reads a list with commas or spaces between its items.
func ParseOrigins(text string) (list Origins, err error) {
	for item := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		if item == everyOrigin {
			list = append(list, item)
			continue
		}
		parts := originSyntax.FindStringSubmatch(strings.ToLower(item))
		if parts == nil {
			return nil, fmt.Errorf("%q is not * or an origin, such as https://maps.example.com or http://localhost:3000", item)
		}
		scheme, host, port := parts[1], parts[2], parts[3]
		if scheme+port == "http:80" || scheme+port == "https:443" { // browsers leave these out
			port = ""
		}
		list = append(list, scheme+"://"+host+port)
	}
	return list, nil
}

// Rules say what is at stake in a request.
type Rules struct {
	Allowed Origins
	Guarded bool // the port asks for a credential
	Writes  bool // the request may change something, even as a GET
	// PrivateNames lets a client that is not a browser use a name of the local network, such as a container's.
	PrivateNames bool
}

// Admit returns why a request is refused. For a page of an allowed origin, it adds the headers
// that let the page read the response.
func (rules Rules) Admit(r *http.Request, response http.Header) error {
	if len(rules.Allowed) > 0 {
		response.Set("Vary", "Origin")
	}
	origin, everyone := r.Header.Get("Origin"), slices.Contains(rules.Allowed, everyOrigin)
	switch {
	case origin != "" && (everyone || slices.Contains(rules.Allowed, origin)):
		response.Set("Access-Control-Allow-Origin", origin)
		response.Set("Access-Control-Expose-Headers", "*")
	case origin != "" && !sameHost(origin, r):
		return errForeignOrigin
	case origin == "" && !everyone:
		if err := rules.admitUnnamed(r); err != nil {
			return err
		}
	}
	if !rules.Guarded && !everyone && !rules.trustsHost(r) {
		return errForeignHost
	}
	return nil
}

// trustsHost reports whether the name by which a request reached the port is one that a stranger's page cannot have.
func (rules Rules) trustsHost(r *http.Request) bool {
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	_, notAnAddress := netip.ParseAddr(host)
	return notAnAddress == nil || host == "" || host == "localhost" ||
		// Neither test is enough: a page may set User-Agent towards its own host, and a neighbour may answer for a private name.
		rules.PrivateNames && privateName.MatchString(host) && !fromBrowser(r) ||
		slices.ContainsFunc(rules.Allowed, func(origin string) bool { return sameHost(origin, r) })
}

// privateName matches the names that the public DNS does not have: a single label, and those that Docker,
// Kubernetes, Consul, clouds and home networks give out.
var privateName = regexp.MustCompile(`^(?:[^.]+|.+\.(?:internal|local|localhost|svc|consul|home\.arpa)\.?)$`)

// fromBrowser goes by User-Agent. PowerShell's begins as a browser's does.
func fromBrowser(r *http.Request) bool {
	return strings.HasPrefix(r.UserAgent(), "Mozilla/") && !strings.Contains(r.UserAgent(), "PowerShell/")
}

// admitUnnamed judges a request that has no Origin. Referer cannot stand in for that: it still names an
// allowed page after a third party has redirected that page's request here.
func (rules Rules) admitUnnamed(r *http.Request) error {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none": // the port's own page, or the address bar
	case "":
		// A page can hide its Referer, but cannot change the User-Agent without sending an Origin.
		if rules.Writes && !rules.Guarded && fromBrowser(r) {
			return errUnknownPage
		}
	default:
		// Following a link shows the response only to the visitor.
		if rules.Writes || r.Header.Get("Sec-Fetch-Dest") != "document" {
			return errUnnamedOrigin
		}
	}
	return nil
}

func sameHost(origin string, r *http.Request) bool {
	u, err := url.Parse(origin)
	return err == nil && u.Host != "" && strings.EqualFold(u.Host, r.Host)
}

// AnswerPreflight adds the headers that let an admitted page send these methods, with a credential.
func AnswerPreflight(response http.Header, methods string) {
	response.Set("Access-Control-Allow-Methods", methods)
	response.Set("Access-Control-Allow-Headers", "*, Authorization")
	response.Set("Access-Control-Max-Age", "600")
}
