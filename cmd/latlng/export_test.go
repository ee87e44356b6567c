package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"latlng/internal/cli/geofile"
	"latlng/internal/storage/logtest"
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

func TestAFileIsReplacedWholeThroughALink(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "monday.csv"), filepath.Join(dir, "latest.csv")
	logtest.Must(t, os.WriteFile(target, []byte("old"), 0o600))
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	for _, c := range []struct {
		outcome error
		want    string
	}{{errors.New("lost the connection"), "old"}, {nil, "new"}} {
		err := replaceFile(link, func(w io.Writer) error {
			_, err := io.WriteString(w, "new")
			return errors.Join(err, c.outcome)
		})
		if text, _ := os.ReadFile(target); !errors.Is(err, c.outcome) || string(text) != c.want {
			t.Errorf("got %v and %q, want %v and %q", err, text, c.outcome, c.want)
		}
	}
	if _, err := os.Readlink(link); err != nil {
		t.Error(err)
	}
}
