package geo

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	sphere "github.com/tidwall/geojson/geo"
)

const degree = EarthRadius * radians // metres

// anywhere favours the poles and 180°.
func anywhere(rng *rand.Rand) Point {
	p := Point{rng.Float64()*360 - 180, rng.Float64()*180 - 90}
	near := func(limit, x float64) float64 {
		return math.Copysign(limit-float64(rng.IntN(3))*math.Pow(10, -6*rng.Float64()), x)
	}
	switch rng.IntN(5) {
	case 0:
		p.Lon = near(180, p.Lon)
	case 1:
		p.Lat = near(90, p.Lat)
	}
	return p
}

func around(rng *rand.Rand, p Point, degrees float64) Point {
	return Point{p.Lon + degrees*(2*rng.Float64()-1), clamp(p.Lat+degrees*(2*rng.Float64()-1), -90, 90)}
}

func anyScale(rng *rand.Rand) float64 { return 180 * math.Pow(10, -5*rng.Float64()*rng.Float64()) }

func line(points ...Point) Geometry { return fromNode(pathNode(kindLineString, points...)) }

func TestKeyIsTheHaversine(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 50000 * *rounds {
		from := anywhere(rng)
		to := around(rng, from, anyScale(rng)).wrapped()
		o := NewOrigin(from)
		square := func(degrees float64) float64 { return math.Pow(math.Sin(degrees*radians/2), 2) }
		want := square(to.Lat-from.Lat) + cosLat(from.Lat)*cosLat(to.Lat)*square(math.Remainder(to.Lon-from.Lon, 360))
		if got := o.Key(to); math.Abs(got-want) > 4e-15*want {
			t.Fatalf("%v to %v: key %v, want %v", from, to, got, want)
		}
		if !Circle(from, Meters(from, to)).ContainsPoint(to) {
			t.Fatalf("%v to %v: a radius of their distance falls short", from, to)
		}
		r := span(to, around(rng, to, anyScale(rng)))
		for _, p := range []Point{r.Min, r.Max, r.Center(), r.nearest(from), r.nearest(o.antipode())} {
			if key := o.Key(p); o.RectKey(r) > key || key > o.farKey(r) {
				t.Fatalf("%v to %v: key %v is outside the bounds of %v", from, p, key, r)
			}
		}
	}
}

func TestDistanceToAnEdge(t *testing.T) {
	const steps = 2000
	rng := rand.New(rand.NewPCG(4, 4))
	for range 500 * *rounds {
		p, scale := anywhere(rng), anyScale(rng)
		a, b := around(rng, p, scale), around(rng, p, scale)
		near, far := math.Inf(1), 0.0
		for i := range steps + 1 {
			d := Meters(p, a.toward(b, float64(i)/steps))
			near, far = min(near, d), max(far, d)
		}
		g, step := line(a, b), 3*scale*degree/steps
		if got := Distance(p, g); got > near+1e-6 || got < near-step {
			t.Fatalf("%v to %v-%v: %v m, but sampling finds %v", p, a, b, got, near)
		}
		if !Circle(p, near+1e-6).Intersects(g) || near > step && Circle(p, near-step).Intersects(g) {
			t.Fatalf("%v to %v-%v: Intersects disagrees with %v m", p, a, b, near)
		}
		if !Circle(p, far+step).Covers(g) || far > 1 && Circle(p, far*(1-1e-6)).Covers(g) {
			t.Fatalf("%v to %v-%v: Covers disagrees with %v m", p, a, b, far)
		}
	}
}

func checkedBoxes(t *testing.T, a Area) []Rect {
	t.Helper()
	boxes := a.Boxes()
	for i, box := range boxes {
		if !World.Contains(box) || slices.ContainsFunc(boxes[:i], box.Intersects) {
			t.Fatalf("the boxes of a %T overlap or leave the world: %v", a, boxes)
		}
	}
	return boxes
}

// TestAreasAgreeWithThemselves holds Boxes and Relate to ContainsPoint.
func TestAreasAgreeWithThemselves(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	for range 300 * *rounds {
		c, scale := anywhere(rng), anyScale(rng)
		near := func() Point { return around(rng, c, scale) }
		first := near()
		triangle := AreaOf(fromNode(pathNode(kindPolygon, first, near(), near(), first)))
		disc, window := Circle(c, scale*degree*rng.Float64()), span(near(), near())
		for i, a := range []Area{
			triangle, disc, Box(window), ClipArea(disc, window), Buffer(triangle, scale*degree/9),
			Buffer(Box(window), scale*degree/9), Buffer(ClipArea(triangle, window), scale*degree/9),
		} {
			boxes := checkedBoxes(t, a)
			for range 20 {
				p := near().wrapped()
				in, r := a.ContainsPoint(p), World.overlap(span(p, around(rng, p, scale/8)))
				if in && !slices.ContainsFunc(boxes, func(b Rect) bool { return b.ContainsPoint(p) }) {
					t.Fatalf("area %d: %v is outside its boxes %v", i, p, boxes)
				}
				if q := r.Center(); Crosses(a, p, q) != a.Intersects(line(p, q)) {
					t.Fatalf("area %d: Crosses and Intersects differ from %v to %v", i, p, q)
				}
				relation, g := a.Relate(r), FromRect(r)
				if in && (relation == Disjoint || !a.Intersects(g)) || !in && (relation == Inside || a.Covers(g)) {
					t.Fatalf("area %d around %v: holds %v is %v, but %v has relation %v", i, c, p, in, r, relation)
				}
			}
		}
	}
}

func clockwise(from, to float64) float64 { return math.Mod(to-from+720, 360) }

func TestSectorFollowsBearings(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	for range 40 * *rounds {
		c, scale := anywhere(rng), anyScale(rng)
		c.Lat = clamp(c.Lat, -89.999, 89.999)
		meters, from, sweep := scale*degree, float64(rng.IntN(48)*15-360), float64(1+rng.IntN(24))*15
		sector := AreaOf(FromSector(c, meters, from, from+sweep))
		if !sector.ContainsPoint(c) {
			t.Fatalf("a sector misses its centre %v", c)
		}
		// A heading is a true bearing if the circle holds a pole, and otherwise a direction on the flat map.
		heading := func(lat, lon float64) float64 { return sphere.BearingTo(c.Lat, c.Lon, lat, lon) }
		first, width := from, sweep
		if math.Abs(c.Lat)+scale < 90 {
			heading = func(lat, lon float64) float64 { return math.Atan2(math.Remainder(lon-c.Lon, 360), lat-c.Lat) / radians }
			if first = heading(sphere.DestinationPoint(c.Lat, c.Lon, meters, from)); sweep < 360 {
				width = clockwise(first, heading(sphere.DestinationPoint(c.Lat, c.Lon, meters, from+sweep)))
			}
		}
		for range 300 {
			p := around(rng, c, scale).wrapped()
			d, turn := Meters(c, p), clockwise(first, heading(p.Lat, p.Lon))
			if math.Abs(p.Lat) == 90 || math.Abs(d/meters-1) < 1e-4 || min(turn, 360-turn, math.Abs(turn-width)) < 0.1 {
				continue
			}
			if want := d < meters && turn < width; sector.ContainsPoint(p) != want {
				t.Fatalf("sector at %v, %v m, from %v for %v: holds %v should be %v", c, meters, from, sweep, p, want)
			}
		}
	}
}

func TestCircleAsAPolygon(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 11))
	for range 100 * *rounds {
		center, scale := anywhere(rng), anyScale(rng)
		polygon := AreaOf(parse(t, text(fromNode(newCircle(center, scale*degree).polygon()))))
		for range 100 {
			p := around(rng, center, 2*scale).wrapped()
			if d := Meters(center, p) / (scale * degree); math.Abs(d-1) > 1e-3 && math.Abs(p.Lat) < 90 && polygon.ContainsPoint(p) != (d < 1) {
				t.Fatalf("%v° around %v: wrong at %v, %v radii away", scale, center, p, d)
			}
		}
	}
}

func TestManyCirclesActAsEach(t *testing.T) {
	rng := rand.New(rand.NewPCG(12, 12))
	all := node{kind: kindFeatureCollection}
	var circles []Geometry
	for i := range 200 {
		circles = append(circles, FromCircle(anywhere(rng), 9*degree*rng.Float64()))
		all.children = append(all.children, circles[i].shape.root)
	}
	g := fromNode(all)
	for range 300 {
		p, want := anywhere(rng), math.Inf(1)
		for _, c := range circles {
			want = min(want, Distance(p, c))
		}
		if got := Distance(p, g); got != want || AreaOf(g).ContainsPoint(p) != (want == 0) || AreaOf(g).Intersects(FromCircle(p, degree)) != (want <= degree) {
			t.Fatalf("%v is %v m from the nearest circle, and %v m from them all", p, want, got)
		}
	}
	if !AreaOf(g).Covers(g) {
		t.Error("the circles do not cover themselves")
	}
}

func TestAreasOnTheGlobe(t *testing.T) {
	shape := func(kind, coordinates string) Geometry { return parse(t, typed(kind, coordinates)) }
	disc := func(lon, lat, degrees float64) Geometry { return FromCircle(Point{lon, lat}, degrees*degree) }
	union := func(a, b Geometry) Area {
		return AreaOf(parse(t, `{"type":"FeatureCollection","features":[`+text(a)+`,`+text(b)+`]}`))
	}
	block := func(west, south, east, north float64) Geometry { return FromRect(rect(west, south, east, north)) }
	donut := shape("Polygon", "[[[0,0],[9,0],[9,9],[0,9],[0,0]],[[4,4],[5,4],[5,5],[4,5],[4,4]]]")
	split := union(block(170, -5, 180, 5), block(-180, -5, -170, 5))
	for name, c := range map[string]struct {
		area Area
		g    Geometry
		want Relation // Partial: it intersects and is not covered
	}{
		"point typed on a slope":         {AreaOf(shape("Polygon", "[[[0,0],[0.3,0.9],[0,0.9],[0,0]]]")), FromPoint(Point{0.1, 0.3}), Inside},
		"point just off a slope":         {AreaOf(shape("Polygon", "[[[0,0],[0.3,0.9],[0,0.9],[0,0]]]")), FromPoint(Point{0.10000000000000002, 0.3}), Disjoint},
		"point on a border past 180":     {Box(rect(170, 0, 190.1, 1)), FromPoint(Point{-169.9, 1}), Inside},
		"180 is -180":                    {Box(rect(-180, 0, -170, 1)), FromPoint(Point{180, 0}), Inside},
		"viewport past the world":        {Box(rect(-400, -100, 400, 100)), block(170, 0, 190, 90), Inside},
		"viewport two turns east":        {Box(rect(719, 0, 721, 1)), FromPoint(Point{-1, 0}), Inside},
		"shape over split halves":        {split, block(175, 0, 185, 1), Inside},
		"circle over split halves":       {split, disc(179, 0, 4), Inside},
		"circle out of split halves":     {split, disc(179, 0, 6), Partial},
		"tangent circle":                 {Box(rect(-5, -1, 5, 1)), disc(0, 0, 1), Inside},
		"circle over a hole":             {AreaOf(donut), disc(3, 3, 2), Partial},
		"circle in a hole":               {AreaOf(donut), disc(4.5, 4.5, 0.4), Disjoint},
		"circle on a line":               {AreaOf(line(Point{0, 0}, Point{1, 0})), disc(0.5, 0, 0.1), Partial},
		"circle of no size on a line":    {AreaOf(line(Point{0, 0}, Point{1, 0})), disc(0.5, 0, 0), Inside},
		"circle in a polar cap":          {Box(rect(-180, 80, 180, 90)), disc(0, 90, 9), Inside},
		"circle in half a polar cap":     {Box(rect(-90, 80, 90, 90)), disc(0, 88, 3), Partial},
		"globe in the world":             {Box(World), disc(5, 5, 999), Inside},
		"world in the globe":             {AreaOf(disc(5, 5, 999)), FromRect(World), Inside},
		"polar cap in a circle":          {AreaOf(disc(0, 90, 10)), block(-180, 80, 180, 90), Inside},
		"box around the antipode":        {AreaOf(disc(0, 0, 179)), block(170, -9, 190, 9), Partial},
		"circles touching over the pole": {AreaOf(disc(0, 89, 1.5)), disc(180, 89, 0.6), Partial},
		"circles apart":                  {AreaOf(disc(179, 0, 1)), disc(-178, 0, 1.9), Disjoint},
		"circle in a circle":             {AreaOf(disc(179, 0, 3)), disc(-179, 0, 1), Inside},
		"radius zero":                    {Circle(Point{180, 3}, 0), FromPoint(Point{-180, 3}), Inside},
		"radius zero on a line":          {Circle(Point{0.1, 0.3}, 0), line(Point{0, 0}, Point{0.3, 0.9}), Partial},
		"line under two circles":         {union(disc(0, 0, 1.1), disc(2, 0, 1.1)), line(Point{0, 0}, Point{2, 0}), Inside},
		"line between two circles":       {union(disc(0, 0, 0.99), disc(2, 0, 0.99)), line(Point{0, 0}, Point{2, 0}), Partial},
		"buffer closes a hole":           {Buffer(AreaOf(donut), 0.51*degree), block(-0.3, -0.3, 9, 9), Inside},
		"buffer leaves a hole":           {Buffer(AreaOf(donut), 0.49*degree), block(-0.3, -0.3, 9, 9), Partial},
		"buffer has round corners":       {Buffer(Box(rect(0, 0, 1, 1)), degree), FromPoint(Point{-0.8, -0.8}), Disjoint},
		"buffer in true metres":          {Buffer(Box(rect(170, 59, 180, 61)), 1000), FromPoint(Point{-179.983, 60}), Inside},
		"buffer reaches a circle":        {Buffer(Box(rect(0, -9, 1, 9)), degree), disc(3, 0, 1.001), Partial},
		"buffer holds a circle":          {Buffer(Box(rect(0, -9, 1, 9)), degree), disc(1, 0, 0.99), Inside},
		"buffer of a circle":             {Buffer(AreaOf(disc(0, 0, 1)), degree), disc(0, 0, 2), Inside},
		"buffer of nothing":              {Buffer(AreaOf(Geometry{}), degree), block(-1, -1, 1, 1), Disjoint},
		"buffer of a clipped area":       {Buffer(ClipArea(AreaOf(donut), rect(0, 0, 2, 2)), degree), FromPoint(Point{3.1, 1}), Disjoint},
		"meets area and window apart":    {ClipArea(AreaOf(disc(0, 0, 1)), rect(0, -1, 5, 1)), line(Point{-0.5, 0}, Point{-0.5, 3}, Point{4, 3}, Point{4, 0}), Disjoint},
		"touches a clipped area":         {ClipArea(AreaOf(donut), rect(0, 0, 2, 2)), block(2, 2, 3, 3), Partial},
		"nothing matches":                {Box(World), parse(t, `{"type":"Feature","geometry":null}`), Disjoint},
	} {
		if meets, covers := c.area.Intersects(c.g), c.area.Covers(c.g); meets != (c.want != Disjoint) || covers != (c.want == Inside) {
			t.Errorf("%s: intersects %v, covers %v", name, meets, covers)
		}
	}
}

func TestCrossesTheShortWay(t *testing.T) {
	for _, c := range []struct {
		area     Area
		from, to Point
		want     bool
	}{
		{Box(rect(-1, 9, 1, 11)), Point{179.9, 10}, Point{-179.9, 10}, false},
		{Box(rect(-1, 9, 1, 11)), Point{80, 10}, Point{-80, 10}, true},
		{Box(rect(-179, 9, -178, 11)), Point{170, 10}, Point{-170, 10}, true},
		{Circle(Point{180, 10}, 5), Point{-100, 10}, Point{170, 10}, true},
		{Circle(Point{0, 0}, 100), Point{-1, 0}, Point{0, 1}, false},
	} {
		boxed := slices.ContainsFunc(AppendPathBoxes(nil, c.from, c.to), func(r Rect) bool {
			return slices.ContainsFunc(c.area.Boxes(), r.Intersects)
		})
		if Crosses(c.area, c.from, c.to) != c.want || Crosses(c.area, c.to, c.from) != c.want || c.want && !boxed {
			t.Errorf("%v to %v should be %v", c.from, c.to, c.want)
		}
	}
}
