package tests

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"latlng/tests/harness"
)

// TestDocsOpenWithAnExampleThatRuns takes what each page has above its first section. A console block there is
// run against a fresh server. An sh block, which needs a clone or does not end by itself, is left to the reader.
func TestDocsOpenWithAnExampleThatRuns(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../docs/*.md")
	if len(pages) == 0 {
		t.Fatal("there are no pages")
	}
	for _, page := range pages {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			opening, _, _ := strings.Cut(strings.ReplaceAll(readFile(t, page), "\r", ""), "\n## ")
			if sessions := codeBlocks(opening, "console"); len(sessions) > 0 {
				runSession(t, sessions[0])
			} else if len(codeBlocks(opening, "sh")) == 0 {
				t.Error("the page does not open with an example")
			}
		})
	}
}

// promptedCommand matches a command, which goes on to the next line after a backslash or inside single quotes.
var promptedCommand = regexp.MustCompile(`(?m)^\$ ((?:\\\n|'[^']*'|[^'\n])+)\n`)

// runSession gives each command of a console block to a shell, and expects the lines below it as its output.
// Only the ports are changed, so that it cannot reach a server that a developer has running.
func runSession(t *testing.T, session string) {
	for tool, debianPackage := range map[string]string{"bash": "bash", "curl": "curl", "redis-cli": "redis-tools"} {
		if _, err := exec.LookPath(tool); err != nil && (tool == "bash" || strings.Contains(session, tool)) {
			harness.Missing(t, tool, "install the package "+debianPackage)
		}
	}
	server, receiver, dir := harness.Start(t), harness.NewReceiver(t), t.TempDir()
	_, port, _ := net.SplitHostPort(server.Addr)
	session = strings.NewReplacer(
		"-p 9851", "--no-raw -p "+port, // redis-cli then prints as it does to a terminal
		"localhost:9851", server.Addr,
		"localhost:9852", server.AdminAddr,
		"http://127.0.0.1:9853", receiver.URL,
	).Replace(session)

	commands, outputs := promptedCommand.FindAllStringSubmatch(session, -1), promptedCommand.Split(session, -1)[1:]
	if len(commands) == 0 {
		t.Fatal("the example has no command")
	}
	for i, command := range commands {
		shell := program(t, "bash", "-o", "pipefail", "-c", command[1])
		shell.Dir = dir
		shell.Env = []string{
			"PATH=" + filepath.Dir(harness.Binary(t, "latlng")) + string(os.PathListSeparator) + os.Getenv("PATH"),
			"LATLNGCLI_ADDR=" + server.Addr, "LATLNGCLI_ADMIN_ADDR=" + server.AdminAddr, "GORACE=atexit_sleep_ms=0",
		}
		if got := output(t, shell, ""); !outputPattern(outputs[i]).MatchString(got) {
			t.Fatalf("%s\nprints:\n%s\nand the page has:\n%s", command[1], got, outputs[i])
		}
	}
}

// outputPattern lets "…" match any text within a line, and a table's columns have any width.
func outputPattern(shown string) *regexp.Regexp {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(shown), "…", ".+")
	return regexp.MustCompile("^" + regexp.MustCompile(" {2,}").ReplaceAllString(pattern, " +") + "$")
}
