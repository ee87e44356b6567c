package query

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"latlng/collection"
	"latlng/internal/lang/script"
	"latlng/internal/spatial/geo"
)

// words splits a line at spaces. Within a word, ~ stands for a space.
func words(line string) [][]byte {
	split := bytes.Split([]byte(line), []byte(" "))
	for i, word := range split {
		split[i] = bytes.ReplaceAll(word, []byte("~"), []byte(" "))
	}
	return split
}

func mustParse(t *testing.T, line string, o Options) *Query {
	q, err := Parse(words(line), o)
	if err != nil {
		t.Fatalf("%.200s: %v", line, err)
	}
	return q
}

// zones makes a FeatureCollection with one Feature for each list of members.
func zones(members ...string) string {
	features := make([]string, len(members))
	for i, m := range members {
		features[i] = `{"type":"Feature","geometry":{"type":"Point","coordinates":[1,2]},` + m + `}`
	}
	return `{"type":"FeatureCollection","features":[` + strings.Join(features, ",") + `]}`
}

var refusals = map[string]string{
	"SCAN k AFTER":                                           "invalid number of arguments",
	"SCAN k AFTER a CURSOR 1":                                "CURSOR is not allowed when AFTER is specified",
	"SEARCH k AFTER a":                                       "AFTER is not allowed for SEARCH",
	"NEARBY k AFTER a POINT 1 1":                             "AFTER is not allowed for NEARBY",
	"SCAN k WHERE a>":                                        "syntax error in expression at character 3: unexpected end",
	"SCAN k WHEREIN n 9223372036854775807 1":                 "invalid number of arguments",
	"SCAN k WHEREEVAL return~( 0":                            "script at EOF: syntax error",
	"SCAN k WHEREEVALSHA abc 0":                              "NOSCRIPT sha not found",
	"SCAN k" + strings.Repeat(" MATCH a", 1025):              "MATCH is given more than 1024 times",
	"SCAN k" + strings.Repeat(" WHEREEVAL do~end 0", 17):     "WHEREEVAL is given more than 16 times",
	"SCAN k MATCH " + strings.Repeat("a", 1025):              "a pattern is at most 1024 bytes",
	"WITHIN k QUADKEY 9":                                     "invalid argument '9'",
	"WITHIN k GEO":                                           "invalid argument 'GEO'",
	"WITHIN k BOUNDS x 1 2 3":                                "invalid argument 'x'",
	"WITHIN k CIRCLE nan 1 1":                                "invalid argument 'nan'",
	"NEARBY k POINT 91 0":                                    "latitude",
	"INTERSECTS k CLIP GET a b":                              "invalid argument 'cannot clip with get'",
	"INTERSECTS k CLIP BUFFER 1 HASH s":                      "BUFFER is not allowed when CLIP is specified",
	"WITHIN k MARGIN 5 HASH s":                               "MARGIN is not allowed when FENCE is not specified",
	"WITHIN k DWELL 5 HASH s":                                "DWELL is not allowed when FENCE is not specified",
	"WITHIN k ZONES " + zones():                              "ZONES is not allowed when FENCE is not specified",
	"WITHIN k FENCE GET a b":                                 "give the area inline as GeoJSON",
	"NEARBY k FENCE GET a b":                                 "give the area inline as GeoJSON",
	"NEARBY k FENCE POINT 1 1":                               "a NEARBY fence needs a radius",
	"WITHIN k FENCE MVT 0 0 0":                               "MVT is not allowed when FENCE is specified",
	"WITHIN k FENCE MARGIN -1 HASH s":                        "invalid argument '-1': MARGIN takes",
	"WITHIN k FENCE MARGIN nan HASH s":                       "invalid argument 'nan': MARGIN takes",
	"WITHIN k FENCE MARGIN 1 MARGIN 2 HASH s":                "duplicate argument 'MARGIN'",
	"WITHIN k FENCE DWELL 0 HASH s":                          "invalid argument '0': DWELL takes",
	"WITHIN k FENCE DWELL 5m HASH s":                         "invalid argument '5m': DWELL takes",
	"WITHIN k FENCE SILENT nan HASH s":                       "invalid argument 'nan': SILENT takes",
	"WITHIN k FENCE SILENT":                                  "number of arguments",
	"WITHIN k FENCE ZONES FROM z BUFFER 5":                   "BUFFER is not allowed after ZONES",
	"WITHIN k FENCE DETECT dwell HASH s":                     "DETECT dwell is not allowed when DWELL is not specified",
	"WITHIN k FENCE DWELL 1 NODWELL HASH s":                  "NODWELL is not allowed when DWELL is specified",
	"NEARBY k FENCE MARGIN 1 ROAM k * 5":                     "MARGIN is not allowed when ROAM is specified",
	"NEARBY k FENCE DWELL 1 ROAM k * 5":                      "DWELL is not allowed when ROAM is specified",
	"NEARBY k FENCE ZONES " + zones():                        "ZONES is not allowed for NEARBY",
	"WITHIN k FENCE DETECT outside ZONES " + zones():         "DETECT outside is not allowed when ZONES is specified",
	"WITHIN k FENCE ZONES " + zones() + " CLIPBY HASH s":     "CLIPBY is not allowed when ZONES is specified",
	"WITHIN k FENCE ZONES {":                                 "not valid JSON",
	`WITHIN k FENCE ZONES {"type":"Point"}`:                  "ZONES takes a FeatureCollection",
	"WITHIN k FENCE ZONES " + zones(`"id":"a"`, `"id":null`): "features[1]: the name is missing",
	"WITHIN k FENCE ZONES " + zones(`"id":1`, `"id":2`, `"properties":{"name":"1"}`): "features[2]: the name '1' is repeated from features[0]",
	"WITHIN k FENCE ZONES " + strings.Replace(zones(`"id":1`), "[1,2]", "[]", 1):     "features[0]: ",
}

func TestRefusals(t *testing.T) {
	for line, want := range refusals {
		if _, err := Parse(words(line), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.120s: got %v, want %q", line, err, want)
		}
	}
}

func TestFenceOptions(t *testing.T) {
	for line, want := range map[string]Fence{
		"WITHIN k HASH s": {},
		"within k detect Exit,~dwell dwell 1.5 commands SET,del margin 0 bounds bounds 0 0 1 1": {
			Detect: Exit | Dwell, Dwell: 1500 * time.Millisecond, Commands: []string{"set", "del"}, HasMargin: true,
		},
		"NEARBY k FENCE MARGIN accuracy POINT 1 1 0":     {HasMargin: true, MarginField: "accuracy"},
		"INTERSECTS k MARGIN 25 BOUNDS ZONES " + zones(): {HasMargin: true, Margin: 25, Zoned: true, ZonesAt: 6},
		"NEARBY k NODWELL ROAM other a* 50 SCAN :*":      {NoDwell: true, Roam: &Roam{"other", "a*", 50, ":*"}},
	} {
		split := words(line)
		q, err := Parse(split, Options{Fence: true})
		for _, word := range split {
			clear(word) // a fence owns its memory
		}
		if err != nil || string(q.Key) != "k" || !reflect.DeepEqual(*q.Fence, want) {
			t.Errorf("%s: got %+v, %v", line, q, err)
		}
	}
}

func TestClauses(t *testing.T) {
	q := mustParse(t, "WITHIN k WHERE n 1 2 FENCE HASHES 5 HASH s CLIPBY TILE 0 0 0", Options{Fence: true})
	if got := fmt.Sprint(q.Clauses); got != "[2 6 7 9 11]" {
		t.Error(got)
	}
}

func TestZoneNames(t *testing.T) {
	members := []string{
		`"id":"a","properties":{"id":"x","name":"y"}`, `"id":7.0`, `"properties":{"id":"b","name":"y"}`, `"id":"","properties":{"name":"c"}`,
	}
	for i := range 20_000 {
		members = append(members, fmt.Sprintf(`"id":%d`, i))
	}
	got := mustParse(t, "WITHIN k FENCE ZONES "+zones(members...), Options{}).Fence.Zones
	if names := fmt.Sprintln(len(got), got[0].Name, got[1].Name, got[2].Name, got[3].Name); names != "20004 a 7.0 b c\n" {
		t.Error(names)
	}
}

func TestParseZone(t *testing.T) {
	const point = `{"type":"Point","coordinates":[1,2]}`
	for geojson, want := range map[string]string{
		point: `{"type":"Feature","geometry":` + point + `,"id":"a\"b","properties":{}}`,
		`{"type":"Feature","id":7,"properties":{"n":1},"geometry":` + point + `}`: `{"type":"Feature","geometry":` + point + `,"id":"a\"b","properties":{"n":1}}`,
		`{"type":"Feature","geometry":null}`:                                      "the zone has no geometry",
		zones(`"id":1`):                                                           "a zone is one Feature or geometry, not a FeatureCollection",
	} {
		zone, err := ParseZone(`a"b`, []byte(geojson))
		got := string(zone.Geometry.AppendJSON(nil))
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s", geojson, got)
		}
	}
}

func TestFenceScriptsAreBoundedBySteps(t *testing.T) {
	const source = "for i = 1, tonumber(ARGV[1]) do end return true"
	options := Options{
		Fence:  true,
		Script: func(sha string) (string, bool) { return source, sha == script.SHA(source) },
		Limits: script.Limits{Deadline: time.Unix(1, 0)}, // not a fence's concern
	}
	for rounds, want := range map[string]string{"1000": "true <nil>\n", "1e6": "false script ran out of steps\n"} {
		q := mustParse(t, "WITHIN k WHEREEVALSHA "+script.SHA(source)+" 1 "+rounds+" HASH s", options)
		if got := fmt.Sprintln(q.Filter.Where(nil, geo.Geometry{}, nil)); got != want || q.Scripts[0] != source {
			t.Errorf("%s rounds: %s", rounds, got)
		}
	}
}

func TestRelation(t *testing.T) {
	const in, out = "BOUNDS 0 0 2 2", "BOUNDS 5 5 6 6"
	for line, want := range map[string]string{
		"POINT 1 1 WITHIN " + in + " OR " + out + " AND " + out:      "true",
		"POINT 1 1 WITHIN ( " + in + " OR " + out + " ) AND " + out:  "false",
		"POINT 1 1 WITHIN NOT " + out + " AND NOT NOT " + in:         "true",
		"POINT 1 1 AND POINT 9 9 INTERSECTS " + in:                   "false",
		"POINT 1 1 AND POINT 5 5 INTERSECTS " + in + " OR " + out:    "false",
		"SECTOR 1 1 1000 0 90 WITHIN CIRCLE 1 1 1001":                "true",
		"POINT 1 1 WITHIN " + in + " )":                              "invalid argument ')'",
		"POINT 1 1 INTERSECTS CLIP CIRCLE 1 1 5":                     "invalid clip type 'CIRCLE'",
		"POINT 1 1 INTERSECTS CLIP " + in + " OR " + in:              "invalid argument 'clip'",
		"POINT 1 1 WITHIN " + strings.Repeat("( NOT ", 100_000) + in: "an area expression has more than 128 terms",
	} {
		r, err := ParseRelation(words(line))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(r.Holds(never))
		}
		if got != want {
			t.Errorf("%.120s: got %s, want %s", line, got, want)
		}
	}
}

// FuzzParse checks that whatever is accepted can be run, and that a page is as long as it says.
func FuzzParse(f *testing.F) {
	for line := range refusals {
		if len(line) < 500 {
			f.Add(line)
		}
	}
	w := newWorld(1, 30)
	for range 40 {
		f.Add(w.randomSearch().line("LIMIT 3"))
	}
	f.Add("INTERSECTS k SPARSE 16 CLIP MVT 0 0 0 CLIPBY QUADKEY 1")
	f.Add("NOT ( POINT 1 1 OR GET a b ) INTERSECTS SECTOR 1 1 1e7 0 400")
	f.Fuzz(func(t *testing.T, line string) {
		if r, err := ParseRelation(words(line)); err == nil {
			r.Holds(never)
		}
		q, err := Parse(words(line), Options{Limits: fenceLimits})
		if err != nil || q.Fence != nil {
			return
		}
		if q.Stored != nil {
			q.Resolve(geo.FromRect(geo.World))
		}
		yielded := 0
		page, err := q.Run(w.objects.View(), never, func(o *collection.Object) bool {
			yielded++
			q.Clip(o.Geometry)
			return true
		})
		if err == nil && (page.Count > q.limit || q.Output.Form != Count && page.Count != yielded) {
			t.Errorf("%+v after %d results", page, yielded)
		}
	})
}

func TestNoScriptIsCompiledPastTheDeadline(t *testing.T) {
	for _, search := range []string{"SCAN k WHEREEVAL return 0", "WITHIN k WHEREEVAL return 0 FENCE HASH s"} {
		if _, err := Parse(bytes.Fields([]byte(search)), Options{CompileBy: time.Unix(1, 0)}); !errors.Is(err, script.ErrTime) {
			t.Errorf("%s: got %v", search, err)
		}
	}
}
