package admin

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"latlng/collection"
	"latlng/internal/command"
	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/rtree"
)

// The defaults and limits of a survey.
const (
	surveyCells, maxSurveyCells = 64, 512 // along each side
	surveyLimit, maxSurveyLimit = 1000, 10_000
)

var surveyParameters = []string{"bbox", "columns", "rows", "limit"}

func (x *exchange) readSurvey() (*command.Survey, error) {
	columns, columnsErr := x.intParameter("columns", 1, maxSurveyCells)
	rows, rowsErr := x.intParameter("rows", 1, maxSurveyCells)
	limit, limitErr := x.intParameter("limit", 1, maxSurveyLimit)
	if err := cmp.Or(columnsErr, rowsErr, limitErr); err != nil {
		return nil, err
	}
	var b [4]float64
	err := json.Unmarshal([]byte("["+cmp.Or(x.query.Get("bbox"), "-180,-90,180,90")+"]"), &b)
	box := geo.Rect{Min: geo.Point{Lon: b[0], Lat: b[1]}, Max: geo.Point{Lon: b[2], Lat: b[3]}}
	inWorld := geo.World.ContainsPoint(box.Min) && geo.World.ContainsPoint(box.Max)
	if box.Max.Lon = eastOf(&b); err != nil || !inWorld || box.Min.Lon >= box.Max.Lon || b[1] >= b[3] {
		return nil, badMemberf("bbox", "must be west,south,east,north, within the world and with some width and height")
	}
	grid := rtree.NewGrid(box, cmp.Or(columns, surveyCells), cmp.Or(rows, surveyCells))
	return &command.Survey{Key: x.r.PathValue("key"), Limit: cmp.Or(limit, surveyLimit), Grid: grid}, nil
}

// sendSurvey closes a FeatureCollection with the counts and any extent, and sends it.
func (x *exchange) sendSurvey(text []byte, s *command.Survey, extent *geo.Rect) error {
	if limit := x.settings.MaxReplyBuffer; len(text) > limit {
		return badMemberf("limit", "the reply would be larger than %d bytes: ask for fewer features", limit)
	}
	text = fmt.Appendf(text, `],"count":%d`, s.Count)
	if r := extent; r != nil {
		text = fmt.Appendf(text, `,"bbox":[%g,%g,%g,%g]`, r.Min.Lon, r.Min.Lat, r.Max.Lon, r.Max.Lat)
	}
	if s.Count > s.Limit {
		cells, _ := json.Marshal(s.Grid.Counts) // whole numbers always encode
		text = append(append(text, `,"cells":`...), cells...)
	}
	return x.send(http.StatusOK, geoJSON, append(text, '}'))
}

func surveyObjects(x *exchange) error {
	s, err := x.readSurvey()
	if err != nil {
		return err
	}
	text := []byte(openFeatures)
	err = x.do(&command.SurveyObjects{Survey: s, Visit: func(o *collection.Object) bool {
		text = appendFeature(separate(text), o)
		return x.fits(text)
	}})
	if err != nil {
		return err
	}
	return x.sendSurvey(text, s, nil)
}

func surveyFences(x *exchange) error {
	s, err := x.readSurvey()
	if err != nil {
		return err
	}
	c := &command.SurveyFences{Survey: s}
	if err := x.do(c); err != nil {
		return err
	}
	var extent *geo.Rect
	if s.Count > 0 {
		extent = &c.Extent
	}
	return x.sendSurvey(x.listFenced(c.Found), s, extent)
}

func findFences(x *exchange) error {
	c := &command.FindFences{Key: x.r.PathValue("key"), Name: x.r.PathValue("name"), Limit: surveyLimit}
	if err := x.do(c); err != nil {
		return err
	}
	return x.sendSurvey(x.listFenced(c.Found), &command.Survey{Count: len(c.Found), Limit: c.Limit}, nil)
}

// listFenced begins a FeatureCollection of areas.
func (x *exchange) listFenced(areas []command.Fenced) []byte {
	text := []byte(openFeatures)
	for _, f := range areas {
		if text = appendFenced(separate(text), f); !x.fits(text) {
			break
		}
	}
	return text
}

// appendFenced appends an area as a Feature. A circle or a sector is its centre, with a radius.
func appendFenced(dst []byte, f command.Fenced) []byte {
	g, shape := &geofence{}, f.Zone.Geometry
	if !f.Hook.Zoned() {
		g = readGeofence(f.Hook, nil)
		shape, _ = geo.Parse(g.Area) // a rectangle is not GeoJSON, and leaves it empty
	}
	dst = append(dst, `{"type":"Feature","geometry":`...)
	if !shape.Empty() {
		// The normal form has a circle's radius in metres, however it was given.
		area := gjson.ParseBytes(shape.AppendJSON(nil))
		if area.Get("properties.type").Str == "Circle" && area.Get("geometry.type").Str == "Point" {
			g.RadiusM = new(area.Get("properties.radius").Num)
		}
		if box := shape.Bounds(); f.Zone.Buffer > 0 && (g.RadiusM != nil || box.Min == box.Max) {
			g.RadiusM = new(f.Zone.Buffer + *cmp.Or(g.RadiusM, new(0.0)))
		} else if f.Zone.Buffer > 0 {
			g.BufferM = &f.Zone.Buffer
		}
		dst = appendGeometry(dst, area)
	} else {
		dst, g.BufferM = appendBoxes(dst, f.Hook.Query.Area.Boxes()), nil // they are grown already
	}
	properties, _ := command.MarshalDocument(struct { // strings and finite numbers always encode
		Fence    string      `json:"fence"`
		Kind     string      `json:"kind"`
		Revision string      `json:"revision"`
		Zone     string      `json:"zone,omitzero"`
		RadiusM  *float64    `json:"radius_m,omitzero"`
		BufferM  *float64    `json:"buffer_m,omitzero"`
		Bearings *[2]float64 `json:"bearings,omitzero"`
	}{f.Hook.Name, f.Hook.Kind.String(), command.Revision(f.Hook), f.Zone.Name, g.RadiusM, g.BufferM, g.Bearings})
	return append(append(append(dst, `,"properties":`...), properties...), '}')
}

func appendBoxes(dst []byte, boxes []geo.Rect) []byte {
	dst = append(dst, `{"type":"GeometryCollection","geometries":[`...)
	for _, box := range boxes {
		dst = geo.FromRect(box).AppendJSON(separate(dst))
	}
	return append(dst, "]}"...)
}
