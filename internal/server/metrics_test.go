package server

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"latlng/internal/storage/vfs"
	"latlng/tests/harness"
)

var update = flag.Bool("update", false, "rewrite the table of docs/metrics.md")

// scrape returns /metrics of a server that has run one command.
func scrape(t *testing.T) string {
	s := startOn(t, vfs.OS{}, "--storage", "memory")
	defer closeCleanly(t, s)
	harness.Dial(t, s.Addr(), nil).Do("PING")
	return scrapeOf(t, s)
}

func scrapeOf(t *testing.T, s *Server) string {
	t.Helper()
	client := http.Client{Timeout: harness.Patience}
	response, err := client.Get("http://" + s.AdminAddr() + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func readDoc(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestMetricsManualIsCurrent(t *testing.T) {
	const path, marker = "../../docs/metrics.md", "<!-- Generated from here on: go test ./internal/server -update -->\n"
	manual := readDoc(t, path)
	prose, _, _ := strings.Cut(manual, marker)
	var current strings.Builder
	current.WriteString(prose + marker + "\n| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n")
	for _, m := range regexp.MustCompile(`# HELP (latlng_\w+) (.*)\n# TYPE \w+ (\w+)\n(.*)`).FindAllStringSubmatch(scrape(t), -1) {
		var labels []string
		for _, label := range regexp.MustCompile(`[{,](\w+)="`).FindAllStringSubmatch(m[4], -1) {
			if label[1] != "le" { // every histogram's buckets have it
				labels = append(labels, "`"+label[1]+"`")
			}
		}
		fmt.Fprintf(&current, "| `%s` | %s | %s | %s |\n", m[1], m[3], strings.Join(labels, ", "), m[2])
	}
	if *update {
		if err := os.WriteFile(path, []byte(current.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if manual != current.String() {
		t.Error("docs/metrics.md is out of date: run go test ./internal/server -update")
	}
}

// A rule about a series that does not exist never fires, and nothing else would say so.
func TestAlertRulesNameRealSeries(t *testing.T) {
	metrics := scrape(t)
	names := regexp.MustCompile(`latlng_\w+(\{.*?\})?`).FindAllString(readDoc(t, "../../docs/alerts.yml"), -1)
	if len(names) == 0 {
		t.Fatal("the rules name no series")
	}
	for _, name := range names {
		if !strings.Contains(metrics, "\n"+name+" ") && !strings.Contains(metrics, "\n"+name+"{") {
			t.Errorf("there is no series %s", name)
		}
	}
}
