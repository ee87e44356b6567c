// Package console is the web console: a page of static files that does everything through the HTTP API.
//
// The files are plain ES modules, served as they are written. They hold no data, so anyone may fetch
// them; the page then signs in to the API like any other client.
package console

import (
	"embed"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"path"
)

//go:embed web
var files embed.FS

// Handler serves the page at / and its files under /console/, and gives other requests to api.
// The page may load images from the host of tileURL, which is empty if there are no tiles.
func Handler(tileURL string, api http.Handler) http.Handler {
	web, _ := fs.Sub(files, "web") // the name is valid
	policy := securityPolicy(tileURL)
	serve := func(name string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", policy)
			w.Header().Set("Content-Type", contentType(name))
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Referrer-Policy", "strict-origin")
			w.Header().Set("Cache-Control", "no-cache")
			http.ServeFileFS(w, r, web, name)
		}
	}
	mux := http.NewServeMux()
	mux.Handle("/", api)
	mux.Handle("GET /{$}", serve("index.html"))
	_ = fs.WalkDir(web, ".", func(name string, entry fs.DirEntry, _ error) error { // embedded files can always be read
		if !entry.IsDir() && name != "index.html" {
			mux.Handle("GET /console/"+name, serve(name))
		}
		return nil
	})
	return mux
}

func contentType(name string) string {
	if kind := mime.TypeByExtension(path.Ext(name)); kind != "" {
		return kind
	}
	return "text/plain; charset=utf-8"
}

func securityPolicy(tileURL string) string {
	images := "'self'"
	if u, err := url.Parse(tileURL); err == nil && u.Host != "" {
		// Leaflet cancels a tile by pointing it at an empty data: image.
		images += " data: " + u.Scheme + "://" + u.Host
	}
	return "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src " + images +
		"; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
}
