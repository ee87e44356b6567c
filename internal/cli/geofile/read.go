package geofile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Options are the flags of latlng import, by which messages name them.
// The zero value leaves everything to the file.
type Options struct {
	Path     string // of the file, unless it is a stream; a shapefile's other parts lie beside it
	Format   Format
	Layer    string
	Encoding string // a WHATWG label; a byte-order mark overrides it
	CRS      string

	ID     string // the column or property of the ids
	IDFlag string // what messages call that flag, if not --id
	RowIDs bool   // number the rows instead
	As     string // or give them all this id

	At                  string // the column or property of the times, or two with a comma between
	Timezone, DateOrder string

	// For CSV and plain JSON. A column is given by its name or its number.
	Lat, Lon, Geometry string
	Hemispheres        []string // for the latitude and the longitude: a column, or the letter that they count towards
	Unit               string   // one of UnitNames
	Pair               string   // "lat,lon" or "lon,lat", if both are in one column

	// For CSV alone.
	Columns   []string // the header of a file that has none
	Delimiter string
	Decimal   string // "point" or "comma"

	features bool // the rows are for ReadFeatures, and will not be stored
}

// A question is a doubt that only a flag can settle. Before the first good row it stops the reading, so that nothing is stored.
type question struct{ error }

func ask(format string, args ...any) error { return question{fmt.Errorf(format, args...)} }

func isQuestion(err error) bool {
	_, is := errors.AsType[question](err)
	return is
}

// AtLine says where an error is, if the file has lines.
func AtLine(line int, err error) error {
	if line == 0 {
		return err
	}
	return fmt.Errorf("line %d: %w", line, err)
}

// reader is what the formats share.
type reader struct {
	Options
	text     *text
	convert  conversion // nil for WGS 84
	declared string     // the system being converted, if the file named it
	unit     *unit      // nil unless the options name one
	clock    *clock
	visit    func(*Row) error

	row                  Row // the one being read
	rows, good, hopeless int
	notes                []Note

	ids     idSet
	keys    keySearch
	labels  map[string]int        // in GPX and KML, how often each id was wanted
	counts  map[string]int        // in GPX and KML, of the elements so far, by name
	layouts map[string]*positions // in plain JSON, by the names of a record's members
}

func newReader(o Options, visit func(*Row) error) (r *reader, err error) {
	r = &reader{Options: o, visit: visit, labels: map[string]int{}, counts: map[string]int{}}
	var unitErr, clockErr error
	r.unit, unitErr = parseUnit(o.Unit)
	r.clock, clockErr = newClock(o.Timezone, o.DateOrder)
	switch code := crsCode(o.CRS); {
	case o.CRS != "" && code == "":
		err = fmt.Errorf("--crs %q is not a code such as EPSG:27700", o.CRS)
	case o.Pair != "" && o.Pair != latFirst && o.Pair != lonFirst:
		err = fmt.Errorf("--pair %q is neither %s nor %s", o.Pair, latFirst, lonFirst)
	case o.At == "" && o.Timezone+o.DateOrder != "":
		err = errors.New("--timezone and --date-order need --at")
	case code == webMercator:
		r.convert = fromMercator
	}
	return r, cmp.Or(err, unitErr, clockErr)
}

// Read visits every row in order. A row is valid only during the call. It stops when visit
// fails, or at a fault that no later row can get past; the notes are good either way.
func Read(file io.Reader, o Options, visit func(*Row) error) ([]Note, error) {
	r, err := newReader(o, visit)
	if err != nil {
		return nil, err
	}
	err = r.read(bufio.NewReader(file))
	switch {
	case err != nil || r.rows > 0 || !r.Format.isXML():
	case r.counts["NetworkLink"] > 0 && r.counts["Placemark"] == 0:
		err = errOnlyLinks
	case r.At != "":
		err = errNoFixes
	}
	if i := slices.IndexFunc(r.notes, func(n Note) bool { return n.Text == repeatedID }); i >= 0 {
		r.notes[i].Text += " (" + r.keys.advice(r.idFlag()) + ")"
	}
	if c := r.clock; c.used && !c.chosen && len(c.orders) == 1 && r.good > 0 {
		r.noteAt(0, "the dates are read in the order "+c.orders[0]+" (--date-order names another)", "")
	}
	return r.notes, err
}

func (r *reader) read(file *bufio.Reader) error {
	magic, err := file.Peek(magicSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if format, ok := gdalFormatOf(magic); ok {
		return r.readGDALFile(file, format)
	} else if bytes.HasPrefix(magic, []byte(zipMagic)) {
		return r.readArchive(file)
	} else if err := refuseBinary(magic); err != nil {
		return err
	} else if slices.Contains(shapefileParts[1:], extension(r.Path)) {
		return errors.New("this is one part of a shapefile: give the .shp file that lies beside it")
	}
	return r.readText(file)
}

func (r *reader) readText(file io.Reader) (err error) {
	if r.text, err = newText(file, r.Encoding); err != nil {
		return err
	}
	head := r.text.head
	switch {
	case r.text.fault != nil:
		return r.text.fault
	case len(bytes.TrimFunc(head, isPadding)) == 0 && len(head) < headSize:
		return errors.New("the file is empty")
	case len(head) >= 4 && (head[0] == 0) != (head[1] == 0) && (head[0] == 0) == (head[2] == 0) && (head[1] == 0) == (head[3] == 0):
		return errors.New("line 1: the text is not UTF-8; name its encoding, as in --encoding utf-16le")
	}
	if r.text.declared != "" {
		r.noteAt(0, fmt.Sprintf("the text is read as %.40q, which the file declares (--encoding names another)", r.text.declared), "")
	}
	r.Format = settleFormat(r.Format, head)
	if err := r.checkFlags(); err != nil {
		return err
	}
	code := crsCode(r.CRS)
	if code == "" && !r.Format.isXML() {
		r.declared = r.declaredCRS()
		code = r.declared
	}
	if code != "" && code != wgs84 && code != webMercator {
		return r.readReprojected(code)
	}
	if err := r.earlyQuestion(); err != nil {
		return err
	}
	return r.readFormat()
}

// earlyQuestion returns the first that the head of a JSON file raises, so that it is asked before any row is stored.
func (r *reader) earlyQuestion() error {
	if r.Format != GeoJSON && r.Format != GeoJSONLines {
		return nil
	}
	err := r.rehearse(bytes.NewReader(r.text.head), r.convert, func(row *Row) error {
		if isQuestion(row.Err) {
			return AtLine(row.Line, row.Err)
		}
		return nil
	})
	if !isQuestion(err) {
		return nil
	}
	return err
}

// checkFlags refuses those that the format has no use for.
func (r *reader) checkFlags() error {
	switch {
	case r.Layer != "":
		return fmt.Errorf("--layer is for a GeoPackage or an archive, and the format is %s", r.Format)
	case r.Format != CSV && (r.Delimiter+r.Decimal != "" || r.Columns != nil):
		return fmt.Errorf("--columns, --delimiter and --decimal are for CSV, and the format is %s", r.Format)
	case r.Format.isXML() && r.namesColumns():
		return fmt.Errorf("%s, and the format is %s", columnFlagsRule, r.Format)
	case r.Format.isXML() && r.CRS != "" && crsCode(r.CRS) != wgs84:
		return errors.New("GPX and KML are always in degrees: leave out --crs")
	}
	return nil
}

const columnFlagsRule = "--lat, --lon, --geometry, --hemispheres, --unit and --pair are for CSV and plain JSON"

func (o *Options) namesColumns() bool {
	return o.Lat != "" || o.Lon != "" || o.Geometry != "" || o.Unit != "" || o.Pair != "" || o.Hemispheres != nil
}

func (r *reader) readFormat() error {
	r.text.blankNULs = r.Format != CSV
	switch r.Format {
	case CSV:
		return r.readCSV()
	case GeoJSON:
		r.allowNaN()
		return r.readGeoJSON()
	case GeoJSONLines:
		r.allowNaN()
		return r.readGeoJSONLines()
	case GPX:
		return r.readGPX()
	case KML:
		return r.readKML()
	}
	return fmt.Errorf("--format %q is unknown: give geojson, geojsonl, csv, gpx or kml", r.Format)
}
