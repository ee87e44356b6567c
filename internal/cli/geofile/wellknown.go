package geofile

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twpayne/go-geom"
	"github.com/twpayne/go-geom/encoding/ewkb"
	"github.com/twpayne/go-geom/encoding/geojson"
	"github.com/twpayne/go-geom/encoding/wkb"
	"github.com/twpayne/go-geom/encoding/wkbcommon"
	"github.com/twpayne/go-geom/encoding/wkt"

	"latlng/internal/spatial/geo"
)

// maxWKBSize bounds how deep the library can recurse, which it does not limit itself.
const maxWKBSize = 8 << 20

func init() {
	// The library allocates by the counts that it reads, and no position takes less than 16 bytes.
	wkbcommon.MaxGeometryElements = [4]int{0, maxWKBSize / 16, maxWKBSize / 16, maxWKBSize / 16}
}

// unknownNumber stands for NaN on its way through the library, which can neither read that in WKT nor write it in JSON.
const unknownNumber = math.MaxFloat64

var (
	unknownText   = strconv.FormatFloat(unknownNumber, 'g', -1, 64)
	wktPosition   = regexp.MustCompile(`[^,()]+`)
	wktBrackets   = strings.NewReplacer("(", "[", ")", "]")
	errNestedDeep = errors.New("the geometry is nested too deeply")
)

// parseShape reads GeoJSON, WKT or hex WKB, the last two also with PostGIS's SRID.
func (r *reader) parseShape(cell string) (_ geo.Geometry, err error) {
	var g geom.T
	switch digits := strings.TrimPrefix(strings.TrimLeft(cell, `\`), "x"); {
	case cell == "":
		return geo.Geometry{}, errors.New("the geometry is empty")
	case cell[0] == '{':
		return r.shape(cell)
	case strings.HasPrefix(digits, "0"):
		g, err = r.parseWKB(strings.TrimPrefix(strings.ToLower(digits), "0x"))
	default:
		g, err = r.parseWKT(cell)
	}
	if err == nil {
		err = markUnknown(g, 0)
	}
	switch {
	case err != nil:
		return geo.Geometry{}, err
	case g.Layout().MIndex() >= 0 && g.Layout().ZIndex() < 0:
		return geo.Geometry{}, errors.New("the geometry has measures (M) without heights, which GeoJSON cannot hold")
	case g.Empty():
		r.noteOnStoring(emptyGeometry, "")
		return r.shape(unlocated)
	}
	json, err := geojson.Marshal(g)
	if err != nil {
		return geo.Geometry{}, err
	}
	return r.shape(strings.ReplaceAll(string(json), unknownText, "null"))
}

func (r *reader) parseWKT(text string) (geom.T, error) {
	if srid, rest, ok := strings.Cut(text, ";"); ok && strings.HasPrefix(srid, "SRID=") {
		if err := r.checkSRID(srid[len("SRID="):]); err != nil {
			return nil, err
		}
		text = rest
	}
	// The library recurses, and WKT nests as JSON does but for its brackets.
	if err := geo.CheckDepth([]byte(wktBrackets.Replace(text))); err != nil {
		return nil, errNestedDeep
	}
	g, err := wkt.Unmarshal(text)
	if err != nil {
		if marked, markedErr := wkt.Unmarshal(wktPosition.ReplaceAllStringFunc(text, markUnknownInWKT)); markedErr == nil {
			return marked, nil
		}
	}
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		return nil, fmt.Errorf("the geometry %.40q is not GeoJSON, WKT or hex WKB: %s", text, reason)
	}
	return g, nil
}

// markUnknownInWKT gives a position whose height is unknown or left out one that the library can read.
func markUnknownInWKT(position string) string {
	parts := strings.Fields(position)
	if len(parts) < 2 || !strings.ContainsAny(parts[0], "0123456789") { // such as POINT Z
		return position
	} else if len(parts) == 2 {
		parts = append(parts, "")
	}
	for i, part := range parts {
		if isUnknown(part) {
			parts[i] = unknownText
		}
	}
	return strings.Join(parts, " ")
}

func (r *reader) parseWKB(digits string) (geom.T, error) {
	if len(digits) > 2*maxWKBSize {
		return nil, fmt.Errorf("the WKB is longer than %d MiB: write this shape as WKT or GeoJSON", maxWKBSize>>20)
	}
	data, err := hex.DecodeString(digits)
	var g geom.T
	if err == nil {
		// PostGIS and ISO number the types with heights differently.
		source := bytes.NewReader(data)
		if g, err = ewkb.Read(source); errors.As(err, new(wkbcommon.ErrUnsupportedType)) {
			source.Reset(data)
			g, err = wkb.Read(source)
		}
		if err == nil && source.Len() > 0 { // as when MySQL's prefix passes for the start of a point
			err = errors.New("bytes are left over; have the database write it with ST_AsBinary")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the geometry %.40q is not whole hex WKB: %w", digits, err)
	}
	return g, r.checkSRID(strconv.Itoa(g.SRID()))
}

// checkSRID takes 0 for no system at all, as PostGIS does.
func (r *reader) checkSRID(srid string) error {
	if srid == "0" {
		return nil
	}
	return r.checkCRS(srid)
}

// markUnknown replaces each NaN with unknownNumber.
func markUnknown(g geom.T, depth int) error {
	collection, ok := g.(*geom.GeometryCollection)
	if !ok {
		for i, x := range g.FlatCoords() {
			if math.IsNaN(x) {
				g.FlatCoords()[i] = unknownNumber
			}
		}
	} else if depth > geo.MaxDepth || slices.ContainsFunc(collection.Geoms(), func(part geom.T) bool { return markUnknown(part, depth+1) != nil }) {
		return errNestedDeep
	}
	return nil
}
