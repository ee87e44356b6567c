package query

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"latlng/collection"
	"latlng/internal/lang/filter"
	"latlng/internal/spatial/geo"
)

func never() bool { return false }

// item is an object of the model, which has one field.
type item struct {
	id, text string // text is "" for a geometry
	geometry geo.Geometry
	n        int
}

// world is a collection, and the same objects in a map.
type world struct {
	*rand.Rand

	objects *collection.Collection
	model   map[string]item
}

func newWorld(seed uint64, size int) *world {
	w := &world{rand.New(rand.NewPCG(seed, 0)), collection.New(), map[string]item{}}
	for range size {
		w.put(w.name())
	}
	return w
}

func (w *world) name() string { return fmt.Sprintf("%c%d", 'a'+w.IntN(4), w.IntN(300)) }

// point is on a coarse grid, so that borders and ties are common.
func (w *world) point() geo.Point {
	return geo.Point{Lon: float64(w.IntN(81)) / 4, Lat: float64(w.IntN(81)) / 4}
}

func (w *world) rect(size int) geo.Rect {
	p := w.point()
	return geo.Rect{Min: p, Max: geo.Point{Lon: p.Lon + float64(1+w.IntN(size)), Lat: p.Lat + float64(1+w.IntN(size))}}
}

func (w *world) put(id string) {
	it := item{id: id, n: w.IntN(6)}
	switch w.IntN(5) {
	case 0:
		it.text = w.name()
	case 1:
		it.geometry = geo.FromRect(w.rect(3))
	default:
		it.geometry = geo.FromPoint(w.point())
	}
	fields, _ := filter.Merge(nil, nil, []filter.Edit{{Name: []byte("n"), Value: filter.ParseValue([]byte(strconv.Itoa(it.n)))}})
	w.objects.Put(&collection.Object{ID: []byte(id), Geometry: it.geometry, IsText: it.text != "", Text: []byte(it.text), Fields: fields})
	w.model[id] = it
}

// search is the words of a search, and the same search by brute force.
type search struct {
	verb    Verb
	options []string
	area    string
	tests   []func(item) bool
	order   func(a, b item) int // nil if any order will do
}

func (s *search) line(extra string) string {
	return strings.Join(strings.Fields(fmt.Sprint(s.verb, " k ", strings.Join(s.options, " "), " ", extra, " ", s.area)), " ")
}

func (s *search) add(option string, test func(item) bool) {
	s.options, s.tests = append(s.options, option), append(s.tests, test)
}

func (w *world) randomSearch() *search {
	s := &search{verb: Verb(w.IntN(len(verbNames)))}
	switch s.verb {
	case Scan, Search:
		w.addOrder(s)
	case Nearby:
		w.addCenter(s)
	default:
		w.addArea(s)
	}
	if w.IntN(2) == 0 {
		w.addMatch(s)
	}
	for range w.IntN(3) {
		w.addWhere(s)
	}
	return s
}

func (w *world) addOrder(s *search) {
	direction := w.IntN(2)
	s.add([]string{"ASC", "DESC"}[direction], func(it item) bool { return s.verb == Scan || it.text != "" })
	s.order = func(a, b item) int {
		if s.verb == Search && a.text != b.text {
			return cmp.Compare(a.text, b.text) * (1 - 2*direction)
		}
		return cmp.Compare(a.id, b.id) * (1 - 2*direction)
	}
}

func (w *world) addCenter(s *search) {
	// Off the grid, so that no distance is within rounding of another.
	center, radius := geo.Point{Lon: w.Float64() * 20, Lat: w.Float64() * 20}, math.Inf(1)
	s.area = fmt.Sprint("POINT ", center.Lat, center.Lon)
	if w.IntN(3) > 0 {
		radius = float64(w.IntN(1e6))
		s.area += fmt.Sprint(" ", radius)
	}
	s.add("", func(it item) bool { return it.text == "" && geo.Distance(center, it.geometry) <= radius })
	s.order = func(a, b item) int {
		return cmp.Or(cmp.Compare(geo.Distance(center, a.geometry), geo.Distance(center, b.geometry)), cmp.Compare(a.id, b.id))
	}
}

func bounds(r geo.Rect) string {
	return fmt.Sprint("BOUNDS ", r.Min.Lat, r.Min.Lon, r.Max.Lat, r.Max.Lon)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (w *world) randomArea() (string, geo.Area) {
	p, r, meters := w.point(), w.rect(12), float64(w.IntN(1e6))
	switch w.IntN(8) {
	case 0:
		return bounds(r), geo.Box(r)
	case 1:
		return fmt.Sprint("CIRCLE ", p.Lat, p.Lon, meters), geo.Circle(p, meters)
	case 2:
		return fmt.Sprint("POINT ", p.Lat, p.Lon), geo.AreaOf(geo.FromPoint(p))
	case 3:
		return fmt.Sprint("SECTOR ", p.Lat, p.Lon, meters, 300, 45), geo.AreaOf(geo.FromSector(p, meters, 300, 45))
	case 4:
		hash := string(geo.AppendHash(nil, p, 2))
		return "HASH " + hash, geo.Box(must(geo.HashRect(hash)))
	case 5:
		return "TILE 16 15 5", geo.Box(must(geo.QuadkeyRect("12222")))
	case 6:
		return "QUADKEY 12223", geo.Box(must(geo.TileRect(17, 15, 5)))
	}
	triangle := fmt.Sprintf(`{"type":"Polygon","coordinates":[[[-1,-1],[21,0],[%v,%v],[-1,-1]]]}`, p.Lon, p.Lat)
	return "OBJECT " + triangle, geo.AreaOf(must(geo.Parse([]byte(triangle))))
}

func (w *world) addArea(s *search) {
	var area geo.Area
	s.area, area = w.randomArea()
	option := ""
	if w.IntN(4) == 0 {
		option, area = "BUFFER 70000", geo.Buffer(area, 70000)
	}
	if r := w.rect(15); w.IntN(4) == 0 {
		s.area, area = s.area+" CLIPBY "+bounds(r), geo.ClipArea(area, r)
	}
	if s.verb == Within {
		s.add(option, func(it item) bool { return area.Covers(it.geometry) })
	} else {
		s.add(option, func(it item) bool { return area.Intersects(it.geometry) })
	}
}

func (w *world) addMatch(s *search) {
	var patterns []string
	for range 1 + w.IntN(2) {
		patterns = append(patterns, []string{"a*", "c1*", "d2?", "?1*", "[bd]*", "*7", w.name()}[w.IntN(7)])
	}
	s.add("MATCH "+strings.Join(patterns, " MATCH "), func(it item) bool {
		if s.verb == Search {
			it.id = it.text
		}
		return slices.ContainsFunc(patterns, func(pattern string) bool { return must(path.Match(pattern, it.id)) })
	})
}

func (w *world) addWhere(s *search) {
	switch k := w.IntN(5); w.IntN(5) {
	case 0:
		s.add(fmt.Sprintf("WHERE n (%d 4", k-1), func(it item) bool { return k-1 < it.n && it.n <= 4 })
	case 1:
		s.add(fmt.Sprintf("WHERE n != %d", k), func(it item) bool { return it.n != k })
	case 2:
		s.add(fmt.Sprintf("WHEREIN n 3 5 %d 0", k), func(it item) bool { return it.n == 5 || it.n == k || it.n == 0 })
	case 3:
		s.add(fmt.Sprintf("WHERE n%%2==1||n<%d", k), func(it item) bool { return it.n%2 == 1 || it.n < k })
	case 4:
		s.add(fmt.Sprintf("WHEREEVAL return(FIELDS.n~or~0)>=ARGV[1]+0 1 %d", k), func(it item) bool { return it.n >= k })
	}
}

// expected returns the results by brute force: in their order, or else by id.
func (w *world) expected(s *search) (ids []string) {
	var found []item
	for _, id := range slices.Sorted(maps.Keys(w.model)) {
		if it := w.model[id]; !slices.ContainsFunc(s.tests, func(test func(item) bool) bool { return !test(it) }) {
			found = append(found, it)
		}
	}
	if s.order != nil {
		slices.SortFunc(found, s.order)
	}
	for _, it := range found {
		ids = append(ids, it.id)
	}
	return ids
}

func (w *world) run(t *testing.T, line string) (ids []string, page Page) {
	page, err := mustParse(t, line, Options{}).Run(w.objects.View(), never, func(o *collection.Object) bool {
		ids = append(ids, string(o.ID))
		return true
	})
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return ids, page
}

func TestSearchesAgainstBruteForce(t *testing.T) {
	for seed := range uint64(8) {
		w := newWorld(seed, 300)
		for range 60 {
			s, limit := w.randomSearch(), 5+w.IntN(60)
			want := w.expected(s)
			var got []string
			for cursor, more := 0, true; more; more = cursor != 0 {
				paging := fmt.Sprint("CURSOR ", cursor, " LIMIT ", limit)
				ids, page := w.run(t, s.line(paging+" IDS"))
				if _, counted := w.run(t, s.line(paging+" COUNT")); counted != (Page{Count: len(ids)}) || page.Count != len(ids) || (page.Cursor != 0) != (len(ids) == limit) {
					t.Fatalf("seed %d: %s gives %d ids as %+v, and counts %+v", seed, s.line(paging), len(ids), page, counted)
				}
				got, cursor = append(got, ids...), page.Cursor
			}
			if s.order == nil {
				slices.Sort(got)
			}
			if _, all := w.run(t, s.line("COUNT")); !slices.Equal(got, want) || all != (Page{Count: len(want)}) {
				t.Fatalf("seed %d: %s\n got %v, %+v\nwant %v", seed, s.line(""), got, all, want)
			}
		}
	}
}

func TestAfterSkipsNothingUnderWrites(t *testing.T) {
	for seed := range uint64(60) {
		w, s := newWorld(seed, 300), &search{verb: Scan}
		w.addOrder(s)
		if seed%2 == 0 {
			w.addMatch(s)
		}
		throughout := w.expected(s)
		var got []item
		for last, more := "", true; more; {
			ids, page := w.run(t, s.line("LIMIT 7")+" AFTER "+last+" IDS")
			for _, id := range ids {
				if got = append(got, item{id: id}); len(got) > 1 && s.order(got[len(got)-2], got[len(got)-1]) >= 0 {
					t.Fatalf("seed %d: %s comes after %s", seed, id, last)
				}
				last = id
			}
			more = page.Cursor != 0
			w.put(w.name())
			for _, id := range []string{w.name(), w.name(), last} {
				w.objects.Delete([]byte(id))
				throughout = slices.DeleteFunc(throughout, func(kept string) bool { return kept == id })
			}
		}
		for _, id := range throughout {
			if !slices.Contains(got, item{id: id}) {
				t.Fatalf("seed %d: %s skipped %s", seed, s.line(""), id)
			}
		}
	}
}

func TestSparseTakesOnePassingObjectFromEachCell(t *testing.T) {
	for _, level := range []int{1, 2, 3, 5, 16} {
		w, s := newWorld(uint64(level), 400), &search{verb: Within, area: "BOUNDS 0 0 32 32"}
		s.add("WHERE n 2 3", func(it item) bool { return it.text == "" && 2 <= it.n && it.n <= 3 })
		cells := func(ids []string) (of []string) {
			for _, id := range ids {
				c, side := w.model[id].geometry.Center(), 32/math.Pow(2, float64(level))
				of = append(of, fmt.Sprint(math.Floor(c.Lon/side), math.Floor(c.Lat/side)))
			}
			slices.Sort(of)
			return of
		}
		passing := w.expected(s)
		got, _ := w.run(t, s.line(fmt.Sprint("SPARSE ", level)))
		if !slices.Equal(cells(got), slices.Compact(cells(passing))) ||
			slices.ContainsFunc(got, func(id string) bool { return !slices.Contains(passing, id) }) {
			t.Errorf("SPARSE %d gives %v of %v", level, got, passing)
		}
	}
}

func TestSparseAcrossTheAntimeridian(t *testing.T) {
	w := newWorld(0, 0)
	for _, lon := range []float64{179.2, 179.7, 179.8, -179.8, -179.2} {
		w.objects.Put(&collection.Object{ID: fmt.Append(nil, lon), Geometry: geo.FromPoint(geo.Point{Lon: lon, Lat: 0.1})})
	}
	if got, _ := w.run(t, "NEARBY k SPARSE 2 POINT 0 180 111000"); fmt.Sprint(got) != "[-179.8 179.8 -179.2 179.2]" {
		t.Error(got)
	}
}

func TestSearchesThatFindNothingCanBeStopped(t *testing.T) {
	view := newWorld(1, 1000).objects.View()
	for _, line := range []string{
		"SCAN k MATCH *x", "SEARCH k MATCH x*", "NEARBY k CURSOR 9999 POINT 1 1", "WITHIN k COUNT CIRCLE 9 9 500000",
		"INTERSECTS k WHERE n 9 9 BOUNDS 0 0 30 30",
	} {
		_, err := mustParse(t, line, Options{}).Run(view, func() bool { return true }, nil)
		if !errors.Is(err, ErrStopped) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAppendObjectJSON(t *testing.T) {
	point := collection.Object{Geometry: geo.FromPointZ(geo.Point{Lon: 20, Lat: 10}, 3)}
	text := collection.Object{IsText: true, Text: []byte(`a"`)}
	for form, want := range map[Form]string{
		Objects: `"object":{"type":"Point","coordinates":[20,10,3]}"object":"a\""`,
		Points:  `"point":{"lat":10,"lon":20,"z":3}"point":null`,
		Bounds:  `"bounds":{"sw":{"lat":10,"lon":20},"ne":{"lat":10,"lon":20}}"bounds":null`,
		Hashes:  `"hash":"s3y0""hash":null`,
		IDs:     ``,
	} {
		out := Output{form, 4}
		if got := AppendObjectJSON(AppendObjectJSON(nil, &point, out), &text, out); string(got) != want {
			t.Errorf("%v: %s", form, got)
		}
	}
}
