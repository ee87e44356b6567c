package geofile

import (
	"strings"

	"github.com/tidwall/gjson"
)

// A leading apostrophe marks a cell as text, as it does in a spreadsheet:
// '=1+1, '5 and 'true. Before a JSON string it holds any text at all: '" a\r\n".
// Where it would serve no purpose it is part of the text: 's-Hertogenbosch.
const textMark = "'"

// truthValues are as spreadsheets and Python write them.
var truthValues = map[string]string{"TRUE": "true", "FALSE": "false", "True": "true", "False": "false"}

// isFormula reports whether a spreadsheet would run a cell, or might after trimming it.
func isFormula(cell string) bool {
	for _, first := range cell {
		return strings.ContainsRune("=+-@\t\r\n＝＋－＠", first) && (first != '-' || typed(cell) != cell)
	}
	return false
}

// unmark returns the text of a trimmed cell, and whether it was marked as text.
func unmark(cell string) (string, bool) {
	rest, ok := strings.CutPrefix(cell, textMark)
	switch {
	case !ok:
	case strings.HasPrefix(rest, `"`) && gjson.Valid(rest):
		return gjson.Parse(rest).Str, true
	case isFormula(rest), strings.Trim(rest, "-0123456789., ") == "", typed(rest)[0] != '"', truthValues[rest] != "":
		return rest, true
	}
	return cell, false
}

// cellValue returns a trimmed cell as JSON, and whether it is a number or a truth value in a new spelling.
func cellValue(cell string, n numerals) (json string, respelt bool, err error) {
	if text, marked := unmark(cell); marked {
		return quote(text), false, nil
	}
	if truth, ok := truthValues[cell]; ok {
		return truth, true, nil
	}
	number, err := n.respell(cell)
	return typed(number), number != cell, err
}

// markText returns the plainest cell that is no formula and that reads back as the text.
func markText(text string, readsBack func(cell string) bool) string {
	// CSV readers trim cells and change the line ends inside them.
	if text == trim(text) && !strings.Contains(text, "\r") {
		for _, cell := range []string{text, textMark + text} {
			if cell != "" && !isFormula(cell) && readsBack(cell) {
				return cell
			}
		}
	}
	return textMark + quote(text)
}
