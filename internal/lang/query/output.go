package query

import (
	"github.com/tidwall/gjson"

	"latlng/collection"
	"latlng/internal/spatial/geo"
)

// AppendObjectJSON appends the member that shows an object in a form: "object",
// "point", "bounds" or "hash". The last three are null for an object without a
// position. The other forms append nothing.
func AppendObjectJSON(dst []byte, o *collection.Object, out Output) []byte {
	switch out.Form {
	case Objects:
		dst = append(dst, `"object":`...)
		if o.IsText {
			return gjson.AppendJSONString(dst, string(o.Text))
		}
		return o.Geometry.AppendValidJSON(dst)
	case Points:
		dst = append(dst, `"point":`...)
	case Bounds:
		dst = append(dst, `"bounds":`...)
	case Hashes:
		dst = append(dst, `"hash":`...)
	default:
		return dst
	}
	switch g := o.Geometry; {
	case o.IsText || g.Empty():
		return append(dst, "null"...)
	case out.Form == Points:
		return appendPoint(dst, g.Center(), g.Z())
	case out.Form == Bounds:
		dst = appendPoint(append(dst, `{"sw":`...), g.Bounds().Min, 0)
		dst = appendPoint(append(dst, `,"ne":`...), g.Bounds().Max, 0)
		return append(dst, '}')
	default:
		return append(geo.AppendHash(append(dst, '"'), g.Center(), out.Precision), '"')
	}
}

func appendPoint(dst []byte, p geo.Point, z float64) []byte {
	dst = geo.AppendNumber(append(dst, `{"lat":`...), p.Lat)
	dst = geo.AppendNumber(append(dst, `,"lon":`...), p.Lon)
	if z != 0 {
		dst = geo.AppendNumber(append(dst, `,"z":`...), z)
	}
	return append(dst, '}')
}
