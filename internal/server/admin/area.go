package admin

import (
	"cmp"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"latlng/internal/spatial/geo"
)

// A rectangle is an area that has no exact GeoJSON: it may cross 180°, or overshoot the world.
// One member is set.
type rectangle struct {
	BBox    *[4]float64 `json:"bbox,omitzero"` // west, south, east, north
	Geohash string      `json:"geohash,omitzero"`
	Tile    *[3]int     `json:"tile,omitzero"` // x, y, zoom
	Quadkey string      `json:"quadkey,omitzero"`
}

// eastOf returns the east of a bbox as BOUNDS takes it. In RFC 7946 a box whose west is the greater
// crosses 180°, which BOUNDS does by going past it.
func eastOf(bbox *[4]float64) float64 { return geo.EastOf(bbox[0], bbox[2]) }

func (r *rectangle) words() ([]string, error) {
	switch {
	case count(r.BBox != nil, r.Geohash != "", r.Tile != nil, r.Quadkey != "") != 1:
		return nil, badMemberf("", "give one of bbox, geohash, tile and quadkey")
	case r.BBox != nil:
		return []string{"BOUNDS", number(r.BBox[1]), number(r.BBox[0]), number(r.BBox[3]), number(eastOf(r.BBox))}, nil
	case r.Tile != nil:
		return []string{"TILE", strconv.Itoa(r.Tile[0]), strconv.Itoa(r.Tile[1]), strconv.Itoa(r.Tile[2])}, nil
	case r.Geohash != "":
		return []string{"HASH", r.Geohash}, nil
	}
	return []string{"QUADKEY", r.Quadkey}, nil
}

func (g *geofence) spellArea(s *search) (err error) {
	area := clause{member: "area"}
	switch given := count(g.Area != nil, g.Zones != nil, g.ZonesFrom != nil, g.Roam != nil); {
	case given == 0:
		return missing("area")
	case given > 1:
		return badMemberf("area", "give only one of area, zones, zones_from and roam")
	case g.Area == nil && (g.RadiusM != nil || g.Bearings != nil):
		return badMemberf("area", "radius_m and bearings need a Point area")
	case g.Zones != nil:
		area = clause{"zones", []string{"ZONES", string(g.Zones)}}
	case g.ZonesFrom != nil:
		area = clause{"zones_from", []string{"ZONES", "FROM", *g.ZonesFrom}}
	case g.Roam != nil:
		area.member = "roam"
		area.words, err = g.Roam.words()
	case gjson.GetBytes(g.Area, "ref").Exists() && !g.hasGeoJSON():
		return badMemberf("area", "cannot refer to a stored object: give the area inline as GeoJSON, or make each object of a collection a zone, with zones_from")
	case s.head[0] == "NEARBY" || g.RadiusM != nil || g.Bearings != nil:
		area.words, err = g.circleWords(s)
	default:
		area.words, err = g.shapeWords()
	}
	if err != nil {
		return err
	}
	s.area = []clause{area}
	for i, r := range g.ClipBy {
		member := "clip_by." + strconv.Itoa(i)
		words, err := r.words()
		if err != nil {
			return under(member, err)
		}
		s.area = append(s.area, clause{member, append([]string{"CLIPBY"}, words...)})
	}
	return nil
}

func (g *geofence) hasGeoJSON() bool { return gjson.GetBytes(g.Area, "type").Exists() }

func (g *geofence) shapeWords() ([]string, error) {
	if g.hasGeoJSON() {
		err := g.Area.Compact()
		return []string{"OBJECT", string(g.Area)}, err
	}
	var r rectangle
	if json.Unmarshal(g.Area, &r, json.RejectUnknownMembers(true)) == nil {
		if words, err := r.words(); err == nil {
			return words, nil
		}
	}
	return nil, badMemberf("area", "must be GeoJSON with a type, or have one of bbox, geohash, tile and quadkey")
}

func (g *geofence) circleWords(s *search) ([]string, error) {
	verb := s.head[0]
	shape, err := geo.Parse(g.Area)
	if err != nil {
		return nil, badMember("area", err)
	}
	switch {
	case gjson.GetBytes(g.Area, "type").Str != "Point" || shape.Empty():
		return nil, badMemberf("area", "must be a Point, since it is the centre of a circle")
	case g.RadiusM == nil && (s.fenced() || verb != "NEARBY"):
		return nil, missing("radius_m")
	case g.RadiusM != nil && *g.RadiusM < 0:
		return nil, badMemberf("radius_m", "must not be negative")
	case g.Bearings != nil && verb == "NEARBY":
		return nil, badMemberf("bearings", "a sector needs the mode intersects or within")
	}
	center := shape.Center()
	words := []string{"CIRCLE", number(center.Lat), number(center.Lon)}
	if g.RadiusM != nil {
		words = append(words, number(*g.RadiusM))
	}
	if verb == "NEARBY" {
		words[0] = "POINT"
	}
	if g.Bearings != nil {
		words[0] = "SECTOR"
		words = append(words, number(g.Bearings[0]), number(g.Bearings[1]))
	}
	return words, nil
}

func (r *roam) words() ([]string, error) {
	switch {
	case r.Collection == "":
		return nil, missing("roam.collection")
	case r.RadiusM == nil:
		return nil, missing("roam.radius_m")
	}
	words := []string{"ROAM", r.Collection, cmp.Or(r.Match, "*"), number(*r.RadiusM)}
	if r.Scan != "" {
		words = append(words, "SCAN", r.Scan)
	}
	return words, nil
}
