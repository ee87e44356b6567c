package geofile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Options are the flags of latlng import, by which messages name them.
// The zero value leaves everything to the file.
type Options struct {
	Format   Format
	Encoding string // a WHATWG label; a byte-order mark overrides it
	CRS      string
	ID       string // the column or property of the ids
	RowIDs   bool   // number the rows instead

	// For CSV alone. A column is given by its name or its number.
	Lat, Lon, Geometry string
	Columns            []string // the header of a file that has none
	Delimiter          string
	Decimal            string // "point" or "comma"
}

// A Row is an object, or else the reason why some lines are not one.
type Row struct {
	Line int
	Object
	Err error
}

// A Note counts one way in which what was read differs from the file.
type Note struct {
	Text  string
	Count int
	Line  int    // of the first case
	First string // the name or value in the first case, or ""
}

const (
	// maxFields keeps the search for a free name cheap.
	maxFields = 16384
	// maxHopeless is how many rows may show a fault of the whole file before any is good.
	maxHopeless = 10
)

var errNoID = errors.New("say where the ids are with --id, or number the rows with --row-ids")

// reader is what the formats share.
type reader struct {
	Options
	text     *text
	mercator bool
	visit    func(*Row) error

	row                  Row // the one being read
	rows, good, hopeless int
	ids                  idSet
	notes                []Note
}

// Read visits every row in order. A row is valid only during the call. It stops when visit
// fails, or at a fault that no later row can get past; the notes are good either way.
func Read(file io.Reader, o Options, visit func(*Row) error) (notes []Note, err error) {
	r := &reader{Options: o, visit: visit}
	if r.mercator, err = parseCRSOption(o.CRS); err != nil {
		return nil, err
	}
	if r.text, err = newText(file, o.Encoding); err != nil {
		return nil, err
	}
	err = r.read()
	return r.notes, err
}

func (r *reader) read() error {
	head := r.text.head
	switch {
	case r.text.fault != nil:
		return r.text.fault
	case len(bytes.TrimSpace(head)) == 0 && len(head) < headSize:
		return errors.New("the file is empty")
	case bytes.IndexByte(head[:min(2, len(head))], 0) >= 0:
		return errors.New("line 1: the text is not UTF-8; name its encoding, as in --encoding utf-16le")
	}
	format := settleFormat(r.Format, head)
	if format != CSV && (r.Lat+r.Lon+r.Geometry+r.Delimiter+r.Decimal != "" || r.Columns != nil) {
		return fmt.Errorf("--lat, --lon, --geometry, --columns, --delimiter and --decimal are for CSV, and the format is %s", format)
	}
	switch format {
	case CSV:
		return r.readCSV()
	case GeoJSON:
		return r.readGeoJSON()
	case GeoJSONLines:
		return r.readGeoJSONLines()
	case GPX:
		return r.readGPX()
	}
	return fmt.Errorf("--format %q is unknown: give geojson, geojsonl, csv or gpx", format)
}

// begin starts the next row.
func (r *reader) begin(line int) {
	r.rows++
	r.row = Row{Line: line, Object: Object{Fields: r.row.Fields[:0]}}
	if r.RowIDs {
		r.row.ID = strconv.Itoa(r.rows)
	}
}

// finish hands over the row, which is bad if there is an error.
func (r *reader) finish(err error) error {
	r.row.Err = err
	switch {
	case err == nil:
		r.good++
		if !r.RowIDs && r.ids.add(r.row.ID) {
			r.note("an id is repeated, and the later row updates its object (--id or --row-ids keeps rows apart)", r.row.ID)
		}
	case r.good == 0 && (errors.Is(err, errProjected) || errors.Is(err, errNoID) || errors.Is(err, errNotGeoJSON)):
		if r.hopeless++; r.hopeless == maxHopeless {
			return fmt.Errorf("line %d: %w", r.row.Line, err)
		}
	}
	return r.visit(&r.row)
}

func (r *reader) note(text, first string) { r.noteAt(r.row.Line, text, first) }

// noteAt counts a case. There must be few different texts, however long the file.
func (r *reader) noteAt(line int, text, first string) {
	for i := range r.notes {
		if r.notes[i].Text == text {
			r.notes[i].Count++
			return
		}
	}
	r.notes = append(r.notes, Note{text, 1, line, strings.Clone(first)})
}

// addField adds a field whose name is known to be free.
func (r *reader) addField(name, json string) {
	switch {
	case json == absent:
		r.note("a field of 0 takes no storage: GET leaves it out, and WHERE and FGET read it as 0", name)
	case nonFinite(json):
		r.note("NaN, +Inf and -Inf are stored as numbers", name)
	}
	r.row.Fields = append(r.row.Fields, Field{name, json})
}

// addProperties makes fields of what a feature or a waypoint holds.
func (r *reader) addProperties(properties []Field) error {
	if len(properties) > maxFields {
		return fmt.Errorf("more than %d properties", maxFields)
	}
	for i, p := range properties {
		// A new name gives way to any that a later property has of its own.
		name := freeName(p.Name, func(name string) bool {
			return r.row.hasField(name) || name != p.Name && slices.ContainsFunc(properties[i:], func(f Field) bool { return f.Name == name })
		})
		if name != p.Name {
			r.note("a property with a reserved or repeated name is renamed", p.Name+" to "+name)
		}
		r.addField(name, p.JSON)
	}
	return nil
}

// idProperty returns the index of the property that holds the id, or -1.
func (r *reader) idProperty(properties []Field) int {
	names := []string{"id", "name"}
	if r.ID != "" {
		names = []string{r.ID}
	}
	for _, name := range names {
		found := -1
		for i, p := range properties {
			usable := p.JSON != `""` && strings.IndexByte(`"-0123456789`, p.JSON[0]) >= 0
			if usable && p.Name == name {
				return i
			} else if usable && found < 0 && strings.EqualFold(strings.TrimSpace(p.Name), name) {
				found = i
			}
		}
		if found >= 0 {
			return found
		}
	}
	return -1
}

// missingID lists the names that --id could be given.
func (o *Options) missingID(names []string) error {
	wanted := "id or name"
	if o.ID != "" {
		wanted = strconv.Quote(o.ID)
	}
	if len(names) > 0 {
		wanted += fmt.Sprintf(" with a value among %.200q", strings.Join(names, ", "))
	}
	return fmt.Errorf("there is no %s: %w", wanted, errNoID)
}

func namesOf(properties []Field) (names []string) {
	for _, p := range properties {
		names = append(names, p.Name)
	}
	return names
}
