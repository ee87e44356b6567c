package geofile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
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

// binaryFormats are what people have instead, by how such files begin.
var binaryFormats = []struct{ magic, advice string }{
	{"PK\x03\x04", "a zip archive or a workbook: unpack it, or save it as CSV"},
	{"\xd0\xcf\x11\xe0", "a workbook: save it as CSV"},
	{"\x1f\x8b", "compressed: unpack it, as in gunzip -c FILE"},
	{"\x00\x00\x27\x0a", "a shapefile: " + convertAdvice},
	{"SQLite format 3", "a GeoPackage or another database: " + convertAdvice},
}

// refuseBinary spares such a file the advice to name its encoding.
func refuseBinary(file *bufio.Reader) error {
	head, err := file.Peek(16)
	for _, f := range binaryFormats {
		if bytes.HasPrefix(head, []byte(f.magic)) {
			return errors.New("this is " + f.advice)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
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
