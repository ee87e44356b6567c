package geofile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/twpayne/go-geom/encoding/geojson"
	"github.com/twpayne/go-geom/encoding/wkt"

	"latlng/internal/spatial/geo"
)

// parseShape reads GeoJSON, WKT, or PostGIS's WKT with an SRID.
func (r *reader) parseShape(cell string) (geo.Geometry, error) {
	if cell[0] == '{' {
		return r.shape(cell)
	}
	if srid, rest, ok := strings.Cut(cell, ";"); ok && strings.HasPrefix(srid, "SRID=") {
		if err := r.checkCRS("EPSG:" + srid[len("SRID="):]); err != nil {
			return geo.Geometry{}, err
		}
		cell = rest
	}
	// The libraries recurse, and WKT nests as JSON does but for its brackets.
	if err := geo.CheckDepth([]byte(wktBrackets.Replace(cell))); err != nil {
		return geo.Geometry{}, errors.New("the geometry is nested too deeply")
	}
	g, err := wkt.Unmarshal(cell)
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		return geo.Geometry{}, fmt.Errorf("the geometry %.40q is neither GeoJSON nor WKT: %s", cell, reason)
	}
	if g.Layout().MIndex() >= 0 && g.Layout().ZIndex() < 0 {
		return geo.Geometry{}, errors.New("the geometry has measures (M) without heights, which GeoJSON cannot hold")
	}
	if g.Empty() {
		r.note("an empty geometry is stored, but no search by place finds it", "")
		return r.shape(unlocated)
	}
	json, err := geojson.Marshal(g)
	if err != nil {
		return geo.Geometry{}, err
	}
	return r.shape(string(json))
}

var wktBrackets = strings.NewReplacer("(", "[", ")", "]")
