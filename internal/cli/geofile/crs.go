package geofile

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/project"
	"github.com/tidwall/gjson"

	"latlng/internal/spatial/geo"
)

const (
	wgs84       = "EPSG:4326"
	webMercator = "EPSG:3857"
)

// A conversion takes a position to WGS 84. It gives NaN for one that it cannot place.
type conversion func(x, y float64) (lon, lat float64)

var errUnplaced = errors.New("a position is outside the area of the coordinate system: check --crs")

var numbered = regexp.MustCompile(`^\d{1,9}$`)

// crsCode returns a system's authority and code, or "" if its name has none. The code ends every
// form of the name: EPSG:3857, urn:ogc:def:crs:EPSG::3857 or a URL. No other text is given to GDAL, which would fetch a URL.
func crsCode(name string) string {
	name = strings.ToUpper(name)
	switch code := name[strings.LastIndexAny(name, ":/")+1:]; code {
	case "4326", "4979", "CRS84", "CRS84H", "WGS84":
		return wgs84
	case "3857", "3785", "900913", "102100", "102113":
		return webMercator
	case "CRS83":
		return "EPSG:4269"
	default:
		for _, authority := range []string{"EPSG", "ESRI"} {
			if numbered.MatchString(code) && (code == name || strings.Contains(name, authority)) {
				return authority + ":" + code
			}
		}
	}
	return ""
}

// A foreignCRS is a system that the file names, and that only GDAL can convert.
type foreignCRS struct{ code string }

func (f foreignCRS) Error() string {
	return fmt.Sprintf("the coordinate system is %s here, but not where the file begins: if it is that of the whole file, give --crs %[1]s", f.code)
}

// checkCRS refuses a system that the file names, unless it is the one being read or --crs has settled the matter.
func (r *reader) checkCRS(name string) error {
	switch code := crsCode(name); {
	case r.CRS != "" || code == wgs84 && r.declared == "" || code != "" && code == r.declared:
		return nil
	case code == "":
		return fmt.Errorf("the coordinate system %.100q has no EPSG code: give its code with --crs", name)
	case code == webMercator:
		return fmt.Errorf("the coordinate system is Web Mercator (%.100q): give --crs EPSG:3857 to convert it", name)
	default:
		return foreignCRS{code}
	}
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
	if r.convert != nil {
		if x, y = r.convert(x, y); math.IsNaN(x) {
			return geo.Point{}, errUnplaced
		}
	}
	return geo.NewPoint(y, x)
}

// shape validates GeoJSON in the file's coordinate system.
func (r *reader) shape(json string) (_ geo.Geometry, err error) {
	if err := geo.CheckDepth([]byte(json)); err != nil {
		return geo.Geometry{}, err
	}
	if strings.Contains(json, `"crs"`) {
		if err := r.checkCRSMember(gjson.Get(json, "crs")); err != nil {
			return geo.Geometry{}, err
		}
	}
	heights := 0
	if mayLackHeights(json) && gjson.Valid(json) {
		json, heights = markUnknownHeights(json)
	}
	if r.convert != nil && gjson.Valid(json) {
		if json, err = r.converted(json); err != nil {
			return geo.Geometry{}, err
		}
	}
	g, err := geo.Parse([]byte(json))
	if err == nil {
		if heights > 0 && countHeights(g) < heights {
			r.note(unknownHeight, "")
		}
		return g, nil
	}
	err = geo.Explain(err)
	eachPosition(gjson.Parse(json), func(x, y float64) {
		if r.CRS == "" && farOut(x, y) && !errors.Is(err, errNotDegrees) {
			err = notDegrees(x, y, false)
		}
	})
	return g, err
}

func (r *reader) converted(json string) (_ string, err error) {
	text := appendEdited(nil, gjson.Parse(json), func(position []gjson.Result) []gjson.Result {
		lon, lat := r.convert(position[0].Num, position[1].Num)
		if math.IsNaN(lon) {
			err = errUnplaced
		}
		position[0].Raw, position[1].Raw = string(geo.AppendNumber(nil, lon)), string(geo.AppendNumber(nil, lat))
		return position
	})
	return string(text), err
}

func eachPosition(geojson gjson.Result, visit func(x, y float64)) {
	appendEdited(nil, geojson, func(position []gjson.Result) []gjson.Result {
		visit(position[0].Num, position[1].Num)
		return nil
	})
}

// appendEdited copies GeoJSON with every position edited, and without the members that could then be wrong.
func appendEdited(dst []byte, value gjson.Result, edit func(position []gjson.Result) []gjson.Result) []byte {
	switch {
	case value.IsObject():
		dst = append(dst, '{')
		for name, member := range value.ForEach {
			switch name.Str {
			case "crs", "bbox":
			case "coordinates", "geometry", "geometries", "features":
				dst = appendEdited(appendName(dst, name.Str), member, edit)
			default:
				dst = append(appendName(dst, name.Str), member.Raw...)
			}
		}
		return append(dst, '}')
	case value.IsArray():
		items := value.Array()
		if len(items) >= 2 && items[0].Type == gjson.Number && items[1].Type == gjson.Number {
			items = edit(items)
		}
		dst = append(dst, '[')
		for _, item := range items {
			dst = appendEdited(appendComma(dst), item, edit)
		}
		return append(dst, ']')
	}
	return append(dst, value.Raw...)
}
