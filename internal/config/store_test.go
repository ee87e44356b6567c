package config

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestSetPublishesACopy(t *testing.T) {
	store := sources{}.store(t)
	var seen []time.Duration
	store.Watch(t.Context(), func(c *Config) { seen = append(seen, c.Keepalive) })
	before := store.Current()
	want(t, store.Set("KeepAlive", "7"), nil)
	want(t, before.Keepalive, 300*time.Second)
	want(t, seen, []time.Duration{300 * time.Second, 7 * time.Second})
	want(t, store.Get("keep*"), []Entry{{"keepalive", "7"}})
}

func TestGetKnowsTile38sSpellingAndHidesSecrets(t *testing.T) {
	store := sources{flags: `--requirepass hunter2 --admin-token hunter2 --leaderauth hunter2 --users [{name="a",password="hunter2",role="read"}]`}.store(t)
	want(t, store.Set("protected-mode", "no"), nil)
	want(t, store.Get("protected*"), []Entry{{"protected-mode", "no"}, {"protected_mode", "no"}})
	want(t, store.Get("log-level"), []Entry{{"log-level", "info"}})
	want(t, store.Get("requirepass"), []Entry{{"requirepass", hidden}})
	if all := fmt.Sprint(store.Get("*")); strings.Contains(all, "hunter2") {
		t.Errorf("a secret shows in %s", all)
	}
}

func TestARefusedSetChangesNothing(t *testing.T) {
	store := sources{flags: "--listen :1 --requirepass p"}.store(t)
	before := store.Current()
	for _, c := range [][3]string{
		{"nosuch", "1", "Unsupported CONFIG parameter: nosuch"},
		{"fsync", "everysec", "only at the start"},
		{"maxmemory", "x", "Invalid argument 'x' for CONFIG SET 'maxmemory'"},
		{"requirepass", "", "beyond loopback"},
		{"requirepass", "\xff", "'(hidden)'"},
	} {
		if err := store.Set(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v", c, err)
		}
	}
	want(t, store.Current(), before)
	want(t, store.Changed(), nil)
}

func TestRewrite(t *testing.T) {
	start := sources{file: "keepalive = 1\nautogc = 1", env: []string{"LATLNG_DIR=" + t.TempDir()}}
	store := start.store(t)
	want(t, store.Set("keepalive", "2"), nil)
	want(t, store.Set("requirepass", "a'\"\n\x00b"), nil)
	want(t, store.Rewrite(), nil)
	want(t, store.Set("autogc", "2"), nil) // not saved

	store = start.store(t)
	want(t, store.Current().AutoGC, time.Second)
	want(t, store.Set("maxmemory", "1gb"), nil)
	want(t, store.Rewrite(), nil) // keeps what the first run saved

	c := start.store(t).Current()
	want(t, c.Keepalive, 2*time.Second)
	want(t, c.RequirePass, "a'\"\n\x00b")
	want(t, c.MaxMemory, 1<<30)

	start.flags = "--keepalive 3"
	want(t, start.store(t).Current().Keepalive, 3*time.Second)
}

func TestMemoryStorageSavesNothing(t *testing.T) {
	dir := t.TempDir()
	if (sources{env: []string{"LATLNG_DIR=" + dir}, flags: "--storage memory"}).store(t).Rewrite() == nil {
		t.Error("Rewrite claims to have saved the settings")
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("it wrote %v", files)
	}
}

func TestConcurrentSetsAllLand(t *testing.T) {
	store := sources{}.store(t)
	var group sync.WaitGroup
	for _, name := range []string{"keepalive", "autogc", "maxmemory"} {
		group.Go(func() {
			for i := 1; i < 200; i++ {
				want(t, store.Set(name, fmt.Sprint(i)), nil)
				want(t, store.Get(name), []Entry{{name, fmt.Sprint(i)}})
			}
		})
	}
	group.Wait()
}
