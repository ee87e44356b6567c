package console_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"latlng/internal/server/console"
)

func get(tileURL, path string) *httptest.ResponseRecorder {
	api := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	w := httptest.NewRecorder()
	console.Handler(tileURL, api).ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w
}

func TestServesItsFilesAndLeavesTheRest(t *testing.T) {
	for path, kind := range map[string]string{"/": "text/html", "/console/main.js": "javascript", "/console/vendor/leaflet/LICENSE": "text/plain"} {
		if w := get("", path); w.Code != http.StatusOK || !strings.Contains(w.Header().Get("Content-Type"), kind) {
			t.Errorf("%s: got %d, %v", path, w.Code, w.Header())
		}
	}
	for _, path := range []string{"/hooks", "/console/", "/console/map", "/console/none.js"} {
		if w := get("", path); w.Code != http.StatusTeapot {
			t.Errorf("%s: got %d from the console", path, w.Code)
		}
	}
}

func TestBaseMapIsSmall(t *testing.T) {
	size := 0
	for _, name := range []string{"land.bin", "borders.bin", "cities.json"} {
		w := get("", "/console/basemap/"+name)
		if size += w.Body.Len(); w.Code != http.StatusOK {
			t.Errorf("%s: got %d", name, w.Code)
		}
	}
	if size >= 1e6 {
		t.Errorf("the base map has %d bytes", size)
	}
}

func TestPolicyAdmitsOnlyTheTileHost(t *testing.T) {
	for tileURL, images := range map[string]string{
		"": "img-src 'self';",
		"https://tiles.example:8443/{z}/{x}/{y}.png?key=k": "img-src 'self' data: https://tiles.example:8443;",
	} {
		policy := get(tileURL, "/").Header().Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") || !strings.Contains(policy, images) {
			t.Errorf("with tiles %q: %s", tileURL, policy)
		}
	}
}
