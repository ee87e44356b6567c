package command

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"latlng/internal/config"
)

var prompt = regexp.MustCompile(`^(\w*)>(?: (.*))?$`)

// TestScenarios plays each file in testdata against a new server:
//
//	# A comment.
//	> an inline command
//	each reply that must follow, as testClient.read shows it; … matches anything
//	b> a command on another connection, named b
//	b>
//	a push that b must have been sent
//
// A file whose first line is "# With users." gets those of withUsers.
func TestScenarios(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no scenarios")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			play(t, path, string(text))
		})
	}
}

func play(t *testing.T, path, scenario string) {
	var changes []func(*config.Config)
	if strings.HasPrefix(scenario, "# With users.") {
		changes = append(changes, withUsers)
	}
	s, clients := start(t, changes...), map[string]*testClient{}
	var c *testClient
	var asked string
	for i, line := range strings.Split(strings.ReplaceAll(scenario, "\r\n", "\n"), "\n") {
		switch m := prompt.FindStringSubmatch(line); {
		case line == "" || line[0] == '#':
		case m != nil:
			if clients[m[1]] == nil {
				clients[m[1]] = s.dial()
			}
			if c, asked = clients[m[1]], line; m[2] != "" {
				c.send(m[2])
			}
		default:
			want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*") + "$")
			if got := c.read(); !want.MatchString(got) {
				t.Errorf("%s:%d: %s\n got %s\nwant %s", path, i+1, asked, got, line)
			}
		}
	}
}
