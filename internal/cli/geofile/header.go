package geofile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// The columns that an export adds, under names that no other program's file has.
const (
	stringColumn = "latlng:string" // the objects that are strings
	atColumn     = "latlng:at"     // the devices' times
)

// axisNames are those by which the column of a coordinate is known.
type axisNames struct {
	exact *regexp.Regexp // fits a plainName

	// These fit a name's words, and count only when no name is exact: stop_lat, gpsLatitude, y.
	loose, plane *regexp.Regexp
}

// The names by which a column is known. Unless said otherwise, they fit a plainName.
var (
	latNames = axisNames{
		regexp.MustCompile(`^(decimal)?lat(itude)?$`),
		regexp.MustCompile(`\blat(e\d)?\b|latitude`), regexp.MustCompile(`^(point y|y( coord\w*)?|northing)$`),
	}
	lonNames = axisNames{
		regexp.MustCompile(`^(decimal)?(lon|lng|long|longitude)$`),
		regexp.MustCompile(`\b(lon|lng|long)(e\d)?\b|longitude`), regexp.MustCompile(`^(point x|x( coord\w*)?|easting)$`),
	}
	geometryName = regexp.MustCompile(`^(geometry|geom|the_geom|wkt|geojson)$`)
	looseShape   = regexp.MustCompile(`^(e?wk[bt](_geom(etry)?)?|geog(raphy)?|geom(etry)?_wk[bt]|shape|st_as\w+)$`)
	idName       = regexp.MustCompile(`^id$`)
	nameName     = regexp.MustCompile(`^name$`)
	zName        = regexp.MustCompile(`^z$`)
	stringName   = regexp.MustCompile(`^` + stringColumn + `$`)
	atName       = regexp.MustCompile(`^` + atColumn + `$`)

	// notAPlace fits the words of a measure that is taken along an axis, as lat_accel is.
	notAPlace = regexp.MustCompile(`\b(acc|accel\w*|accuracy|g|force|vel|velocity|speed|err|error|sigma|std\w*|delta|offset|m s2?)\b`)

	bracketed = regexp.MustCompile(`\s*(\(.*\)|\[.*\])$`)
	inDegrees = regexp.MustCompile(`^(\s*[(\[]\s*(°|º|deg(rees)?|dd|decimal( degrees)?|wgs ?84)\s*[)\]])?$`)
	wordStart = regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z])`)
)

var errNoPosition = errors.New("name the columns with --lat and --lon (the same one, if it holds both), or --geometry; " + columnsAdvice)

const columnsAdvice = "if the file has no header, give one, as in --columns id,lat,lon"

// none is the index of a column that the file lacks.
const none = -1

// header says what each column of a CSV file holds.
type header struct {
	cells []string // trimmed, and still marked

	id, z, geometry, str, at int
	lats, lons               []int // the columns whose names fit; both are nil or neither is
}

// plainName returns a header cell as the patterns above expect it. A cell
// that is marked as text keeps its mark, so none matches, and it is a field.
func plainName(cell string) string { return bracketed.ReplaceAllString(strings.ToLower(cell), "") }

// words returns a name in lower case with a space between its words, so that GPSLatitudeRef is gps latitude ref.
func words(name string) string {
	name = strings.ToLower(wordStart.ReplaceAllString(name, "$1$3 $2$4"))
	return strings.Join(strings.FieldsFunc(name, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < '0' || c > '9') && (c < 'à' || !unicode.IsLetter(c))
	}), " ")
}

// isExact reports whether a name leaves nothing to choose: lat or Latitude (deg), but not lat (rad).
func (n *axisNames) isExact(name string) bool {
	plain := plainName(name)
	return n.exact.MatchString(plain) && inDegrees.MatchString(strings.ToLower(name)[len(plain):])
}

// axisColumns returns the columns that a flag chooses, else those with an exact name, else all that may hold the axis.
func (h *header) axisColumns(chosen string, names *axisNames, loosely bool) []int {
	if chosen != "" {
		return h.candidates(chosen, nil)
	}
	var exact, others []int
	for i, cell := range h.cells {
		switch name := words(cell); {
		case names.isExact(cell):
			exact = append(exact, i)
		case strings.HasPrefix(cell, textMark) || notAPlace.MatchString(name):
		case names.exact.MatchString(plainName(cell)), loosely && (names.loose.MatchString(name) || names.plane.MatchString(words(plainName(cell)))):
			others = append(others, i)
		}
	}
	if exact != nil {
		return exact
	}
	return others
}

func (h *header) matching(name *regexp.Regexp) (columns []int) {
	for i, cell := range h.cells {
		if name.MatchString(plainName(cell)) {
			columns = append(columns, i)
		}
	}
	return columns
}

// candidates returns the columns that a flag chooses, or without it those that have the usual name.
func (h *header) candidates(chosen string, usual *regexp.Regexp) []int {
	if chosen == "" {
		return h.matching(usual)
	}
	var exact, folded []int
	for i, cell := range h.cells {
		if cell == chosen {
			exact = append(exact, i)
		} else if strings.EqualFold(cell, chosen) {
			folded = append(folded, i)
		}
	}
	if exact != nil {
		return exact
	}
	if n, err := strconv.Atoi(chosen); folded == nil && err == nil && 1 <= n && n <= len(h.cells) {
		return []int{n - 1}
	}
	return folded
}

// only returns the one candidate, if there is any.
func (h *header) only(columns []int, flag string) (int, error) {
	switch len(columns) {
	case 0:
		return none, nil
	case 1:
		return columns[0], nil
	}
	a, b := columns[0], columns[1]
	return none, ask("column %d (%q) and column %d (%q) could both be meant: choose by name or number with %s",
		a+1, h.cells[a], b+1, h.cells[b], flag)
}

// parseHeader returns errNoPosition for a row that is not a header.
func parseHeader(cells []string, o *Options) (*header, error) {
	h := &header{id: none, z: none, str: none, at: none}
	for _, cell := range cells {
		h.cells = append(h.cells, trim(cell))
	}
	if err := h.findPosition(o); err != nil {
		return nil, err
	}
	if len(cells) > maxFields {
		return nil, fmt.Errorf("more than %d columns", maxFields)
	}
	if columns := h.matching(zName); len(columns) > 0 && h.lats != nil {
		h.z = columns[0]
	}
	if columns := h.matching(stringName); len(columns) > 0 {
		h.str = columns[0]
	}
	if columns := h.matching(atName); len(columns) > 0 {
		h.at = columns[0]
	}
	return h, nil
}

func (h *header) findID(o *Options) (err error) {
	if o.idsAreGiven() {
		return nil
	}
	ids := h.candidates(o.ID, idName)
	if len(ids) == 0 && o.ID == "" {
		ids = h.matching(nameName)
	}
	if len(ids) == 0 {
		return o.missingID(h.cells)
	}
	h.id, err = h.only(ids, o.idFlag())
	return err
}

func (h *header) findPosition(o *Options) (err error) {
	shapes, pointsChosen := h.candidates(o.Geometry, geometryName), o.Lat != "" || o.Lon != ""
	if pointsChosen && o.Geometry == "" {
		shapes = nil
	}
	lats, lons := h.axisColumns(o.Lat, &latNames, shapes == nil), h.axisColumns(o.Lon, &lonNames, shapes == nil)
	if o.Lat == "" || o.Lon == "" {
		// Unless the flags say so, one cell that names both is a title, or a row split at the wrong delimiter.
		both := slices.DeleteFunc(slices.Clone(lats), func(i int) bool { return !slices.Contains(lons, i) })
		namesBoth := func(i int) bool { return slices.Contains(both, i) }
		lats, lons = slices.DeleteFunc(lats, namesBoth), slices.DeleteFunc(lons, namesBoth)
	}
	switch {
	case len(lats) > 0 && len(lons) > 0 && (o.Geometry == "" || pointsChosen):
		h.lats, h.lons = lats, lons
	case shapes == nil && o.Geometry == "" && !pointsChosen:
		shapes = h.matching(looseShape)
	}
	if shapes == nil && (h.lats == nil || o.Geometry != "") {
		return errNoPosition
	}
	h.geometry, err = h.only(shapes, "--geometry")
	return err
}

// checkIsHeader refuses a row in which the columns that the flags gave by number hold values and not names.
func (h *header) checkIsHeader(o *Options) error {
	for _, chosen := range []string{o.Lat, o.Lon, o.Geometry} {
		n, err := strconv.Atoi(chosen)
		if err != nil || n < 1 || n > len(h.cells) {
			continue
		}
		if cell := h.cells[n-1]; isUnknown(cell) || valueLike.MatchString(cell) {
			return ask("column %d begins with %.40q, which is no name: %s", n, cell, columnsAdvice)
		}
	}
	return nil
}

// valueLike fits how a coordinate, a pair of them or a shape begins.
var valueLike = regexp.MustCompile(`(?i)^[(\[]? *([NSEW]|north|south|east|west)? *[-+\x{2212}]?[.,]?\d|^\{|^\\+x0|^SRID=|^[A-Z ]+\([A-Z( ]*-?[\d.]+ -?\d`)

// A column is one that can become a field.
type column struct {
	name    string
	renamed string // the note to make when it has a value, if it has another name in the file
}

// columns names the fields. A column keeps its own name if it is the first to have it.
func (h *header) columns() []column {
	columns, taken := make([]column, len(h.cells)), map[string]bool{}
	var homeless []int
	for i, cell := range h.cells {
		if i == h.id || i == h.geometry || i == h.str || i == h.at {
			continue
		}
		name, _ := unmark(cell)
		columns[i].name = name
		if cell == "" || freeName(name, func(name string) bool { return taken[name] }) != name {
			homeless = append(homeless, i)
		} else {
			taken[name] = true
		}
	}
	for _, i := range homeless {
		name := freeName(cmp.Or(columns[i].name, "column_"+strconv.Itoa(i+1)), func(name string) bool { return taken[name] })
		taken[name] = true
		columns[i] = column{name, fmt.Sprintf("column %d has a reserved, repeated or empty name, so its field is %q", i+1, name)}
	}
	return columns
}
