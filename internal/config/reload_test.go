package config

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"
)

// reload replaces the TOML file, and reloads it.
func reload(t *testing.T, s *Store, file string) (Reloaded, error) {
	want(t, os.WriteFile(s.origin.path, []byte(file), 0o600), nil)
	return s.Reload(func(*Config) error { return nil })
}

func wantReload(t *testing.T, s *Store, file string, result Reloaded) {
	t.Helper()
	got, err := reload(t, s, file)
	want(t, err, nil)
	want(t, got, result)
}

func TestAReloadAppliesWhatCanChange(t *testing.T) {
	s := sources{file: "keepalive = 1\nmaxmemory = '1gb'\nautogc = 1", flags: "--autogc 5 --dir " + t.TempDir()}.store(t)
	const file = "maxmemory = '1024mb'\nautogc = 2\nfsync = 'everysec'\nusers = [{name='a', password='new', previous_password='old', role='read'}]"
	wantReload(t, s, file, Reloaded{Applied: []string{"keepalive", "users"}, NeedRestart: []string{"fsync"}})
	c := s.Current()
	want(t, []any{c.Keepalive, c.AutoGC, c.Fsync, c.Reloads}, []any{300 * time.Second, 5 * time.Second, FsyncAlways, 1})
	_, err := c.Access.Login("a", "old")
	want(t, err, nil)
	wantReload(t, s, file, Reloaded{NeedRestart: []string{"fsync"}})
	wantReload(t, s, strings.ReplaceAll(file, "'old'", "''"), Reloaded{Applied: []string{"users"}, NeedRestart: []string{"fsync"}})
}

func TestAReloadUndoesOnlyTheChangesThatTheFileOverrules(t *testing.T) {
	s := sources{file: "keepalive = 1", flags: "--dir " + t.TempDir()}.store(t)
	want(t, errors.Join(s.Set("requirepass", "set"), s.Set("keepalive", "2")), nil)
	wantReload(t, s, "keepalive = 3", Reloaded{Applied: []string{"keepalive"}})
	want(t, []any{s.Current().RequirePass, s.Current().Keepalive, s.Changed()}, []any{"set", 3 * time.Second, []string{"requirepass"}})

	want(t, errors.Join(s.Rewrite(), s.Set("requirepass", "set again")), nil)
	wantReload(t, s, "keepalive = 3", Reloaded{})
	want(t, s.Current().RequirePass, "set again")
}

func TestASavedSettingOverridesTheFileUntilItIsDeleted(t *testing.T) {
	from := sources{file: "requirepass = 'first'\nmaxmemory = '1gb'", flags: "--keepalive 9 --dir " + t.TempDir()}
	s := from.store(t)
	want(t, errors.Join(s.Set("requirepass", "saved"), s.Set("maxmemory", "1024mb"), s.Set("keepalive", "1"), s.Rewrite()), nil)
	want(t, from.store(t).Overridden(), []string{"requirepass"})

	const file = "requirepass = 'second'\nkeepalive = 2"
	wantReload(t, s, file, Reloaded{})
	want(t, []any{s.Current().RequirePass, s.Overridden()}, []any{"saved", []string{"requirepass"}})
	want(t, os.Remove(s.Current().savedPath()), nil)
	wantReload(t, s, file, Reloaded{Applied: []string{"requirepass", "maxmemory"}})
	want(t, []any{s.Current().RequirePass, len(s.Overridden()), len(s.Changed())}, []any{"second", 0, 0})
}

func TestABadReloadChangesNothing(t *testing.T) {
	s := sources{file: "listen = ':1'\nrequirepass = 'p'", flags: "--dir " + t.TempDir()}.store(t)
	before := s.Current()
	const good = "keepalive = 1\nrequirepass = 'q'\n"
	for file, reason := range map[string]string{
		good + "keepalive":                               "keepalive: toml",
		good + "nosuch = 1":                              "unknown setting",
		good + "fsync = 'never'":                         "bad fsync",
		good + "storage = 'jetstream'":                   "nats_url",
		good + "previous_admin_token = 't'":              "needs admin_token",
		good + "tls_cert_file = 'c'\ntls_key_file = 'k'": "takes a restart",
		"listen = '127.0.0.1:1'":                         "listen :1 is beyond loopback", // which is where the server still listens
	} {
		if _, err := reload(t, s, file); err == nil || !strings.Contains(err.Error(), reason) || s.Current() != before {
			t.Errorf("%q: got %v", file, err)
		}
	}
	want(t, os.WriteFile(s.origin.path, []byte(good), 0o600), nil)
	if _, err := s.Reload(func(*Config) error { return os.ErrNotExist }); !errors.Is(err, os.ErrNotExist) || s.Current() != before {
		t.Errorf("got %v", err)
	}
	wantReload(t, s, good, Reloaded{Applied: []string{"keepalive", "requirepass"}, NeedRestart: []string{"listen"}})
}
