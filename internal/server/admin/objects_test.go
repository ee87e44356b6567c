package admin

import (
	"testing"

	"latlng/internal/config"
)

func TestObjectsAsFeatures(t *testing.T) {
	c := start(t)
	feature := `{"type":"Feature","id":7,"geometry":` + triangle + `,"properties":{"name":"yard","n":1}}`
	for set, want := range map[string]string{
		`FIELD n 5 FIELD "s x POINT 1 2`: point + `,"properties":{"\"s":"x","n":5}`,
		"FIELD n 2 OBJECT " + feature:    triangle + `,"properties":{"name":"yard","n":2}`,
		`STRING a"b`:                     `null,"text":"a\"b","properties":{}`,
		`OBJECT {"type":"FeatureCollection","features":[{"type":"Feature","geometry":null},` + feature + `]}`: `{"type":"GeometryCollection","geometries":[` + triangle + `]},"properties":{}`,
	} {
		c.command("DROP k")
		c.command("SET k a/b " + set)
		c.do(200, "GET /collections/k/objects/a%2Fb").has("@this", `{"type":"Feature","id":"a/b","geometry":`+want+"}")
	}
	c.do(404, "GET /collections/k/objects/nosuch")
	c.do(404, "GET /collections/nosuch/objects/a")
}

func TestCollectionsThatHaveOnlyFences(t *testing.T) {
	const fenced, keys = "GET /collections?include=fenced", "collections.#.key"
	c := start(t, withUsers).as("writer")
	c.command("AUTH pw")
	c.command("SET boats a STRING x")
	c.command("SETCHAN a NEARBY vans POINT 1 2 3")
	c.command("SETCHAN b ACCOUNT acme NEARBY vans POINT 1 2 3")
	c.command("SETCHAN c NEARBY boats POINT 1 2 3")
	c.command("SETHOOK d http://d.invalid NEARBY bikes POINT 1 2 3")
	c.do(200, "GET /collections").has(keys, `["boats"]`)
	c.do(200, fenced).has("collections", `[{"key":"bikes","objects":0},{"key":"boats","objects":1},{"key":"vans","objects":0}]`)
	c.do(200, fenced+"&match=b*").has(keys, `["bikes","boats"]`)
	c.as("vans").do(200, fenced).has(keys, `["vans"]`)
	c.as("acme").do(200, fenced).has(keys, `["boats","vans"]`)
	c.do(400, "GET /collections?include=all").has("member", `"include"`)
}

func TestSearches(t *testing.T) {
	const objects, search, ids = "GET /collections/k/objects", "POST /collections/k/search", "features.#.id"
	c := start(t)
	c.command("SET k a FIELD n 1 POINT 0.1 0.5")
	c.command("SET k b FIELD n 2 POINT 1 2")
	c.command("SET k c FIELD n 3 POINT 10 20")
	c.command("SET notes a STRING x")
	c.do(200, "GET /collections").has("collections", `[{"key":"k","objects":3,"bbox":[0.5,0.1,20,10]},{"key":"notes","objects":1}]`)
	c.do(200, "GET /collections?match=n*").has("collections.#.key", `["notes"]`)
	c.do(200, "GET /collections/nosuch/objects").has("features", "[]")

	c.do(200, objects+"?limit=2").has(ids, `["a","b"]`).has("cursor", "2")
	c.do(200, objects+"?limit=2&cursor=2").has(ids, `["c"]`).has("cursor", "0")
	c.do(200, objects+"?bbox=15,5,25,12").has(ids, `["c"]`)
	c.do(200, objects+"?where=n>1&match=[ab]").has(ids, `["b"]`)
	c.do(200, objects+"?bbox=0,0,90,90&sparse=1").has("features.#", "1")
	for query, member := range map[string]string{"bbox=1,2,3": "bbox", "bbox=0,5,1,4": "bbox", "where=n>": "where", "sparse=1": "sparse", "limit=0": "limit"} {
		c.do(400, objects+"?"+query).has("member", `"`+member+`"`)
	}

	c.do(200, search, `{"mode":"within","area":`+triangle+`}`).has(ids, `["a"]`)
	c.do(200, search, `{"mode":"nearby","area":`+point+`}`).has(ids, `["b","a","c"]`)
	c.do(200, search, `{"area":`+point+`,"radius_m":500000,"where":[{"field":"n","min":2}]}`).has(ids, `["b"]`)
	c.do(200, search, `{"where":[{"script":"return FIELDS.n == tonumber(ARGV[1])","args":[3]}]}`).has(ids, `["c"]`)
	c.do(400, search, `{"where":[{"script":"return FIELDS.none.none"}]}`)
	c.do(400, search, `{"mode":"within"}`).has("member", `"area"`)
}

func TestSearchReplyIsBounded(t *testing.T) {
	c := start(t, func(c *config.Config) { c.MaxReplyBuffer = 200 })
	c.command("SET k a POINT 1 2")
	c.command("SET k b POINT 1 2")
	c.do(200, "GET /collections/k/objects?limit=1")
	c.do(400, "GET /collections/k/objects").has("member", `"limit"`)
}
