package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"latlng/internal/version"
)

func TestEveryCommandHasExamples(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s needs a summary and an example", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(newRootCommand())
}

func TestMistypedSubcommandsFail(t *testing.T) {
	mustFail(t, "unknown command", "queue", "redirve")
	mustFail(t, "unknown command", "hook", "craete")
}

func TestMisuseShowsTheUsage(t *testing.T) {
	mustFail(t, "Usage: latlng import KEY FILE", "import", "fleet.csv")
	mustFail(t, "Usage: latlng hook create NAME (FILE | --zones-from KEY)", "hook", "create")
	mustFail(t, "run latlng export --help", "export", "fleet", "--adr", "x")
}

func TestVersion(t *testing.T) {
	if out := mustRun(t, "--version"); out != "latlng "+version.String()+"\n" {
		t.Errorf("got %q", out)
	}
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"queue red":             "redrive",
		"queue jobs --status e": "exhausted",
		"bench stall-c":         "stall-compaction",
	} {
		if out := mustRun(t, strings.Fields(cobra.ShellCompRequestCmd+" "+line)...); !strings.Contains(out, want) {
			t.Errorf("%q is completed with %q, want %s", line, out, want)
		}
	}
}
