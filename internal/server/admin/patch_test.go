package admin

import (
	"strings"
	"testing"
)

func TestPatchChangesOnlyWhatItNames(t *testing.T) {
	full := edited(yard, "failover", `["https://me:pw@spare.invalid/?a,b"]`, "secret", `"`+secret+`"`, "headers", `{"X-A":"1","X-B":"2"}`,
		"timeout_ms", "900", "retries", "3", "schedule", `["1d"]`, "rate", "5", "order", `"none"`, "body", `"thin"`, "hold", `"90m"`, "batch", "7",
		"meta.a", `"b"`, "ttl_s", "3600")
	for path, body := range map[string]string{"/hooks/yard": full, "/subscriptions/yard": edited(full, "geofence", "", "events", `["object.*"]`)} {
		c := start(t)
		c.do(201, "PUT "+path, body).has("[schedule,hold,batch]", `[["24h"],"1h30m",7]`)
		want := strings.TrimSpace(c.do(200, "GET "+path).body)
		// Each patch is followed by the edits that it must make to the definition.
		for _, step := range [][]string{
			{`{}`},
			{`{"secret":"xxxxx","headers":{"X-A":"xxxxx"},"failover":["https://me:xxxxx@spare.invalid/?a,b"]}`},
			{`{"endpoint":"https://new.invalid/"}`, "endpoint", `"https://new.invalid/"`},
			{`{"failover":["https://other.invalid/"]}`, "failover", `["https://other.invalid/"]`},
			{`{"headers":{"x-a":null,"X-C":"3"}}`, "headers", `{"X-B":"xxxxx","X-C":"xxxxx"}`},
			{`{"hold":"0","batch":1000,"retries":"forever"}`, "hold", `"0s"`, "batch", "1000", "retries", `"forever"`},
			{`{"timeout_ms":5,"rate":null}`, "timeout_ms", "5", "rate", ""},
			{`{"failover":null,"headers":null,"timeout_ms":null,"retries":null}`, "failover", "", "headers", "", "timeout_ms", "", "retries", ""},
			{`{"schedule":null,"order":null,"body":null,"hold":null,"batch":null}`, "schedule", "", "order", "", "body", "", "hold", "", "batch", ""},
		} {
			want = edited(want, step[1:]...)
			c.do(200, "PATCH "+path, step[0]).has("@this", edited(want, "geofence", ""))
			c.do(200, "GET "+path).has("@this", want)
		}
	}
}

func TestPatchRefusals(t *testing.T) {
	c := start(t, withUsers).as("default")
	c.do(201, "POST /hooks", edited(yard, "headers.X-Key", `"private"`, "secret", `"`+secret+`"`))
	c.do(201, "POST /subscriptions", `{"name":"audit","endpoint":"https://example.invalid","events":["*"]}`)
	before := strings.TrimSpace(c.do(200, "GET /hooks/yard").body)
	for body, member := range map[string]string{
		`{"collection":"other"}`: "collection", `{"geofence":null}`: "geofence", `{"name":"yard"}`: "name", `{"timeout":5}`: "timeout",
		`{"endpoint":null}`: "endpoint", `{"endpoint":"ftp://a.invalid"}`: "endpoint", `{"endpoint":"http://a.invalid,http://b.invalid"}`: "endpoint",
		`{"failover":[""]}`: "failover.0", `{"hold":3600}`: "hold", `{"hold":""}`: "hold", `{"batch":0}`: "batch", `{"batch":1001}`: "batch",
		`{"headers":{"Host":"a"}}`: "headers", `{"headers":{"X-New":"xxxxx"}}`: "headers.X-New", `{"secret":"short"}`: "secret",
	} {
		c.do(400, "PATCH /hooks/yard", body).has("member", `"`+member+`"`)
	}
	c.do(400, "PATCH /hooks/yard", "")
	c.do(400, "PATCH /subscriptions/audit", `{"secret":null}`).has("member", `"secret"`)
	c.do(404, "PATCH /subscriptions/yard", "{}")
	c.do(404, "PATCH /hooks/audit", "{}")
	c.do(405, "PATCH /channels/yard", "{}")
	c.as("reader").do(403, "PATCH /hooks/yard", "{}")
	c.as("acme").do(404, "PATCH /hooks/yard", "{}")
	c.as("writer").do(400, "PATCH /hooks/yard", `{"endpoint":"https://mine.invalid"}`).has("member", `"headers.X-Key"`)
	c.do(200, "GET /hooks/yard").has("@this", before)
	c.as("writer").do(200, "PATCH /hooks/yard", `{"secret":null}`).has("[secret,restricted]", "[true]")
}
