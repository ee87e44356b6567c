package geofile

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"maps"
	"os"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"latlng/internal/spatial/geo"
)

// The cells with which a spooled row begins. The first three are always written.
const (
	idCell = iota
	latCell
	lonCell
	zCell
	geometryCell
	stringCell
	fixedCells
)

var fixedNames = [fixedCells]string{"id", "lat", "lon", "z", "geometry", stringColumn}

// writeCSV spools the rows to a temporary file, since the header is known only after the last.
func writeCSV(out io.Writer, objects iter.Seq2[*Object, error]) error {
	file, err := os.CreateTemp("", "latlng-export-")
	if err != nil {
		return err
	}
	// Where an open file can be removed, not even a killed export leaves it behind.
	if os.Remove(file.Name()) != nil {
		defer os.Remove(file.Name())
	}
	defer file.Close()
	s := spool{fields: map[string]int{}}
	if err := s.fill(file, objects); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return s.drain(out, file)
}

// spool knows the columns of the rows so far.
type spool struct {
	used   [fixedCells]bool
	fields map[string]int // a field's cell in a spooled row
}

func (s *spool) fill(file io.Writer, objects iter.Seq2[*Object, error]) error {
	w := csv.NewWriter(bufio.NewWriterSize(file, 64<<10))
	row := make([]string, fixedCells)
	for o, err := range objects {
		if err != nil {
			return err
		}
		clear(row)
		setFixedCells(row, o)
		for i := range s.used {
			s.used[i] = s.used[i] || row[i] != ""
		}
		for _, f := range o.Fields {
			if _, known := s.fields[f.Name]; !known {
				s.fields[f.Name], row = len(row), append(row, "")
			}
			row[s.fields[f.Name]] = valueCell(f.JSON)
		}
		if err := w.Write(row); err != nil {
			return err
		}
	}
	w.Flush()
	return w.Error()
}

func (s *spool) drain(out io.Writer, file io.Reader) error {
	var row []string
	var sources []int
	for i, name := range fixedNames {
		if i <= lonCell || s.used[i] {
			row, sources = append(row, name), append(sources, i)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.fields)) {
		row, sources = append(row, nameCell(name)), append(sources, s.fields[name])
	}
	w, spooled := csv.NewWriter(bufio.NewWriterSize(out, 64<<10)), newRecords(file, ',')
	for {
		if err := w.Write(row); err != nil {
			return err
		}
		cells, err := spooled.next()
		if errors.Is(err, io.EOF) {
			w.Flush()
			return w.Error()
		} else if err != nil {
			return err
		}
		clear(row)
		for i, source := range sources {
			if source < len(cells) {
				row[i] = cells[source]
			}
		}
	}
}

func setFixedCells(row []string, o *Object) {
	number := func(x float64) string { return string(geo.AppendNumber(nil, x)) }
	row[idCell] = textCell(o.ID)
	switch p, z, hasZ, bare := o.Geometry.Bare(); {
	case o.IsText:
		row[stringCell] = textCell(o.Text)
	case bare:
		row[latCell], row[lonCell] = number(p.Lat), number(p.Lon)
		if hasZ {
			row[zCell] = number(z)
		}
	default:
		row[geometryCell] = string(o.Geometry.AppendJSON(nil))
	}
}

// textCell is for a column that holds nothing but text.
func textCell(text string) string {
	return markText(text, func(cell string) bool {
		read, _ := unmark(cell)
		return read == text
	})
}

// nameCell marks a field's name if it would give the column another meaning.
func nameCell(name string) string {
	meanings := []*regexp.Regexp{idName, latName, lonName, zName, geometryName, stringName}
	if slices.ContainsFunc(meanings, func(m *regexp.Regexp) bool { return m.MatchString(plainName(name)) }) {
		return textMark + quote(name)
	}
	return textCell(name)
}

func valueCell(json string) string {
	if json[0] != '"' {
		return json
	}
	text := gjson.Parse(json).Str
	return markText(text, func(cell string) bool {
		read, _, err := cellValue(cell, numerals{mark: '.'})
		return err == nil && read == quote(text)
	})
}
