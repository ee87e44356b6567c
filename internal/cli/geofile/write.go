package geofile

import (
	"fmt"
	"io"
	"iter"
	"time"
)

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// Write writes objects as GeoJSON or CSV, and stops at their first
// error. Each object is valid until the next, and all its text must be UTF-8.
func Write(w io.Writer, format Format, objects iter.Seq2[*Object, error]) error {
	switch format {
	case GeoJSON:
		return writeFeatures(w, objects, `{"type":"FeatureCollection","features":[`+"\n", ",\n", "\n]}\n")
	case GeoJSONLines:
		return writeFeatures(w, objects, "", "\n", "\n")
	case CSV:
		return writeCSV(w, objects)
	}
	return fmt.Errorf("cannot write %q: give --format geojson, geojsonl or csv", format)
}
