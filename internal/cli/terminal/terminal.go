// Package terminal prints what users and receivers wrote, so that it stays text: nothing in it
// can move the cursor, start a line or reverse the direction of writing.
package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"
)

// Text spells out each character that is not visible as a JSON escape, so a line of JSON keeps
// its meaning. Bytes that are not UTF-8 become U+FFFD.
func Text(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case unicode.IsGraphic(r):
			b.WriteRune(r)
		case r == '\n':
			b.WriteString(`\n`)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		}
	}
	return b.String()
}

// Line puts a body on one line, without the white space of JSON if that is what it is.
func Line(body []byte) string {
	var compact bytes.Buffer
	if json.Compact(&compact, body) != nil {
		return Text(string(body))
	}
	return Text(compact.String())
}

// A Table aligns rows, and prints them at Flush.
type Table struct{ w *tabwriter.Writer }

// NewTable starts a table, with a row of headings if there are any.
func NewTable(out io.Writer, headings ...string) Table {
	t := Table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	if len(headings) > 0 {
		t.Row(headings...)
	}
	return t
}

// Row adds a row. An empty cell is shown as a hyphen.
func (t Table) Row(cells ...string) {
	shown := make([]string, len(cells))
	for i, cell := range cells {
		if shown[i] = Text(cell); cell == "" {
			shown[i] = "-"
		}
	}
	fmt.Fprintln(t.w, strings.Join(shown, "\t"))
}

// Flush prints the table.
func (t Table) Flush() error { return t.w.Flush() }
