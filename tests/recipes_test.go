package tests

import (
	"fmt"
	"net"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

// TestDocsRecipes runs each section of the page against a server of its own: its text blocks as one
// transcript, and then any console and Python blocks.
func TestDocsRecipes(t *testing.T) {
	t.Parallel()
	sections := strings.Split(strings.ReplaceAll(readFile(t, "../docs/recipes.md"), "\r", ""), "\n## ")[1:]
	if len(sections) == 0 {
		t.Fatal("the page has no recipes")
	}
	for _, section := range sections {
		title, _, _ := strings.Cut(section, "\n")
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			transcripts, sessions, programs := codeBlocks(section, "text"), codeBlocks(section, "console"), codeBlocks(section, "python")
			if len(transcripts)+len(sessions)+len(programs) == 0 {
				t.Fatal("the recipe has nothing to run")
			}
			server := harness.Start(t)
			playTranscript(t, server, strings.Join(transcripts, ""))
			if len(sessions) > 0 {
				runSession(t, strings.Join(sessions, ""))
			}
			_, port, _ := net.SplitHostPort(server.Addr)
			for _, source := range programs {
				output(t, program(t, pythonWithRedis(t), "-"), strings.ReplaceAll(source, "port=9851", "port="+port))
			}
		})
	}
}

var quotedOrBare = regexp.MustCompile(`"([^"]*)"|'([^']*)'|(\S+)`)

// playTranscript sends each line that begins with "> ", and expects the next as its reply, where "…" matches
// anything. A line that begins with "< " has members of the next event on any channel, and there are no others.
func playTranscript(t *testing.T, server *harness.Server, transcript string) {
	t.Helper()
	c, listener := server.Dial(), server.Dial()
	listener.Do("PSUBSCRIBE", "*")
	var command []any
	timed := strings.Contains(transcript, " SILENT ") // then more events come whenever the test is slow
	for line := range strings.Lines(transcript) {
		switch line = strings.TrimSpace(line); {
		case command != nil:
			got := "(nil)"
			if reply := c.Do(command...); reply != nil {
				got = fmt.Sprint(reply)
			}
			if !outputPattern(line).MatchString(got) {
				t.Fatalf("%v replies %s, and the page has %s", command, got, line)
			}
			command = nil
		case strings.HasPrefix(line, "> "):
			for _, word := range quotedOrBare.FindAllStringSubmatch(line[2:], -1) {
				command = append(command, word[1]+word[2]+word[3])
			}
		case strings.HasPrefix(line, "< "):
			_, event := listener.Message()
			for name, want := range gjson.Parse(line[2:]).Map() {
				if got := event.Get(name); !reflect.DeepEqual(got.Value(), want.Value()) {
					t.Fatalf("the event is %s, and the page has %s", event.Raw, line)
				}
			}
		default:
			t.Fatalf("%q is no command, reply or event", line)
		}
	}
	if timed {
		return
	}
	// The server's messages are in order, so an event that the page leaves out would come before this one.
	c.Do(words("SETCHAN end NEARBY end DETECT enter POINT 0 0 1")...)
	c.Do(words("SET end end POINT 0 0")...)
	if channel, event := listener.Message(); channel != "end" {
		t.Fatalf("the page leaves out the event %s", event.Raw)
	}
}
