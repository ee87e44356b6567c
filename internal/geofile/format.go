package geofile

import (
	"bytes"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Format is a kind of file.
type Format string

// The formats. All can be read, and all but GPX written.
const (
	GeoJSON      Format = "geojson"
	GeoJSONLines Format = "geojsonl"
	CSV          Format = "csv"
	GPX          Format = "gpx"
)

// FormatOf returns the format that a file's name promises, or "".
func FormatOf(path string) Format {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv", ".tsv":
		return CSV
	case ".geojson", ".json":
		return GeoJSON
	case ".gpx":
		return GPX
	case ".geojsonl", ".geojsons", ".geojsonseq", ".ndjson", ".jsonl":
		return GeoJSONLines
	}
	return ""
}

// settleFormat lets the text correct one kind of JSON to the other, since people name them alike.
func settleFormat(given Format, head []byte) Format {
	seen := formatOfText(head)
	isArray := bytes.HasPrefix(bytes.TrimSpace(head), []byte("["))
	if given == "" || given == GeoJSON && seen == GeoJSONLines || given == GeoJSONLines && isArray {
		return seen
	}
	return given
}

// formatOfText tells the formats apart by how they begin.
func formatOfText(head []byte) Format {
	head = bytes.TrimSpace(head)
	first, rest, _ := bytes.Cut(head, []byte("\n"))
	switch {
	case len(head) == 0:
		return CSV
	case head[0] == '<':
		return GPX
	case head[0] == recordSeparator, head[0] == '{' && len(rest) > 0 && jsontext.Value(first).IsValid(lenient):
		return GeoJSONLines
	case head[0] == '{', head[0] == '[':
		return GeoJSON
	}
	return CSV
}
