package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"latlng/aof"
	"latlng/internal/storage/logfile"
	"latlng/internal/storage/logtest"
	"latlng/internal/storage/record"
)

// latlng runs the command line with the given input.
func latlng(input string, args ...string) (string, error) {
	var out bytes.Buffer
	cmd := newRootCommand()
	cmd.SetArgs(args)
	cmd.SetIn(strings.NewReader(input))
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	err := cmd.Execute()
	return out.String(), err
}

func mustRun(t *testing.T, args ...string) string {
	t.Helper()
	out, err := latlng("", args...)
	logtest.Must(t, err)
	return out
}

func mustFail(t *testing.T, want string, args ...string) string {
	t.Helper()
	out, err := latlng("", args...)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("%q: got %v, want an error with %q", args, err, want)
	}
	return out
}

// fixture returns a copy of the data directory kept for a format version.
func fixture(t *testing.T, version string) string {
	dir := t.TempDir()
	logtest.Must(t, os.CopyFS(dir, os.DirFS(fmt.Sprint("testdata/format-", version))))
	return dir
}

func databaseFiles(t *testing.T, dir string) map[string]string {
	paths, err := filepath.Glob(filepath.Join(dir, "latlng-*"))
	logtest.Must(t, err)
	files := map[string]string{}
	for _, path := range paths {
		b, err := os.ReadFile(path)
		logtest.Must(t, err)
		files[filepath.Base(path)] = string(b)
	}
	return files
}

func editFile(t *testing.T, path string, change func([]byte) []byte) {
	b, err := os.ReadFile(path)
	logtest.Must(t, errors.Join(err, os.WriteFile(path, change(b), 0o600)))
}

// holds reports whether got has all of want. Later builds may add members.
func holds(got, want gjson.Result) bool {
	if !want.IsObject() {
		return got.Raw == want.Raw
	}
	for name, member := range want.Map() {
		if !holds(got.Get(name), member) {
			return false
		}
	}
	return true
}

var fixtures = []string{"1", "1-packs", "1-deletes", "1-silence", "1-history"}

// The fixtures are never made again: they stand for what users have on disk.
func TestEveryFormatIsReadWhole(t *testing.T) {
	for _, version := range fixtures {
		dir := fixture(t, version)
		l, err := aof.Open(aof.Options{Dir: dir})
		logtest.Must(t, err)
		mustFail(t, "in use by another process", "aof", "verify", dir)
		logtest.Must(t, l.Close())

		golden, err := os.ReadFile(fmt.Sprint("testdata/format-", version, ".jsonl"))
		logtest.Must(t, err)
		got, want := strings.Split(mustRun(t, "aof", "dump", dir), "\n"), strings.Split(string(golden), "\n")
		if len(got) != len(want) {
			t.Fatalf("format %s: %d lines, want %d", version, len(got), len(want))
		}
		for i, line := range got[:len(got)-1] {
			if !gjson.Valid(line) || !holds(gjson.Parse(line), gjson.Parse(want[i])) {
				t.Errorf("format %s:\n got %s\nwant %s", version, line, want[i])
			}
		}
	}
}

func TestTheFixturesHaveEveryKindOfRecord(t *testing.T) {
	if !slices.Contains(fixtures, fmt.Sprint(logfile.Version)) {
		t.Errorf("format %d has no fixture", logfile.Version)
	}
	var dumps string
	for _, version := range fixtures {
		dumps += mustRun(t, "aof", "dump", fixture(t, version))
	}
	for n := range 256 {
		kind := record.Kind(n)
		// A dump shows a pack as the jobs in it.
		inFiles := kind.String() != fmt.Sprint("kind ", n) && kind != record.KindChannelMessage && kind != record.KindWebhookPack
		if inFiles && !strings.Contains(dumps, fmt.Sprintf(`"kind":"%v"`, kind)) {
			t.Errorf("no fixture has a %v", kind)
		}
	}
}

func TestVerifyReportsATornTail(t *testing.T) {
	dir := fixture(t, "1")
	editFile(t, filepath.Join(dir, "latlng-00000003.aof"), func(b []byte) []byte { return append(b, "torn"...) })
	before := databaseFiles(t, dir)
	if out := mustRun(t, "aof", "verify", dir); !strings.Contains(out, "torn tail of 4 bytes") {
		t.Errorf("verify said %q", out)
	}
	if out := mustRun(t, "aof", "repair", dir); !strings.Contains(out, "nothing to repair") {
		t.Errorf("repair said %q", out)
	}
	if !maps.Equal(databaseFiles(t, dir), before) {
		t.Error("the files changed")
	}
}

func TestRepairAsksAndKeepsTheOriginal(t *testing.T) {
	for input, args := range map[string][]string{"y\n": nil, "": {"--yes"}} {
		dir := fixture(t, "1")
		editFile(t, filepath.Join(dir, "latlng-00000002.aof"), func(b []byte) []byte {
			return bytes.Replace(b, []byte("square"), []byte("squire"), 1)
		})
		before := databaseFiles(t, dir)
		mustFail(t, "latlng-00000002.aof is corrupt at offset", "aof", "verify", dir)
		intact := mustFail(t, "corrupt", "aof", "dump", dir)

		for _, no := range []string{"", "n\n", "yes please\n"} {
			out, err := latlng(no, "aof", "repair", dir)
			if err == nil || !maps.Equal(databaseFiles(t, dir), before) {
				t.Fatalf("the answer %q was taken for yes", no)
			}
			if !strings.Contains(out, "latlng-00000003.aof from offset 0") || !strings.Contains(out, "sequence 4 to at least 9") {
				t.Fatalf("repair said %q", out)
			}
		}
		_, err := latlng(input, append([]string{"aof", "repair", dir}, args...)...)
		logtest.Must(t, err)
		if got, want := recordsOf(mustRun(t, "aof", "dump", dir)), recordsOf(intact); got != want || !strings.Contains(got, "SetDeadline") {
			t.Errorf("repair kept %s\nwant %s", got, want)
		}
		if !maps.Equal(databaseFiles(t, filepath.Join(dir, "before-repair-1")), before) {
			t.Error("the originals were not kept")
		}
	}
}

func recordsOf(dump string) string { return gjson.Get(dump, "..#.record").Raw }

func backupOf(t *testing.T, batch []byte) string {
	var b bytes.Buffer
	w := aof.NewBackupWriter(&b, 41)
	path := filepath.Join(t.TempDir(), "backup")
	logtest.Must(t, errors.Join(w.Write(batch), w.Close(), os.WriteFile(path, b.Bytes(), 0o600)))
	return path
}

func TestRestore(t *testing.T) {
	var batch record.Batch
	batch.Add(&record.SetObject{Key: []byte("fleet"), ID: []byte("truck"), Lon: 1, Lat: 2})
	backup, dir := backupOf(t, batch.Bytes()), filepath.Join(t.TempDir(), "data")
	mustRun(t, "aof", "verify", backup)
	mustRun(t, "restore", backup, "--dir", dir)
	mustFail(t, "already holds a database", "restore", backup, "--dir", dir)

	l, err := aof.Open(aof.Options{Dir: dir})
	logtest.Must(t, err)
	defer l.Close()
	logtest.Expect(t, logtest.Batches(t, l), string(batch.Bytes()))
	if l.Last() != 41 {
		t.Errorf("the sequence goes on from %d", l.Last())
	}
}

func TestBadBackupIsNotRestored(t *testing.T) {
	cut, dir := backupOf(t, nil), filepath.Join(t.TempDir(), "data")
	editFile(t, cut, func(b []byte) []byte { return b[:len(b)-logfile.MarkSize] })
	for want, backup := range map[string]string{
		"cut short":                  cut,
		"newer version":              backupOf(t, []byte{200, 0}),
		"a log, not a snapshot":      "testdata/format-1/latlng-00000002.aof",
		"does not start like a latl": "testdata/format-1.jsonl",
	} {
		mustFail(t, want, "restore", backup, "--dir", dir)
		mustFail(t, want, "aof", "verify", backup)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("a refused restore made the directory")
	}
}

func TestMistakesAreRefused(t *testing.T) {
	dir := t.TempDir()
	mustFail(t, "holds no latlng database", "aof", "verify", dir)
	mustFail(t, "holds no latlng database", "aof", "repair", dir)
	mustFail(t, "unknown command", "aof", "check")
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("left %v", entries)
	}
}
