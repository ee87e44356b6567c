package geofile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"
)

// ReadWhole returns a GeoJSON file as UTF-8 and in degrees, for a caller that needs it in one
// piece. It visits each Feature, and fails at the first that [Read] would call bad.
func ReadWhole(file io.Reader, encoding, crs string, visit func(*Object)) ([]byte, error) {
	t, err := newText(file, encoding)
	if err != nil {
		return nil, err
	}
	json, err := io.ReadAll(t)
	if err != nil {
		return nil, err
	}
	_, err = Read(bytes.NewReader(json), Options{Format: GeoJSON, CRS: crs, RowIDs: true}, func(row *Row) error {
		if row.Err != nil {
			return fmt.Errorf("line %d: %w", row.Line, row.Err)
		}
		visit(&row.Object)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if !gjson.ValidBytes(json) || gjson.ParseBytes(json).IsArray() {
		return nil, errors.New("the Features are not in one FeatureCollection")
	}
	if _, mercator := identifyCRS(crs); mercator {
		json = appendMoved(nil, gjson.ParseBytes(json), fromMercator)
	}
	return json, nil
}
