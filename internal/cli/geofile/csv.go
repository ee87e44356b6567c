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
)

// maxTitleLines is how far down the header may be.
const maxTitleLines = 100

// sepLine is how a file tells Excel its delimiter.
var sepLine = regexp.MustCompile(`(?i)^"?sep=(.)"?[,;\t]*\r?\n`)

// table reads the rows of a CSV file.
type table struct {
	*positions
	columns   []column
	times     []int // the columns of a row's time
	delimiter rune
	start     int // the offset of the first row
	skipped   int // the lines before it

	summed         int // rows so far
	sumOfLatitudes float64
}

func (r *reader) readCSV() error {
	t := &table{positions: &positions{reader: r}}
	if err := t.findHeader(); err != nil {
		return err
	}
	if err := t.examine(); err != nil {
		return err
	}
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
		if title := bytes.Trim(line, ",;|\" \t\r\n\x00"); len(title) > 0 {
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
		if h, headerErr := t.parseHeader(cells); !errors.Is(headerErr, errNoPosition) {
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

func (t *table) parseHeader(cells []string) (*header, error) {
	h, err := parseHeader(cells, &t.Options)
	if err == nil && t.Columns == nil {
		err = h.checkIsHeader(&t.Options)
	}
	if err != nil {
		return nil, err
	}
	return h, h.findID(&t.Options)
}

// examine settles how the rows are written, by those in the head of the file.
func (t *table) examine() (err error) {
	var s sample
	rows := newRecords(bytes.NewReader(t.text.head[t.start:]), t.delimiter)
	for {
		cells, err := rows.next()
		if errors.Is(err, io.EOF) || t.start+int(rows.offset) == headSize { // which may cut a row short
			break
		} else if err == nil && filled(cells) {
			if cells, err = t.fit(cells); err == nil {
				s = append(s, slices.Clone(cells))
			}
		}
	}
	if t.positions, err = t.newPositions(t.header, s); err != nil {
		return err
	}
	t.columns = t.header.columns()
	return cmp.Or(t.findNumerals(s), t.findTimes(s))
}

// findTimes finds the columns of --at, and asks now what any time in the sample would ask.
func (t *table) findTimes(s sample) error {
	if t.at != none && t.At == "" {
		t.times = []int{t.at}
	} else if t.times = t.candidates(t.At, atName); t.At != "" && len(t.times) != 1 {
		t.times = nil
		for name := range strings.SplitSeq(t.At, ",") {
			columns := t.candidates(cmp.Or(trim(name), t.At), nil)
			if len(columns) != 1 {
				return fmt.Errorf("%w, but there is not one column %.60q among %.200q", errNoTimeField, name, strings.Join(t.cells, ", "))
			}
			t.times = append(t.times, columns[0])
		}
	}
	for _, cells := range s {
		_, _ = t.clock.parse(t.timeText(cells)) // a later date may show the order of an earlier one
	}
	for _, cells := range s {
		if _, err := t.clock.parse(t.timeText(cells)); errors.As(err, new(question)) {
			return err
		}
	}
	return nil
}

func (t *table) timeText(cells []string) (text string) {
	for _, column := range t.times {
		text = trim(text + " " + cellAt(cells, column))
	}
	return text
}

// findNumerals takes the decimal mark from --decimal, or else from the first coordinate that has one.
func (t *table) findNumerals(s sample) error {
	t.numerals = numerals{anyComma: t.delimiter != ',', settled: t.Decimal != ""}
	switch t.Decimal {
	case "point", ".":
		t.numerals.mark = '.'
	case "comma", ",":
		t.numerals.mark = ','
	case "":
		t.numerals.mark = t.coordinateMark(s)
	default:
		return fmt.Errorf("--decimal %q is neither point nor comma", t.Decimal)
	}
	return nil
}

func (t *table) coordinateMark(s sample) byte {
	for _, cells := range s {
		lat, lon, _ := t.texts(cells)
		for _, cell := range []string{lat, lon} {
			if _, _, err := longitude.parse(strings.Trim(cell, "NS")); err == nil && strings.ContainsAny(cell, ".,") {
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
	if text := t.timeText(cells); text != "" || t.At != "" {
		if t.row.At, err = t.clock.parse(text); err != nil {
			return err
		}
	}
	for i, cell := range cells {
		switch position := t.uses(i); {
		case i == t.id || i == t.geometry || i == t.str || i == t.at || slices.Contains(t.times, i):
		case position && isPoint, cell == "" && (position || t.cells[i] == "" || t.features):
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
	if text := cellAt(cells, t.str); text != "" {
		t.row.IsText = true
		t.row.Text, _ = unmark(text)
		return false, nil
	}
	if shape := cellAt(cells, t.geometry); shape != "" || t.lats == nil {
		t.row.Geometry, err = t.parseShape(shape)
		return false, err
	}
	x, y, err := t.locate(cells)
	if err != nil {
		return false, err
	} else if t.isTotal(y) {
		return false, errors.New("this is a row of totals, not a place")
	}
	t.summed, t.sumOfLatitudes = t.summed+1, t.sumOfLatitudes+y
	t.row.Geometry, err = t.parsePoint(x, y, cells)
	return true, err
}

var totalLabel = regexp.MustCompile(`(?i)total|sum`)

// isTotal asks for both a label and a sum, since either alone can belong to a real place.
func (t *table) isTotal(lat float64) bool {
	return t.summed >= 2 && math.Abs(lat-t.sumOfLatitudes) < 1e-6 && totalLabel.MatchString(t.row.ID)
}
