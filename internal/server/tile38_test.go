package server

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"latlng/internal/config"
	"latlng/internal/storage/vfs"
	"latlng/tests/harness"
)

func TestTile38sFilesAreReportedEvenWhenQuiet(t *testing.T) {
	dir := t.TempDir()
	logged := func() string {
		settings, err := config.Load([]string{"-q", "-d", dir, "-p", "0", "--admin-listen="}, nil)
		if err != nil {
			t.Fatal(err)
		}
		var log strings.Builder
		s, err := Start(settings, &log)
		if err != nil {
			t.Fatal(err)
		}
		closeCleanly(t, s)
		return log.String()
	}
	if log := logged(); log != "" {
		t.Errorf("with none of the files: %s", log)
	}
	for _, name := range []string{"appendonly.aof", "config"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("x"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if log := logged(); !strings.Contains(log, "--pipe") || !strings.Contains(log, "password") {
		t.Errorf("with both: %s", log)
	}
}

func TestReadOnlyOutlastsARestartAndSavesNothingElse(t *testing.T) {
	dir := t.TempDir()
	session := func(use func(*harness.Client)) {
		s := startOn(t, vfs.OS{}, "--dir", dir)
		defer closeCleanly(t, s)
		use(harness.Dial(t, s.Addr(), nil))
	}
	session(func(c *harness.Client) {
		c.Want("OK", "CONFIG", "SET", "keepalive", 5)
		c.Want("OK", "READONLY", "yes")
	})
	session(func(c *harness.Client) {
		c.WantError("read only", "SET", "k", "a", "POINT", 1, 2)
		c.Want([]string{"keepalive", "300"}, "CONFIG", "GET", "keepalive")
		c.Want("OK", "READONLY", "no")
	})
	session(func(c *harness.Client) { c.Want("OK", "SET", "k", "a", "POINT", 1, 2) })
}

func TestOnlyAnUnchosenAdminPortMayBeTaken(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for flags, starts := range map[string]bool{"-p 0": true, "-p 0 --admin-listen 127.0.0.1:0": false, "--listen 127.0.0.1:0": false} {
		loaded, err := config.Load(strings.Fields("--storage memory "+flags), nil)
		if err != nil {
			t.Fatal(err)
		}
		c := *loaded.Current()
		c.AdminListen = taken.Addr().String()
		settings, err := config.NewStore(c)
		if err != nil {
			t.Fatal(err)
		}
		s, err := Start(settings, io.Discard)
		if (err == nil) != starts {
			t.Errorf("%s: got %v", flags, err)
		}
		if err == nil {
			closeCleanly(t, s)
		}
	}
}
