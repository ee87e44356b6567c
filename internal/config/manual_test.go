package config

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/configuration.md")

const (
	manualPath = "../../docs/configuration.md"
	tablesFrom = "<!-- Generated from here on: go test ./internal/config -update -->\n"
)

func TestManualIsCurrent(t *testing.T) {
	data, err := os.ReadFile(manualPath)
	if err != nil {
		t.Fatal(err)
	}
	manual := strings.ReplaceAll(string(data), "\r\n", "\n")
	prose, _, _ := strings.Cut(manual, tablesFrom)
	current := prose + tablesFrom + tables()
	if *update {
		want(t, os.WriteFile(manualPath, []byte(current), 0o644), nil)
	} else if manual != current {
		t.Error("docs/configuration.md is out of date: run go test ./internal/config -update")
	}
}

// The manual's examples must load as they are printed.
func TestManualExamples(t *testing.T) {
	data, err := os.ReadFile(manualPath)
	if err != nil {
		t.Fatal(err)
	}
	blocks := strings.Split(string(data), "```toml")[1:]
	if len(blocks) == 0 {
		t.Fatal("the manual has no example")
	}
	for _, block := range blocks {
		example, _, _ := strings.Cut(block, "```")
		sources{file: example}.store(t)
	}
}

func tables() string {
	var out strings.Builder
	for _, section := range sections {
		fmt.Fprintf(&out, "\n### %s\n\n| Setting | Default | Live | Meaning |\n|---|---|---|---|\n", section.title)
		for _, s := range section.settings {
			fallback, changes := "none", ""
			if s.fallback != "" {
				fallback = "`" + strings.ReplaceAll(s.fallback, ",", "`, `") + "`"
			}
			if s.is(live) {
				changes = "yes"
			} else if s.is(reloads) {
				changes = "on reload"
			}
			fmt.Fprintf(&out, "| `%s` | %s | %s | %s |\n", s.name, fallback, changes, s.doc)
		}
	}
	return out.String()
}
