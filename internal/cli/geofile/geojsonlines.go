package geofile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// recordSeparator begins each text of an RFC 8142 sequence, which may then span lines.
const recordSeparator = 0x1e

// readGeoJSONLines differs from readGeoJSON in that invalid JSON costs one row, not the rest of the file.
func (r *reader) readGeoJSONLines() error {
	separator := byte('\n')
	if bytes.HasPrefix(bytes.TrimSpace(r.text.head), []byte{recordSeparator}) {
		separator = recordSeparator
	}
	const padding = " \t\r\n\x1e"
	source := bufio.NewReaderSize(r.text, 64<<10)
	for offset := int64(0); ; {
		record, readErr := source.ReadString(separator)
		if readErr != nil && readErr != io.EOF {
			return readErr
		}
		offset += int64(len(record))
		record = strings.TrimLeft(record, padding)
		line := r.text.lineAt(offset - int64(len(record)))
		if record = strings.TrimRight(record, padding); record != "" {
			if err := r.record(line, record); err != nil {
				return err
			}
		}
		if readErr == io.EOF {
			return nil
		}
	}
}

func (r *reader) record(line int, record string) error {
	if data := jsontext.Value(record); !data.IsValid(lenient) {
		r.begin(line)
		return r.finish(fmt.Errorf("invalid JSON: %w", errors.Unwrap(json.Unmarshal(data, new(jsontext.Value), lenient))))
	}
	if record[0] == '[' || strings.Contains(record, `"features"`) && r.isCollection(gjson.Parse(record)) {
		return r.readDocument(strings.NewReader(record), func(int64) int { return line })
	}
	return r.topLevel(line, record)
}

// isCollection tells a FeatureCollection, even one without its type, from a plain record that lists the features of a place.
func (r *reader) isCollection(object gjson.Result) bool {
	return object.Get("features").IsArray() && (isGeoJSON(object) || !r.hasPosition(object, 1))
}
