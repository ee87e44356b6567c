package geofile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"latlng/internal/spatial/geo"
)

// maxTitleLines is how far down the header may be.
const maxTitleLines = 100

const swapAdvice = "if the columns are swapped, name them with --lat and --lon"

// sepLine is how a file tells Excel its delimiter.
var sepLine = regexp.MustCompile(`(?i)^"?sep=(.)"?[,;\t]*\r?\n`)

// table reads the rows of a CSV file.
type table struct {
	*reader
	*header
	columns   []column
	delimiter rune
	numerals  numerals
	start     int // the offset of the first row
	skipped   int // the lines before it

	sumOfLatitudes float64 // of the rows so far
}

func (r *reader) readCSV() error {
	t := &table{reader: r}
	if err := t.findHeader(); err != nil {
		return err
	}
	if err := t.findNumerals(); err != nil {
		return err
	}
	t.columns = t.header.columns()
	if _, err := io.CopyN(io.Discard, r.text, int64(t.start)); err != nil {
		return err
	}
	rows := newRecords(r.text, t.delimiter)
	rows.lines, rows.offset = t.skipped, int64(t.start)
	for {
		line := r.text.lineAt(rows.offset)
		cells, err := rows.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errQuote):
			if rows.lines > line {
				err = fmt.Errorf("%w, so every line up to line %d is skipped with this one", err, rows.lines)
			}
			r.begin(line)
			err = r.finish(err)
		case err == nil && filled(cells):
			r.begin(line)
			err = r.finish(t.parseRow(cells))
		}
		if err != nil {
			return err
		}
	}
}

func filled(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

// delimiters returns those to try, and passes over a sep= line.
func (t *table) delimiters() ([]rune, error) {
	chosen := t.Delimiter
	if m := sepLine.FindSubmatch(t.text.head); m != nil {
		chosen, t.start, t.skipped = cmp.Or(chosen, string(m[1])), len(m[0]), 1
	}
	switch {
	case chosen == "":
		return []rune{',', ';', '\t', '|'}, nil
	case chosen == "tab" || chosen == `\t`:
		return []rune{'\t'}, nil
	case utf8.RuneCountInString(chosen) != 1 || strings.ContainsAny(chosen, "\"\r\n"):
		return nil, fmt.Errorf("--delimiter %q is not one character that can separate cells, nor the word tab", chosen)
	}
	return []rune(chosen), nil
}

// findHeader takes the first row that names a position, with the delimiter that gives it the most cells.
func (t *table) findHeader() error {
	delimiters, err := t.delimiters()
	if err != nil {
		return err
	}
	head := t.text.head
	for line := range bytes.Lines(head[t.start:]) {
		if t.skipped == maxTitleLines {
			break
		}
		length, err := t.tryHeader(delimiters)
		if err == nil {
			t.skipped += bytes.Count(head[t.start:][:length], []byte("\n"))
			t.start += length
			return nil
		} else if t.Columns != nil || !errors.Is(err, errNoPosition) {
			return fmt.Errorf("line %d: %w", t.skipped+1, err)
		}
		t.start, t.skipped = t.start+len(line), t.skipped+1
		if title := bytes.Trim(line, ",;|\" \t\r\n"); len(title) > 0 {
			t.noteAt(t.skipped, "a line above the header is skipped", string(title))
		}
	}
	t.notes = nil
	return t.noHeader()
}

// noHeader shows how the file begins, which is where the names for the flags most likely are.
func (t *table) noHeader() error {
	wanted := "a latitude and a longitude column, or a geometry column"
	if chosen := slices.DeleteFunc([]string{t.Lat, t.Lon, t.Geometry}, func(name string) bool { return name == "" }); len(chosen) > 0 {
		wanted = fmt.Sprintf("a position in the columns %q", strings.Join(chosen, ", "))
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(t.text.head), []byte("\n"))
	return fmt.Errorf("found no header with %s; the file begins %.200q: %w", wanted, bytes.TrimSpace(first), errNoPosition)
}

// tryHeader returns the length of the header at t.start, which is 0 if --columns gives it.
func (t *table) tryHeader(delimiters []rune) (length int, err error) {
	head := t.text.head
	most, err := 0, errNoPosition
	for _, delimiter := range delimiters {
		rows := newRecords(bytes.NewReader(head[t.start:]), delimiter)
		cells, readErr := rows.next()
		if readErr != nil || len(cells) <= most {
			continue
		}
		count, end := len(cells), int(rows.offset)
		if t.Columns != nil {
			cells, end = t.Columns, 0
		}
		if h, headerErr := parseHeader(cells, &t.Options); !errors.Is(headerErr, errNoPosition) {
			t.header, t.delimiter, most, length, err = h, delimiter, count, end, headerErr
		}
		if t.Columns != nil && count == len(cells) {
			break
		}
	}
	if err == nil && t.start+length == headSize {
		err = fmt.Errorf("the header does not end within the first %d KiB", headSize>>10)
	}
	return length, err
}

// findNumerals takes the decimal mark from --decimal, or else from the first coordinate that has one.
func (t *table) findNumerals() error {
	t.numerals = numerals{anyComma: t.delimiter != ',', settled: t.Decimal != ""}
	switch t.Decimal {
	case "point", ".":
		t.numerals.mark = '.'
	case "comma", ",":
		t.numerals.mark = ','
	case "":
		t.numerals.mark = t.coordinateMark()
	default:
		return fmt.Errorf("--decimal %q is neither point nor comma", t.Decimal)
	}
	return nil
}

func (t *table) coordinateMark() byte {
	rows := newRecords(bytes.NewReader(t.text.head[t.start:]), t.delimiter)
	for t.lat != none {
		cells, err := rows.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil || len(cells) <= max(t.lat, t.lon) {
			continue
		}
		for _, cell := range []string{cells[t.lat], cells[t.lon]} {
			if _, err := parseCoordinate("", cell); err == nil && strings.ContainsAny(cell, ".,") {
				return cell[strings.IndexAny(cell, ".,")]
			}
		}
	}
	if t.delimiter == ';' {
		return 0
	}
	return '.'
}

func (t *table) parseRow(cells []string) error {
	cells, err := t.fit(cells)
	if err != nil {
		return err
	}
	if t.id != none {
		if cells[t.id] == "" {
			return fmt.Errorf("the id, in column %q, is empty", t.cells[t.id])
		}
		t.row.ID, _ = unmark(cells[t.id])
	}
	isPoint, err := t.parseValue(cells)
	if err != nil {
		return err
	}
	for i, cell := range cells {
		switch position := i == t.lat || i == t.lon || i == t.z; {
		case i == t.id || i == t.geometry || i == t.str:
		case position && isPoint, cell == "" && (position || t.cells[i] == ""):
		case cell == "":
			// SET keeps old fields, and an earlier row may have had a value here.
			t.row.Fields = append(t.row.Fields, Field{t.columns[i].name, absent})
		default:
			if err := t.parseField(t.columns[i], cell); err != nil {
				return err
			}
		}
	}
	return nil
}

// fit drops the empty cells that a trailing delimiter leaves. Any other
// difference from the header means that values may be in the wrong columns.
func (t *table) fit(cells []string) ([]string, error) {
	common := min(len(cells), len(t.cells))
	if !filled(cells[common:]) && !filled(t.cells[common:]) {
		return cells[:common], nil
	}
	return nil, fmt.Errorf("the header has %d cells and the row has %d", len(t.cells), len(cells))
}

func (t *table) parseField(c column, cell string) error {
	json, respelt, err := cellValue(cell, t.numerals)
	if err != nil {
		return fmt.Errorf("column %q: %w", c.name, err)
	}
	switch {
	case !respelt:
	case json == "true" || json == "false":
		t.note("a truth value is stored in lower case", cell)
	case strings.Replace(cell, ",", ".", 1) != json:
		t.note("a number is stored in plain digits", cell+" as "+json)
	}
	if c.renamed != "" {
		t.note(c.renamed, "")
	}
	t.addField(c.name, json)
	return nil
}

// parseValue sets the row's geometry or string, and reports whether it came from the coordinate columns.
func (t *table) parseValue(cells []string) (isPoint bool, err error) {
	cell := func(column int) string {
		if column == none || column >= len(cells) {
			return ""
		}
		return cells[column]
	}
	switch {
	case cell(t.str) != "":
		t.row.IsText = true
		t.row.Text, _ = unmark(cell(t.str))
	case cell(t.geometry) != "":
		t.row.Geometry, err = t.parseShape(cell(t.geometry))
	case t.lat == none:
		err = errors.New("the geometry is empty")
	default:
		isPoint = true
		t.row.Geometry, err = t.parsePoint(cell(t.lat), cell(t.lon), cell(t.z))
	}
	return isPoint, err
}

func (t *table) parsePoint(latCell, lonCell, zCell string) (geo.Geometry, error) {
	y, latErr := t.parseAxis(latitude, latCell)
	x, lonErr := t.parseAxis(longitude, lonCell)
	if err := cmp.Or(latErr, lonErr); err != nil {
		return geo.Geometry{}, err
	}
	if t.isTotal(y) {
		return geo.Geometry{}, errors.New("this is a row of totals, not a place")
	}
	t.sumOfLatitudes += y
	p, err := t.point(x, y)
	if _, swappedErr := geo.NewPoint(x, y); err != nil && swappedErr == nil {
		err = fmt.Errorf("latitude %v is not between -90 and 90: %s", y, swapAdvice)
	}
	if err != nil || zCell == "" {
		return geo.FromPoint(p), err
	}
	z, err := t.numerals.parseMeters("the height z", zCell)
	return geo.FromPointZ(p, z), err
}

func (t *table) parseAxis(a axis, cell string) (float64, error) {
	if t.mercator {
		return t.numerals.parseMeters(a.name, cell)
	}
	return a.parseDegrees(cell)
}

var totalLabel = regexp.MustCompile(`(?i)total|sum`)

// isTotal asks for both a label and a sum, since either alone can belong to a real place.
func (t *table) isTotal(lat float64) bool {
	return t.good >= 2 && math.Abs(lat-t.sumOfLatitudes) < 1e-6 && totalLabel.MatchString(t.row.ID)
}
