package geofile

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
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

// FormatOf returns the format that a file's name promises, or "". It promises
// nothing by .json or .geojson, which people give to GeoJSON lines too.
func FormatOf(path string) Format {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv", ".tsv":
		return CSV
	case ".gpx":
		return GPX
	case ".geojsonl", ".geojsons", ".geojsonseq", ".ndjson", ".jsonl":
		return GeoJSONLines
	}
	return ""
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
	case head[0] == recordSeparator, head[0] == '{' && len(rest) > 0 && json.Valid(first):
		return GeoJSONLines
	case head[0] == '{', head[0] == '[':
		return GeoJSON
	}
	return CSV
}
