package geofile

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"maps"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"
)

// The cells with which a spooled row begins. The first three are always written.
const (
	idCell = iota
	latCell
	lonCell
	zCell
	geometryCell
	stringCell
	atCell
	fixedCells
)

var fixedNames = [fixedCells]string{"id", "lat", "lon", "z", "geometry", stringColumn, atColumn}

// writeCSV spools the rows to a temporary file, since the header is known only after the last.
func writeCSV(out io.Writer, objects iter.Seq2[*Object, error]) error {
	file, release, err := tempFile()
	if err != nil {
		return err
	}
	defer release()
	s := spool{fields: map[string]int{}, compass: map[string]bool{}, opening: map[string]string{}}
	if err := s.fill(file, objects); err != nil {
		return err
	}
	if err := rewind(file); err != nil {
		return err
	}
	return s.drain(out, file)
}

// spool knows the columns of the rows so far.
type spool struct {
	used    [fixedCells]bool
	fields  map[string]int    // a field's cell in a spooled row
	compass map[string]bool   // the fields with a value such as S or West
	opening map[string]string // the letter of each field whose first value is such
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
				if letter := hemisphereOf(valueCell(f.JSON)); letter != "" {
					s.opening[f.Name] = letter
				}
			}
			row[s.fields[f.Name]] = valueCell(f.JSON)
			if cell := row[s.fields[f.Name]]; latitude.suggests(cell) || longitude.suggests(cell) {
				s.compass[f.Name] = true
			}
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
		row, sources = append(row, s.nameCell(name)), append(sources, s.fields[name])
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
	if row[idCell] = textCell(o.ID); !o.At.IsZero() {
		row[atCell] = timeText(o.At)
	}
	switch p, z, hasZ, bare := o.Geometry.Bare(); {
	case o.IsText:
		row[stringCell] = textCell(o.Text)
	case bare:
		row[latCell], row[lonCell] = numberText(p.Lat), numberText(p.Lon)
		if hasZ {
			row[zCell] = numberText(z)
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

func (s *spool) mayPassForHemispheres(name string) bool {
	letters := slices.Collect(maps.Values(s.opening))
	return s.compass[name] && mayNameHemispheres(name) ||
		s.opening[name] != "" && slices.ContainsFunc(letters, latitude.has) && slices.ContainsFunc(letters, longitude.has)
}

// nameCell marks a field's name if it would give the column another meaning.
func (s *spool) nameCell(name string) string {
	meanings := []*regexp.Regexp{idName, latNames.exact, lonNames.exact, zName, geometryName, stringName, atName}
	if s.mayPassForHemispheres(name) ||
		slices.ContainsFunc(meanings, func(m *regexp.Regexp) bool { return m.MatchString(plainName(name)) }) {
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
