package tests

import (
	"encoding/csv"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

func stormFile(t *testing.T, name string) string {
	t.Helper()
	path := "../../shared/data/storms/" + name
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		harness.MissingData(t, path)
	}
	return readFile(t, path)
}

func stormRows(t *testing.T, name string) [][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(stormFile(t, name))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows[1:]
}

func TestStormsDeliverExactlyTheirEvents(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]struct{ zoned, stored, killed bool }{
		"a hook for each country": {}, "the same, killed midway": {killed: true},
		"one hook with zones": {zoned: true}, "zones, killed midway": {zoned: true, killed: true},
		"zones from a collection": {stored: true}, "a collection, killed midway": {stored: true, killed: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			countries, positions := stormFile(t, "countries.geojson"), stormRows(t, "positions.csv")
			server, receiver := harness.Start(t, patientAttempts...), harness.NewReceiver(t)
			c, zonePath := server.Dial(), "hook"
			switch {
			case run.stored:
				zonePath = "zone.id"
				c.Want(1, "SETHOOK", "all", receiver.URL, "INTERSECTS", "storms", "DETECT", "enter,exit", "ZONES", "FROM", "countries")
				for _, country := range gjson.Get(countries, "features").Array() {
					c.Want("OK", "SET", "countries", country.Get("id"), "OBJECT", country.Raw)
				}
			case run.zoned:
				zonePath = "zone.id"
				c.Want(1, "SETHOOK", "all", receiver.URL, "INTERSECTS", "storms", "DETECT", "enter,exit", "ZONES", countries)
			default:
				for _, country := range gjson.Get(countries, "features").Array() {
					c.Want(1, "SETHOOK", country.Get("id"), receiver.URL, "INTERSECTS", "storms", "DETECT", "enter,exit", "OBJECT", country.Raw)
				}
			}
			for half := range slices.Chunk(positions, len(positions)/2+1) {
				if run.killed { // with deliveries in flight, the second time
					server.Kill()
					server.Start()
					receiver.Answer(harness.Status(200), harness.Status(200), harness.Hang)
				}
				sendMany(server.Dial(), len(half), func(i int) []any {
					return []any{"SET", "storms", half[i][0], "POINT", half[i][2], half[i][3]}
				})
			}
			if run.killed {
				server.Kill()
				receiver.Answer(harness.Status(200))
				server.Start()
			}
			awaitQueue(t, server, "[0,0,0]")
			arrived := receiver.Requests()
			if run.killed {
				arrived = withoutRepeats(arrived)
			}
			wantStormEvents(t, arrived, zonePath, positions)
		})
	}
}

func wantStormEvents(t *testing.T, arrived []harness.Request, zonePath string, positions [][]string) {
	t.Helper()
	expected, got := stormRows(t, "expected-events.csv"), map[string][]harness.Request{}
	if len(arrived) != len(expected) {
		t.Fatalf("got %d events, want %d", len(arrived), len(expected))
	}
	for _, r := range arrived {
		got[r.Get("id").Str] = append(got[r.Get("id").Str], r)
	}
	for _, row := range expected {
		storm, at := row[1], positions[gjson.Parse(row[0]).Int()-1]
		if len(got[storm]) == 0 {
			t.Fatalf("%v did not arrive", row)
		}
		r := got[storm][0]
		got[storm] = got[storm][1:]
		if r.Get(zonePath).Str != row[2] || r.Get("detect").Str != row[3] ||
			r.Get("object.coordinates.0").Num != gjson.Parse(at[3]).Num || r.Get("object.coordinates.1").Num != gjson.Parse(at[2]).Num {
			t.Fatalf("got %s, want %v at %v", r.Body, row, at)
		}
	}
}

func withoutRepeats(all []harness.Request) (first []harness.Request) {
	seen := map[string]bool{}
	for _, r := range all {
		if id := r.Get("event_id").Str; !seen[id] {
			seen[id], first = true, append(first, r)
		}
	}
	return first
}
