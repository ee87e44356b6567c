package terminal

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"Zürich 東京 🚚":        "Zürich 東京 🚚",
		"a\x1b[2J\r\nb\t":    `a\u001b[2J\u000d\nb\u0009`,
		"\u009b\x7f\u202e":   `\u009b\u007f\u202e`,
		"\x9b":               "\ufffd",
		"tag \U000e0041 end": `tag \udb40\udc41 end`,
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestLineKeepsTheMeaningOfJSON(t *testing.T) {
	const name = "a\u009b\u202e\U000e0041"
	line := Line([]byte("[\n\t\"" + name + "\"\r\n]"))
	var names []string
	if err := json.Unmarshal([]byte(line), &names); err != nil || names[0] != name || strings.ContainsAny(line, "\n\u009b") {
		t.Fatalf("got %q, which reads as %q (%v)", line, names, err)
	}
}

func TestCellsCannotBreakATable(t *testing.T) {
	var out strings.Builder
	table := NewTable(&out, "NAME", "NOTE")
	table.Row("a\tb\n", "")
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
	if want := "NAME        NOTE\na\\u0009b\\n  -\n"; out.String() != want {
		t.Fatalf("got %q, want %q", out.String(), want)
	}
}
