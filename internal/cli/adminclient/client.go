// Package adminclient calls a server's HTTP port on behalf of the command line.
package adminclient

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
)

// A Client reaches one server.
type Client struct {
	Addr     string
	TLS      *tls.Config // nil for plain HTTP
	User     string
	Password string // without a user, it is a bearer token
}

// A Request names a route.
type Request struct {
	Method string
	Path   []string // its segments, unescaped
	Query  url.Values
}

// A Refusal is an answer other than 200.
type Refusal struct {
	Status int
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// Open makes a request and returns the body of its answer, which the caller closes.
func (c *Client) Open(ctx context.Context, r Request) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, c.url(r), nil)
	if err != nil {
		return nil, err
	}
	if c.User != "" {
		request.SetBasicAuth(c.User, c.Password)
	} else if c.Password != "" {
		request.Header.Set("Authorization", "Bearer "+c.Password)
	}
	// A transport alone follows no redirect, and this one uses no proxy: credentials go to Addr or nowhere.
	response, err := (&http.Transport{TLSClientConfig: c.TLS, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // failing that, the status will do
	reason := gjson.GetBytes(body, "error").Str
	if reason == "" {
		reason = fmt.Sprintf("%s answered %s: %.200s", c.Addr, response.Status, strings.TrimSpace(string(body)))
	}
	return nil, &Refusal{response.StatusCode, reason}
}

func (c *Client) url(r Request) string {
	u := "http://" + c.Addr
	if c.TLS != nil {
		u = "https://" + c.Addr
	}
	for _, segment := range r.Path {
		// Dots too, or a hook named ".." would be a step up.
		u += "/" + strings.ReplaceAll(url.PathEscape(segment), ".", "%2E")
	}
	if len(r.Query) > 0 {
		u += "?" + r.Query.Encode()
	}
	return u
}
