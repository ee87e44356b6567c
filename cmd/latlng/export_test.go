package main

import (
	"testing"

	"latlng/internal/cli/geofile"
)

func TestExportFormat(t *testing.T) {
	const refused = ""
	for _, c := range []struct {
		path        string
		given, want geofile.Format
	}{
		{"-", "", geofile.GeoJSON}, {"v1.2/out", "", geofile.GeoJSON}, {"out.CSV", "", geofile.CSV},
		{"out.xlsx", "", refused}, {"out.tsv", "", refused}, {"out.txt", geofile.CSV, geofile.CSV},
	} {
		if got, err := exportFormat(c.given, c.path); got != c.want || (err != nil) != (c.want == refused) {
			t.Errorf("%s with --format %q: got %q, %v", c.path, c.given, got, err)
		}
	}
}
