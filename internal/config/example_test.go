package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"
	"time"
)

// loadExample loads the packaged file with the lines that match a pattern no longer commented out.
func loadExample(t *testing.T, pattern string) *Config {
	text, err := os.ReadFile("../../packaging/latlng.toml")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "latlng.toml")
	if err := os.WriteFile(path, regexp.MustCompile(`(?m)^#(`+pattern+`)$`).ReplaceAll(text, []byte("$1")), 0o600); err != nil {
		t.Fatal(err)
	}
	store, err := Load([]string{"--config", path}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return store.Current()
}

func TestPackagedFileShowsTheDefaults(t *testing.T) {
	got := *loadExample(t, `\w+ = [^#\n]+`)
	got.Access = nil
	want := Default()
	want.WebhookHold = 24 * time.Hour // the one thing that it sets
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestPackagedFileHasValidExamples(t *testing.T) {
	if c := loadExample(t, `[\w[].*`); len(c.Users) != 1 || c.MaxMemory == 0 {
		t.Errorf("the examples were not read: %+v", c)
	}
}
