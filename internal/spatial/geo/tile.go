package geo

import (
	"math"
	"slices"
	"strings"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/encoding/mvt"
	"github.com/paulmach/orb/geojson"
	"github.com/paulmach/orb/maptile"
)

// tileMargin, in tile widths, lets a map draw symbols and strokes across a tile's border.
const tileMargin = 0.1

// Tile gathers objects into a Mapbox vector tile with one layer, named tile38.
// Each point, line and polygon becomes a feature with the properties type and id.
type Tile struct {
	tile     maptile.Tile
	features []*geojson.Feature
}

// NewTile returns an empty tile.
func NewTile(x, y, z int) (*Tile, error) {
	t, err := mapTile(x, y, z)
	if err != nil {
		return nil, err
	}
	return &Tile{tile: t}, nil
}

// Rect returns the box that the tile draws, which is its own with a margin.
func (t *Tile) Rect() Rect { return tileRect(t.tile, tileMargin) }

// Add draws the part of g that is in Rect.
func (t *Tile) Add(id []byte, g Geometry) {
	if g.Empty() {
		return
	}
	root := pathNode(kindPoint, g.point)
	if !g.bare {
		root = g.shape.root
	}
	name := strings.ToValidUTF8(string(id), "\uFFFD") // protocol buffers require it
	first, last := t.Rect().turnsOnto(g.Bounds())
	for turns := first; turns <= last; turns++ {
		window := []Rect{t.Rect().shifted(turns)}
		root.eachPart(func(n *node) {
			whole := *n
			if n.circle != nil {
				whole = n.circle.polygon()
			}
			if clipped, ok := whole.clippedPart(window); ok {
				clipped.eachPart(func(part *node) { t.addPart(name, part, turns) })
			}
		})
	}
}

func (t *Tile) addPart(id string, n *node, turns int) {
	var drawn orb.Geometry
	switch first := t.project(n.paths[0], turns); {
	case n.kind == kindPoint:
		drawn = first[0]
	case n.kind == kindLineString && len(first) > 1:
		drawn = first
	case n.kind == kindPolygon && orb.Ring(first).Orientation() != 0:
		drawn = t.projectPolygon(n.paths, turns)
	default:
		return // smaller than the tile can show
	}
	feature := geojson.NewFeature(drawn)
	feature.Properties["type"], feature.Properties["id"] = strings.ToLower(kinds[n.kind].name), id
	t.features = append(t.features, feature)
}

// projectPolygon winds the rings as the format demands: a shell has positive area.
func (t *Tile) projectPolygon(rings [][]Point, turns int) orb.Polygon {
	var polygon orb.Polygon
	for i, path := range rings {
		ring := orb.Ring(t.project(path, turns))
		if direction := ring.Orientation(); direction != 0 {
			if (direction == orb.CCW) != (i == 0) {
				ring.Reverse()
			}
			polygon = append(polygon, ring)
		}
	}
	return polygon
}

// project returns a path in the tile's whole units, with no repeated vertex.
func (t *Tile) project(path []Point, turns int) orb.LineString {
	line := make(orb.LineString, len(path))
	tiles := float64(uint32(1) << t.tile.Z)
	for i, p := range path {
		x := (p.Lon+180)/360 - float64(turns)
		y := 0.5 - math.Asinh(math.Tan(p.Lat*radians))/(2*math.Pi)
		line[i] = orb.Point{
			math.Round((x*tiles - float64(t.tile.X)) * mvt.DefaultExtent),
			math.Round((y*tiles - float64(t.tile.Y)) * mvt.DefaultExtent),
		}
	}
	return slices.Compact(line)
}

// Encode returns the tile as a protocol buffer.
func (t *Tile) Encode() ([]byte, error) {
	return mvt.Marshal(mvt.Layers{{Name: "tile38", Version: 2, Extent: mvt.DefaultExtent, Features: t.features}})
}
