package geofile

import (
	"bytes"
	"errors"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Format is a kind of file.
type Format string

// The formats of text. Others are known by their first bytes, and need no name.
const (
	GeoJSON      Format = "geojson"
	GeoJSONLines Format = "geojsonl"
	CSV          Format = "csv"
	GPX          Format = "gpx"
	KML          Format = "kml"
)

func (f Format) isXML() bool { return f == GPX || f == KML }

// FormatOf returns the format that a file's name promises, or "".
func FormatOf(path string) Format {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv", ".tsv":
		return CSV
	case ".geojson", ".json":
		return GeoJSON
	case ".gpx":
		return GPX
	case ".kml":
		return KML
	case ".geojsonl", ".geojsons", ".geojsonseq", ".ndjson", ".jsonl":
		return GeoJSONLines
	}
	return ""
}

const (
	// magicSize is enough of a file to tell a binary format by.
	magicSize = 16
	zipMagic  = "PK\x03\x04"
)

// refuseBinary spares what people have instead of text the advice to name its encoding.
func refuseBinary(magic []byte) error {
	switch {
	case bytes.HasPrefix(magic, []byte("\xd0\xcf\x11\xe0")):
		return errors.New("this is a workbook: save it as CSV")
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return errors.New("this is compressed: unpack it, as in gunzip -c FILE")
	}
	return nil
}

// settleFormat lets the text correct one kind of JSON to the other, since people name them alike.
func settleFormat(given Format, head []byte) Format {
	seen := formatOfText(head)
	isArray := bytes.HasPrefix(bytes.TrimFunc(head, isPadding), []byte("["))
	if given == "" || given.isXML() && seen.isXML() || given == GeoJSON && seen == GeoJSONLines || given == GeoJSONLines && isArray {
		return seen
	}
	return given
}

var (
	xmlRoot = regexp.MustCompile(`<(\w+:)?(gpx|kml|Document|Folder|Placemark)\b`)
	kmlRoot = regexp.MustCompile(`(kml|Document|Folder|Placemark)$`)
)

// formatOfText tells the formats apart by how they begin.
func formatOfText(head []byte) Format {
	head = bytes.TrimFunc(head, isPadding)
	first, rest, _ := bytes.Cut(head, []byte("\n"))
	switch {
	case len(head) == 0:
		return CSV
	case head[0] == '<' && kmlRoot.Match(xmlRoot.Find(head)):
		return KML
	case head[0] == '<':
		return GPX
	case head[0] == recordSeparator, head[0] == '{' && len(rest) > 0 && jsontext.Value(bytes.TrimFunc(first, isPadding)).IsValid(lenient):
		return GeoJSONLines
	case head[0] == '{', head[0] == '[':
		return GeoJSON
	}
	return CSV
}
