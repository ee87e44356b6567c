package tests

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

const shuffledLog = "id;Date;Time;lat;lon\nvan;31.01.2020;15:10;1,2;2\nvan;31.01.2020;15:00;1;2\nvan;31.01.2020;15:05;1,1;2\n"

func importLog(server *harness.Server, flags ...string) *harness.Tool {
	return server.Pipe(shuffledLog, append([]string{"import", "fleet", "-", "--at", "date,time"}, flags...)...)
}

func TestImportSaysWhatBecameOfLateRows(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	c := server.Dial()
	importLog(server).Fails("--timezone")
	c.Want([]string{}, "KEYS", "*")
	for _, run := range []struct{ retention, note string }{
		{"OFF", "2 rows came late.*keeps no history"}, {"1d", "keeps no fix for 3 rows"}, {"36500d", "2 rows came late.*a fix in the track"},
	} {
		c.Do("HISTORY", "fleet", run.retention)
		tool := importLog(server, "--timezone", "Europe/Berlin")
		tool.Succeeds("imported 3 rows")
		tool.Await(run.note)
	}
	c.Want([]any{[]string{"1.2", "2"}, "2020-01-31T14:10:00Z"}, "GET", "fleet", "van", "POINT", "WITHTIME")
}

func TestTrackWritesWhatImportReads(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	c := server.Dial()
	server.Tool("track", "fleet", "van").Fails("no history")
	c.Want("OK", "HISTORY", "fleet", "36500d")
	importLog(server, "--timezone", "+01:00").Succeeds()

	const want = "id,time,lat,lon\nvan,2020-01-31T14:05:00Z,1.1,2\nvan,2020-01-31T14:10:00Z,1.2,2\n"
	expect(t, want)(server.Tool("track", "fleet", "van", "--format", "csv", "--from", "2020-01-31 14:05", "--timezone", "UTC").Succeeds(), nil)
	const members = "[id,geometry,properties]"
	served := server.HTTP(http.MethodGet, "/collections/fleet/objects/van/track", "").Get(members).Raw
	expect(t, served)(gjson.Get(server.Tool("track", "fleet", "van").Succeeds(), members).Raw, nil)
	for name, at := range map[string]string{"van.gpx": "time", "van.csv": "time", "van.geojson": "times"} {
		path := filepath.Join(t.TempDir(), name)
		server.Tool("track", "fleet", "van", path).Succeeds()
		c.Want("OK", "HISTORY", name, "36500d")
		server.Tool("import", name, path, "--at", at).Succeeds("imported 3 rows")
		c.Want(c.Do("TRACK", "fleet", "van"), "TRACK", name, "van")
	}
	server.Tool("track", "fleet", "van", "--from", "2020-02-01T00:00:00Z", "--to", "2020-01-01T00:00:00Z").Fails("ends before it begins")
	server.Tool("track", "fleet", "van", "--to", "2020-01-01T00:00:00Z").Fails("no fix", "in that period")
	server.Tool("track", "fleet", "van", "--to", "2020-01-01").Fails("--timezone")
	server.Tool("track", "fleet", "van", "van.xlsx").Fails(".gpx")
}

func TestTrackPagesThroughEverything(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	server.Dial().Want("OK", "HISTORY", "fleet", "36500d")
	var log strings.Builder
	log.WriteString("t,lat,lon\n")
	const fixes = 10_500
	for i := range fixes {
		fmt.Fprintf(&log, "%d,1,2\n", 1_600_000_000+i)
	}
	server.Pipe(log.String(), "import", "fleet", "-", "--at", "t", "--as", "van").Succeeds()
	expect(t, fmt.Sprint(fixes))(gjson.Get(server.Tool("track", "fleet", "van").Succeeds(), "properties.times.#").Raw, nil)
}
