package geofile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"latlng/internal/spatial/geo"
)

const swapAdvice = "if the columns are swapped, name them with --lat and --lon"

// A sample is the rows that are examined before any is stored.
type sample [][]string

func cellAt(cells []string, column int) string {
	if column == none || column >= len(cells) {
		return ""
	}
	return cells[column]
}

// count returns how many of a column's cells fit, and how many are not empty.
func (s sample) count(column int, fits func(cell string) bool) (fitting, filled int) {
	for _, cells := range s {
		if cell := cellAt(cells, column); cell != "" {
			if filled++; fits(cell) {
				fitting++
			}
		}
	}
	return fitting, filled
}

// A coordinate says where a table has one axis, and how it is written.
type coordinate struct {
	axis
	names  *axisNames
	column int
	unit   *unit

	// At most one of these gives the hemisphere, where the cell does not.
	side      int     // the column of hemispheres
	namedSign float64 // if the column's name says south or west, the sign that its numbers are written with
	reversed  bool    // --hemispheres counts southwards or westwards

	suspects []int // the columns whose names suggest hemispheres, though they were not taken for such
}

// positions reads the place of each row of a table, which is a CSV file or plain JSON.
type positions struct {
	*reader
	*header
	numerals numerals
	lat, lon coordinate // their columns are none if the table has only shapes
	order    string     // if they share a column
}

// newPositions chooses the columns and says so, or asks if the sample casts doubt on them.
func (r *reader) newPositions(h *header, s sample) (*positions, error) {
	p := &positions{reader: r, header: h, numerals: numerals{mark: '.'}}
	p.lat = coordinate{axis: latitude, names: &latNames, column: none, side: none}
	p.lon = coordinate{axis: longitude, names: &lonNames, column: none, side: none}
	if h.geometry != none && r.Geometry == "" && !geometryName.MatchString(plainName(h.cells[h.geometry])) {
		r.noteAt(0, fmt.Sprintf("the shapes are read from %.60q (--geometry names another column)", h.cells[h.geometry]), "")
	}
	if h.lats == nil {
		return p, nil
	}
	if err := cmp.Or(p.choose(&p.lat, h.lats, s), p.choose(&p.lon, h.lons, s)); err != nil {
		return nil, err
	}
	if p.lat.column == p.lon.column {
		if p.order = cmp.Or(r.Pair, latFirst); r.Pair == "" && lonFirstName.MatchString(words(h.cells[p.lat.column])) {
			p.order = lonFirst
		}
	}
	if err := cmp.Or(p.findHemispheres(s), p.checkUnitsRow(&p.lat, s), p.checkUnitsRow(&p.lon, s)); err != nil {
		return nil, err
	}
	if err := p.checkSample(s); err != nil {
		return nil, err
	}
	p.noteChoices()
	return p, nil
}

// choose settles on one of the columns whose names fit, if all that hold angles hold the same ones.
func (p *positions) choose(c *coordinate, columns []int, s sample) (err error) {
	var distinct []int
	for _, column := range columns {
		if len(columns) > 1 && p.holdsAngles(c.axis, column, s) && (distinct == nil || !p.agree(c.axis, distinct[0], column, s)) {
			distinct = append(distinct, column)
		}
	}
	if distinct != nil {
		columns = distinct
	}
	if c.column, err = p.only(columns, c.flag); err == nil {
		c.unit = p.unitOf(c.column)
	}
	return err
}

func (p *positions) unitOf(column int) *unit { return cmp.Or(p.unit, unitInName(p.cells[column])) }

// degreesIn reads a cell by itself, for a column that has yet to be chosen.
func (a axis) degreesIn(cell string, u *unit) (float64, bool) {
	x, hemisphere, err := a.parse(cell)
	x, _ = a.place(x, hemisphere)
	x, fits := u.toDegrees(x)
	return x, err == nil && fits
}

func (p *positions) holdsAngles(a axis, column int, s sample) bool {
	u := p.unitOf(column)
	fitting, filled := s.count(column, func(cell string) bool {
		x, ok := a.degreesIn(cell, u)
		return ok && (math.Abs(x) <= longitude.limit || p.convert != nil)
	})
	return 2*fitting > filled
}

func (p *positions) agree(a axis, first, second int, s sample) bool {
	const nearEnough = 1e-4 // degrees, as one of them may be rounded
	firstUnit, secondUnit := p.unitOf(first), p.unitOf(second)
	return !slices.ContainsFunc(s, func(cells []string) bool {
		x, _ := a.degreesIn(cellAt(cells, first), firstUnit)
		y, _ := a.degreesIn(cellAt(cells, second), secondUnit)
		return math.Abs(x-y) > nearEnough
	})
}

// checkUnitsRow asks about a row of units below the header that changes what the numbers mean, as rad or degrees_west does.
func (p *positions) checkUnitsRow(c *coordinate, s sample) error {
	if len(s) == 0 {
		return nil
	}
	switch cell := cellAt(s[0], c.column); {
	case p.unit == nil && unitInName(cell) != degrees && unitInName(cell) != c.unit:
		return ask("%.40q, below %q, may be its unit: give that with --unit", cell, p.cells[c.column])
	case p.Hemispheres == nil && c.side == none && c.namedSign == 0 && c.hintedBy(cell) && !mentions(cell, c.positive) && !strings.ContainsAny(cell, "0123456789"):
		return ask("%.40q, below %q, may be its hemisphere: %s", cell, p.cells[c.column], hemispheresAdvice)
	}
	return nil
}

// lengthUnit ends the name of a column that cannot hold angles.
var lengthUnit = regexp.MustCompile(`(?i)[(\[] *([ckm]?m|met(re|er)s|ft|feet|px) *[)\]]$`)

// checkSample refuses a table whose rows show that even those that pass for degrees are something else.
func (p *positions) checkSample(s sample) error {
	if p.convert != nil {
		return nil
	}
	name := p.cells[p.lat.column]
	if lengthUnit.MatchString(name) && p.unit == nil && p.CRS == "" {
		return ask("%q holds lengths: name the projected coordinate system with --crs, or give --unit degrees", name)
	}
	if stem, whole := strings.CutSuffix(strings.TrimSuffix(words(name), "rees"), " deg"); whole && p.unit == nil {
		if i := slices.IndexFunc(p.cells, func(cell string) bool { return strings.HasPrefix(words(cell), stem+" min") }); i >= 0 {
			return ask("%q seems to have its minutes in %q: join them in one cell, as in 48 30.5, or give --unit degrees", name, p.cells[i])
		}
	}
	var plausible, scaled int
	var scaledErr error
	for _, cells := range s {
		x, y, err := p.locate(cells)
		switch {
		case cellAt(cells, p.geometry) != "":
		case isQuestion(err):
			return err
		case errors.Is(err, errNotDegrees):
			scaled, scaledErr = scaled+1, cmp.Or(scaledErr, err)
		case err != nil || x == 0 && y == 0: // which a receiver reports until it has a fix
		case !isSwapped(x, y):
			plausible++
		case p.order != "" && p.Pair == "":
			return ask("%q is taken as %s, but then has the latitude %v: give the order with --pair %s or --pair %s", name, p.order, y, lonFirst, latFirst)
		case p.Lat == "" && !latNames.loose.MatchString(words(name)):
			return ask("%q has %v, which is no latitude: name the columns with --lat and --lon", name, y)
		}
	}
	if scaled > plausible {
		return scaledErr
	}
	return nil
}

func isSwapped(x, y float64) bool {
	_, err := geo.NewPoint(y, x)
	if err == nil {
		return false
	}
	_, err = geo.NewPoint(x, y)
	return err == nil
}

func (p *positions) noteChoices() {
	note := func(format string, args ...any) { p.noteAt(0, fmt.Sprintf(format, args...), "") }
	lat, lon := p.cells[p.lat.column], p.cells[p.lon.column]
	switch {
	case p.order != "":
		note("%.60q is read as %s (--pair gives the order)", lat, p.order)
	case len(p.lats)+len(p.lons) > 2, !strings.EqualFold(p.Lat, lat) && !latNames.isExact(lat), !strings.EqualFold(p.Lon, lon) && !lonNames.isExact(lon):
		note("the latitude is read from %.60q and the longitude from %.60q (--lat and --lon name others)", lat, lon)
	}
	for _, c := range []*coordinate{&p.lat, &p.lon} {
		if c.unit != degrees && p.unit == nil {
			note("%.60q is read as %s (--unit names another unit)", p.cells[c.column], c.unit.meaning)
		}
		if c.side != none && p.Hemispheres == nil {
			note("the hemisphere of the %s is read from %.60q (--hemispheres names another column)", c.name, p.cells[c.side])
		} else if c.namedSign != 0 {
			note("every %s is in the hemisphere %s, as %.60q says (--hemispheres N,E takes the numbers as they are)", c.name, c.negative, p.cells[c.column])
		}
	}
}

// uses reports whether a column is part of a point.
func (p *positions) uses(column int) bool {
	return column == p.lat.column || column == p.lon.column || column == p.lat.side || column == p.lon.side || column == p.z
}

func (p *positions) texts(cells []string) (lat, lon string, err error) {
	lat, lon = cellAt(cells, p.lat.column), cellAt(cells, p.lon.column)
	if p.order != "" && lat != "" {
		return splitPair(lat, p.order)
	}
	return lat, lon, nil
}

// locate returns a row's position in the file's coordinate system.
func (p *positions) locate(cells []string) (x, y float64, err error) {
	lat, lon, err := p.texts(cells)
	if err != nil {
		return 0, 0, err
	}
	y, latErr := p.readAxis(&p.lat, lat, cellAt(cells, p.lat.side))
	x, lonErr := p.readAxis(&p.lon, lon, cellAt(cells, p.lon.side))
	if err := cmp.Or(latErr, lonErr, p.checkSuspects(&p.lat, y, cells), p.checkSuspects(&p.lon, x, cells)); err != nil {
		return 0, 0, err
	}
	// Near 0,0 only its padding tells NMEA from degrees: 0030.5 is 0°30.5'.
	padded := strings.HasPrefix(lat, "0") && strings.IndexByte(lat, '.') == 4 && y != 0
	if p.convert == nil && p.unit == nil && p.lat.unit == degrees && (farOut(x, y) || padded) {
		return 0, 0, notDegrees(x, y, true)
	}
	return x, y, nil
}

func (p *positions) readAxis(c *coordinate, cell, side string) (float64, error) {
	text := cell
	if p.convert != nil || c.unit.whole { // which may have thousands
		var err error
		if text, err = p.numerals.respell(cell); err != nil {
			return 0, fmt.Errorf("%s: %w", c.name, err)
		}
	}
	x, hemisphere, err := c.parse(text)
	if err != nil {
		return 0, err
	}
	if c.unit != degrees {
		var fits bool
		if x, fits = c.unit.toDegrees(x); !fits || math.Abs(x) > c.limit {
			err = fmt.Errorf("%s %.100q does not fit %s", c.name, cell, c.unit.meaning)
			if p.unit == nil {
				err = ask("%w, which the name %q declares: give the unit with --unit", err, p.cells[c.column])
			}
			return 0, err
		}
	}
	switch outside := c.hemisphereIn(side); {
	case c.side != none && (side != "" && outside == "" || side == "" && hemisphere == "" && x > 0):
		return 0, fmt.Errorf("the hemisphere %.100q, in %q, is neither %s nor %s", side, p.cells[c.side], c.positive, c.negative)
	case hemisphere != "" && outside != "" && hemisphere != outside:
		return 0, fmt.Errorf("%s %.100q is not in the hemisphere %q", c.name, cell, side)
	case hemisphere != "" || outside != "":
		hemisphere = cmp.Or(hemisphere, outside)
	case c.reversed:
		x = 0 - x
	case c.namedSign*x < 0:
		return 0, ask("%s %.100q differs in sign from the first rows, under a name with a hemisphere: %s", c.name, cell, hemispheresAdvice)
	case c.namedSign != 0:
		hemisphere = c.negative
	}
	x, ok := c.place(x, hemisphere)
	if !ok {
		return 0, fmt.Errorf("%s %.100q is negative, but its hemisphere is %s: if the sign is right, %s", c.name, cell, hemisphere, hemispheresAdvice)
	}
	return x, nil
}

// parsePoint converts a position that locate has returned, and adds the row's height.
func (p *positions) parsePoint(x, y float64, cells []string) (geo.Geometry, error) {
	if p.convert == nil && isSwapped(x, y) {
		return geo.Geometry{}, fmt.Errorf("latitude %v is not between -90 and 90: %s", y, swapAdvice)
	}
	point, err := p.point(x, y)
	height := cellAt(cells, p.z)
	if err != nil || height == "" {
		return geo.FromPoint(point), err
	} else if isUnknown(height) {
		p.note(unknownHeight, height)
		return geo.FromPoint(point), nil
	}
	z, err := p.numerals.parseMeters("the height z", height)
	return geo.FromPointZ(point, z), err
}
