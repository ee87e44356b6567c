package geofile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// stringColumn holds the objects that are strings, under a name that no other program's file has.
const stringColumn = "latlng:string"

// The names by which a column is known, in lower case and without a unit.
var (
	latName      = regexp.MustCompile(`^(decimal)?lat(itude)?$`)
	lonName      = regexp.MustCompile(`^(decimal)?(lon|lng|long|longitude)$`)
	geometryName = regexp.MustCompile(`^(geometry|geom|the_geom|wkt|geojson)$`)
	idName       = regexp.MustCompile(`^id$`)
	nameName     = regexp.MustCompile(`^name$`)
	zName        = regexp.MustCompile(`^z$`)
	stringName   = regexp.MustCompile(`^` + stringColumn + `$`)

	// These count only when nothing above gives a position: stop_lat, gpsLatitude, y.
	looseNames = [][2]*regexp.Regexp{
		{regexp.MustCompile(`(^|[\W_])lat($|[\W_])|latitude`), regexp.MustCompile(`(^|[\W_])(lon|lng|long)($|[\W_])|longitude`)},
		{regexp.MustCompile(`^(y|northing)$`), regexp.MustCompile(`^(x|easting)$`)},
	}

	unit = regexp.MustCompile(`\s*(\(.*\)|\[.*\])$`)
)

var errNoPosition = errors.New("name the columns with --lat and --lon, or --geometry; " +
	"if the file has no header, give one, as in --columns id,lat,lon")

// none is the index of a column that the file lacks.
const none = -1

// header says what each column of a CSV file holds.
type header struct {
	cells []string // trimmed, and still marked

	id, lat, lon, z, geometry, str int
}

// plainName returns a header cell as the patterns above expect it. A cell
// that is marked as text keeps its mark, so none matches, and it is a field.
func plainName(cell string) string { return unit.ReplaceAllString(strings.ToLower(cell), "") }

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
	return none, fmt.Errorf("column %d (%q) and column %d (%q) could both be meant: choose by name or number with %s",
		a+1, h.cells[a], b+1, h.cells[b], flag)
}

// parseHeader returns errNoPosition for a row that is not a header.
func parseHeader(cells []string, o *Options) (*header, error) {
	h := &header{id: none, z: none, str: none}
	for _, cell := range cells {
		h.cells = append(h.cells, strings.TrimSpace(cell))
	}
	if err := h.findPosition(o); err != nil {
		return nil, err
	}
	if len(cells) > maxFields {
		return nil, fmt.Errorf("more than %d columns", maxFields)
	}
	if columns := h.matching(zName); len(columns) > 0 && h.lat != none {
		h.z = columns[0]
	}
	if columns := h.matching(stringName); len(columns) > 0 {
		h.str = columns[0]
	}
	if o.RowIDs {
		return h, nil
	}
	ids := h.candidates(o.ID, idName)
	if len(ids) == 0 && o.ID == "" {
		ids = h.matching(nameName)
	}
	if len(ids) == 0 {
		return nil, o.missingID(h.cells)
	}
	var err error
	h.id, err = h.only(ids, "--id")
	return h, err
}

func (h *header) findPosition(o *Options) error {
	lats, lons, shapes := h.candidates(o.Lat, latName), h.candidates(o.Lon, lonName), h.candidates(o.Geometry, geometryName)
	pointsChosen := o.Lat != "" || o.Lon != ""
	if pointsChosen && o.Geometry == "" {
		shapes = nil
	}
	for _, names := range looseNames {
		if len(shapes) == 0 && len(lats) == 0 {
			lats = h.candidates(o.Lat, names[0])
		}
		if len(shapes) == 0 && len(lons) == 0 {
			lons = h.candidates(o.Lon, names[1])
		}
	}
	// One cell that names both is a title, or a row split at the wrong delimiter.
	if len(lats) == 0 || len(lons) == 0 || slices.Contains(lons, lats[0]) || o.Geometry != "" && !pointsChosen {
		lats, lons = nil, nil
	}
	if len(shapes) == 0 && (lats == nil || o.Geometry != "") {
		return errNoPosition
	}
	var latErr, lonErr, err error
	h.lat, latErr = h.only(lats, "--lat")
	h.lon, lonErr = h.only(lons, "--lon")
	h.geometry, err = h.only(shapes, "--geometry")
	return cmp.Or(latErr, lonErr, err)
}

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
		if i == h.id || i == h.geometry || i == h.str {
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
