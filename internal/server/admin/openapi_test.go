package admin

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"latlng/internal/access"
)

var description = sync.OnceValue(func() *openapi3.T {
	openapi3filter.RegisterBodyDecoder(geoJSON, openapi3filter.JSONBodyDecoder)
	openapi3filter.RegisterBodyDecoder("text/event-stream", openapi3filter.PlainBodyDecoder)
	doc, err := openapi3.NewLoader().LoadFromData(openAPI)
	if err != nil {
		panic(err)
	}
	return doc
})

// succeeded holds the patterns of the routes whose successful reply some test has checked.
var succeeded sync.Map

// TestMain fails a run of all the tests that leaves any route's reply unchecked.
func TestMain(m *testing.M) {
	code := m.Run()
	whole := !slices.ContainsFunc([]string{"test.run", "test.skip", "test.list"}, func(name string) bool {
		return flag.Lookup(name).Value.String() != ""
	})
	for _, r := range routes() {
		if _, ok := succeeded.Load(r.method + " " + r.path); !ok && whole {
			fmt.Printf("no test checks a successful reply of %s %s\n", r.method, r.path)
			code = 1
		}
	}
	os.Exit(code)
}

// conforms holds a response, and the body of a request that succeeded, to the description.
func (c client) conforms(r *http.Response, sent string, body []byte) {
	c.t.Helper()
	_, pattern := c.handler.mux.Handler(r.Request)
	method, path, routed := strings.Cut(pattern, " ")
	if !routed {
		return
	}
	item := description().Paths.Value(path)
	operation := item.GetOperation(method)
	input := &openapi3filter.RequestValidationInput{
		Request: r.Request.Clone(c.t.Context()),
		Route:   &routers.Route{Spec: description(), Path: path, PathItem: item, Method: method, Operation: operation},
	}
	output := &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: r.StatusCode, Header: r.Header, Options: &openapi3filter.Options{IncludeResponseStatus: true},
	}
	if err := openapi3filter.ValidateResponse(c.t.Context(), output.SetBodyBytes(body)); err != nil {
		c.t.Errorf("%s: %v", pattern, err)
	}
	if r.StatusCode >= 300 {
		return
	}
	succeeded.Store(pattern, true)
	if operation.RequestBody != nil {
		input.Request.Body = io.NopCloser(strings.NewReader(strings.TrimPrefix(sent, "\ufeff")))
		if err := openapi3filter.ValidateRequestBody(c.t.Context(), input, operation.RequestBody.Value); err != nil {
			c.t.Errorf("%s: %v", pattern, err)
		}
	}
}

func TestDescriptionHasExactlyTheRoutes(t *testing.T) {
	check(t, description().Validate(t.Context()))
	summary := func(method, path string, role any, query []string) string {
		return fmt.Sprint(method, " ", path, " ", role, " ", slices.Sorted(slices.Values(query)))
	}
	described := map[string]bool{}
	for path, item := range description().Paths.Map() {
		for method, operation := range item.Operations() {
			var query []string
			for _, p := range operation.Parameters {
				query = append(query, p.Value.Name)
			}
			role, guarded := operation.Extensions["x-role"]
			if !guarded {
				role = access.Anyone
			}
			described[summary(method, path, role, query)] = true
		}
	}
	for _, r := range routes() {
		want := summary(r.method, r.path, r.role, r.query)
		if !described[want] {
			t.Errorf("not described: %s", want)
		}
		delete(described, want)
	}
	for extra := range maps.Keys(described) {
		t.Errorf("not served: %s", extra)
	}
	start(t).do(200, "GET /openapi.json").has("info.title", `"latlng"`)
}
