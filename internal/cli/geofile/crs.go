package geofile

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/project"
	"github.com/tidwall/gjson"

	"latlng/internal/spatial/geo"
)

const convertAdvice = "convert the file first, as with ogr2ogr -t_srs EPSG:4326 out.geojson FILE"

var errProjected = errors.New("the coordinates are not degrees, so the file may be in a projected coordinate system: " +
	"for Web Mercator give --crs EPSG:3857; for any other, " + convertAdvice)

// identifyCRS knows a system by its code, which ends every form of its name:
// EPSG:3857, urn:ogc:def:crs:EPSG::3857 or a URL.
func identifyCRS(name string) (degrees, mercator bool) {
	switch strings.ToUpper(name[strings.LastIndexAny(name, ":/")+1:]) {
	case "4326", "4979", "CRS84", "CRS84H", "WGS84":
		return true, false
	case "3857", "3785", "900913", "102100", "102113":
		return false, true
	}
	return false, false
}

func parseCRSOption(name string) (mercator bool, err error) {
	degrees, mercator := identifyCRS(name)
	if name != "" && !degrees && !mercator {
		return false, fmt.Errorf("--crs %q is neither EPSG:4326 nor EPSG:3857: %s", name, convertAdvice)
	}
	return mercator, nil
}

// checkCRS refuses a system that the file names, unless it is WGS 84 or --crs has settled the matter.
func (r *reader) checkCRS(name string) error {
	switch degrees, mercator := identifyCRS(name); {
	case degrees || r.CRS != "":
		return nil
	case mercator:
		return fmt.Errorf("the coordinate system is Web Mercator (%.100q): give --crs EPSG:3857 to convert it", name)
	}
	return fmt.Errorf("the coordinate system is %.100q, not WGS 84: %s; or, if its coordinates are degrees "+
		"and near enough, give --crs EPSG:4326", name, convertAdvice)
}

// checkCRSMember checks the crs member that GeoJSON had before RFC 7946.
func (r *reader) checkCRSMember(crs gjson.Result) error {
	if crs.Type == gjson.Null {
		return nil
	}
	for _, path := range []string{"properties.name", "properties.code", "properties.href"} {
		if name := crs.Get(path); name.Exists() {
			return r.checkCRS(name.String())
		}
	}
	return r.checkCRS(crs.String())
}

// farOut reports whether a position is more than a slip or a swap away from degrees.
func farOut(x, y float64) bool { return max(math.Abs(x), math.Abs(y)) > 360 }

func fromMercator(x, y float64) (lon, lat float64) {
	p := project.Mercator.ToWGS84(orb.Point{x, y})
	return p.Lon(), p.Lat()
}

// point validates a position in the file's coordinate system.
func (r *reader) point(x, y float64) (geo.Point, error) {
	if r.mercator {
		x, y = fromMercator(x, y)
	} else if farOut(x, y) && r.CRS == "" {
		return geo.Point{}, fmt.Errorf("at %.10g, %.10g %w", x, y, errProjected)
	}
	return geo.NewPoint(y, x)
}

// shape validates GeoJSON in the file's coordinate system.
func (r *reader) shape(json string) (geo.Geometry, error) {
	if err := geo.CheckDepth([]byte(json)); err != nil {
		return geo.Geometry{}, err
	}
	value := gjson.Parse(json)
	if strings.Contains(json, `"crs"`) {
		if err := r.checkCRSMember(value.Get("crs")); err != nil {
			return geo.Geometry{}, err
		}
	}
	text := []byte(json)
	if r.mercator && gjson.Valid(json) {
		text = appendMoved(nil, value, fromMercator)
	}
	g, err := geo.Parse(text)
	if err == nil {
		return g, nil
	}
	err = geo.Explain(err)
	if r.CRS == "" {
		appendMoved(nil, value, func(x, y float64) (float64, float64) {
			if farOut(x, y) && !errors.Is(err, errProjected) {
				_, err = r.point(x, y)
			}
			return x, y
		})
	}
	return g, err
}

// appendMoved copies GeoJSON with every position moved, and without the members that would then be wrong.
func appendMoved(dst []byte, value gjson.Result, move func(x, y float64) (float64, float64)) []byte {
	switch {
	case value.IsObject():
		dst = append(dst, '{')
		for name, member := range value.ForEach {
			switch name.Str {
			case "crs", "bbox":
			case "coordinates", "geometry", "geometries", "features":
				dst = appendMoved(appendName(dst, name.Str), member, move)
			default:
				dst = append(appendName(dst, name.Str), member.Raw...)
			}
		}
		return append(dst, '}')
	case value.IsArray():
		items := value.Array()
		dst = append(dst, '[')
		if len(items) >= 2 && items[0].Type == gjson.Number && items[1].Type == gjson.Number {
			x, y := move(items[0].Num, items[1].Num)
			dst = geo.AppendNumber(append(geo.AppendNumber(dst, x), ','), y)
			items = items[2:]
		}
		for _, item := range items {
			dst = appendMoved(appendComma(dst), item, move)
		}
		return append(dst, ']')
	}
	return append(dst, value.Raw...)
}
