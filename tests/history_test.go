package tests

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

// stormTimes returns the time of each position. The file gives only hours, so a landfall may share the time
// of the row before it. It gets the next minute, since a repeated time would be one fix.
func stormTimes(t *testing.T, positions [][]string) []string {
	times, last := make([]string, len(positions)), map[string]time.Time{}
	for i, row := range positions {
		at, err := time.Parse(time.RFC3339, row[1])
		if err != nil {
			t.Fatal(err)
		}
		if !at.After(last[row[0]]) {
			at = last[row[0]].Add(time.Minute)
		}
		last[row[0]], times[i] = at, at.Format(time.RFC3339)
	}
	return times
}

func TestAReplayOfShuffledStormsGivesExactlyTheirVisits(t *testing.T) {
	t.Parallel()
	countries, positions := stormFile(t, "countries.geojson"), stormRows(t, "positions.csv")
	times, order := stormTimes(t, positions), rand.New(rand.NewPCG(1, 1)).Perm(len(positions))
	var want []string
	for _, row := range stormRows(t, "expected-events.csv") {
		want = append(want, strings.Join([]string{row[1], row[2], row[3], times[gjson.Parse(row[0]).Int()-1]}, " "))
	}
	slices.Sort(want)

	server := harness.Start(t)
	server.Dial().Do("HISTORY", "storms", "36500d")
	for half := range slices.Chunk(order, len(order)/2+1) { // one ends in a snapshot, and the other in the log
		c := server.Dial()
		c.Do("AOFSHRINK")
		sendMany(c, len(half), func(i int) []any {
			row := positions[half[i]]
			return []any{"SET", "storms", row[0], "AT", times[half[i]], "POINT", row[2], row[3]}
		})
		server.Kill()
		server.Start()
	}

	var got []string
	for cursor, first := "0", true; first || cursor != "0"; first = false {
		body, _ := json.Marshal(map[string]any{"cursor": cursor, "geofence": map[string]any{"zones": json.RawMessage(countries)}})
		page := server.HTTP(http.MethodPost, "/collections/storms/replay", string(body))
		for _, v := range page.Get("visits").Array() {
			for detect, member := range map[string]string{"enter": "entered", "exit": "left"} {
				if at := v.Get(member).Str; at != "" {
					got = append(got, strings.Join([]string{v.Get("id").Str, v.Get("zone").Str, detect, at}, " "))
				}
			}
		}
		if cursor = page.Get("cursor").Str; cursor == "" {
			t.Fatalf("the reply is %v", page)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the %d enters and exits differ from the %d that are expected", len(got), len(want))
	}
}

func TestABackupHasTracksAndACompactionErasesForgottenOnes(t *testing.T) {
	t.Parallel()
	server, backup := harness.Start(t), filepath.Join(t.TempDir(), "backup")
	c := server.Dial()
	c.Do("HISTORY", "fleet", "36500d")
	sendMany(c, 600, func(i int) []any {
		return []any{"SET", "fleet", []string{"kept", "forgotten"}[i%2], "AT", 1_700_000_000 + i, "POINT", float64(i) / 1000, 1}
	})
	c.Want(2, "PDEL", "fleet", "*")
	c.Want(1, "FORGET", "fleet", "forgotten")
	want := c.Do("TRACK", "fleet", "kept")
	server.Tool("backup", backup).Succeeds()

	onDisk := func() bool {
		return strings.Contains(harness.StartTool(t, nil, "aof", "dump", server.Dir).Succeeds(), "forgotten")
	}
	server.Stop()
	before := onDisk()
	server.Start()
	server.Dial().Do("AOFSHRINK")
	if server.Stop(); !before || onDisk() {
		t.Errorf("on the disk before the compaction: %v, and after: %v", before, onDisk())
	}

	restored := harness.New(t)
	harness.StartTool(t, nil, "restore", backup, "--dir", restored.Dir).Succeeds()
	restored.Start()
	if got := restored.Dial().Do("TRACK", "fleet", "kept"); fmt.Sprint(got) != fmt.Sprint(want) || len(got.([]any)[1].([]any)) != 300 {
		t.Errorf("the restored track is %v", got)
	}
}
