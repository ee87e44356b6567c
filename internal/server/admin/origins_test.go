package admin

import (
	"strings"
	"testing"

	"latlng/internal/config"
	"latlng/internal/site"
)

func TestAListedOriginMayUseThePort(t *testing.T) {
	const origin = "https://maps.example"
	c := start(t, withUsers, func(c *config.Config) { c.HTTPAllowOrigins = site.Origins{origin} })
	preflight := c.with("Access-Control-Request-Method", "DELETE")
	allowed := preflight.with("Origin", origin).do(204, "OPTIONS /hooks/yard")
	if h := allowed.header; !strings.Contains(h.Get("Access-Control-Allow-Methods"), "DELETE") || !strings.Contains(h.Get("Access-Control-Allow-Headers"), "Authorization") {
		t.Errorf("the preflight got %v", h)
	}
	for _, r := range []response{allowed, c.as("writer").with("Origin", origin).do(201, "POST /hooks", yard), c.with("Origin", origin).do(401, "GET /hooks")} {
		if got := r.header.Get("Access-Control-Allow-Origin"); got != origin {
			t.Errorf("%s may be read by %q", r.line, got)
		}
	}
	preflight.with("Origin", "https://elsewhere.invalid").do(403, "OPTIONS /hooks/yard")
	c.do(405, "OPTIONS /hooks/yard")
}

func TestAnotherSitesGetWithoutAnOrigin(t *testing.T) {
	page := start(t).with("Sec-Fetch-Site", "cross-site")
	page.with("Sec-Fetch-Dest", "image").do(403, "GET /hooks")
	page.with("Sec-Fetch-Dest", "document").do(200, "GET /metrics")
}

func TestAnotherSiteCannotReportAPositionByGet(t *testing.T) {
	const report = "GET /collections/vans/osmand?id=a&lat=1&lon=2"
	c := start(t)
	page, browser := c.with("Sec-Fetch-Site", "cross-site"), c.with("User-Agent", "Mozilla/5.0")
	page.with("Sec-Fetch-Dest", "image").do(403, report)
	page.with("Sec-Fetch-Dest", "document").do(403, report)
	c.with("Origin", "https://elsewhere.invalid").do(403, report)
	browser.do(403, report)
	browser.do(404, "GET /collections/vans/objects/a")

	browser.with("Sec-Fetch-Site", "none").do(200, report)
	c.with("User-Agent", "OsmAnd~ 5.0").do(200, report)
	start(t, withPhones).with("User-Agent", "Mozilla/5.0").do(200, report+"&user=phones&password=pw")
}
