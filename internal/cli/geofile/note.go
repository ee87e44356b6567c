package geofile

import (
	"fmt"
	"strings"
)

// A Note counts one way in which what was read differs from the file.
type Note struct {
	Text  string
	Count int
	Line  int    // of the first case, or 0
	First string // the name or value in the first case, or ""
}

func (n Note) String() string {
	var where []string
	if n.Line > 0 {
		where = append(where, fmt.Sprintf("line %d", n.Line))
	}
	if n.First != "" {
		where = append(where, fmt.Sprintf("%.60q", n.First))
	}
	if where == nil {
		return "note: " + n.Text
	} else if n.Count > 1 {
		where = append(where, fmt.Sprintf("and %d more", n.Count-1))
	}
	return fmt.Sprintf("note: %s (%s)", n.Text, strings.Join(where, ", "))
}

// maxNotes is more than any file needs whose rows are at all alike.
const maxNotes = 200

func (r *reader) note(text, first string) { r.noteAt(r.row.Line, text, first) }

// noteOnStoring is for what holds only of a row that becomes an object.
func (r *reader) noteOnStoring(text, first string) {
	if !r.features {
		r.note(text, first)
	}
}

// noteAt counts a case. There must be few different texts, however long the file.
func (r *reader) noteAt(line int, text, first string) {
	for i := range r.notes {
		if r.notes[i].Text == text {
			r.notes[i].Count++
			return
		}
	}
	if len(r.notes) < maxNotes {
		r.notes = append(r.notes, Note{text, 1, line, strings.Clone(first)})
	}
}
