package tests

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

func readme(t *testing.T) string {
	text, err := os.ReadFile("../README.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func codeBlocks(text, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// TestReadmeWalk types the README's commands into redis-cli. Only the ports are changed, so that it
// cannot reach a server that a developer has running.
func TestReadmeWalk(t *testing.T) {
	t.Parallel()
	const listening = `Listening at http://(\S+)/`
	text, server := readme(t), harness.Start(t)
	listener := harness.StartTool(t, nil, "listen", "--port", "0")
	receiver := listener.Await(listening)
	sessions := codeBlocks(strings.ReplaceAll(text, "127.0.0.1:9853", receiver), "console")
	play := func(session string) {
		for _, exchange := range strings.Split(session, "$ redis-cli -p 9851 ")[1:] {
			command, want, _ := strings.Cut(exchange, "\n")
			cli := redisCLI(t, server.Addr, append([]string{"--no-raw"}, strings.Fields(command)...)...)
			if got := output(t, cli, ""); got != want {
				t.Fatalf("%s: got %q, want %q", command, got, want)
			}
		}
	}

	play(sessions[0])
	event := listener.Await(`(\{.*"detect":"enter".*\})\n`)
	for name, want := range gjson.Parse(codeBlocks(text, "json")[0]).Map() {
		if got := gjson.Get(event, name).Raw; got != want.Raw {
			t.Errorf("%s is %s in the event, and %s in the README", name, got, want.Raw)
		}
	}

	listener.Interrupt().Succeeds()
	play(sessions[1])
	server.Kill()
	_, port, _ := net.SplitHostPort(receiver)
	listener = harness.StartTool(t, nil, "listen", "--port", port)
	listener.Await(listening)
	server.Start()
	listener.Await(`"detect":"exit".*"id":"van7"`)
}

func TestDocsLinkToWhatExists(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	for _, page := range pages {
		if !strings.Contains(readme(t), "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not link to %s", page)
		}
	}
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	for _, page := range append(pages, "../README.md", "../CONTRIBUTING.md") {
		text, _ := os.ReadFile(page)
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil || match[2] != "" && !hasHeading(target, match[2]) {
				t.Errorf("%s links to %s#%s, which is not there", page, match[1], match[2])
			}
		}
	}
}

func hasHeading(page, anchor string) bool {
	text, _ := os.ReadFile(page)
	dropped := regexp.MustCompile(`[^\w -]`)
	for line := range strings.Lines(string(text)) {
		title := strings.ToLower(strings.TrimSpace(strings.TrimLeft(line, "#")))
		if line[0] == '#' && strings.ReplaceAll(dropped.ReplaceAllString(title, ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}
