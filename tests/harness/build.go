// Package harness runs the built programs for black-box tests.
//
//	server := harness.Start(t, "--webhook-retry-count", "1")
//	receiver := harness.NewReceiver(t)
//	c := server.Dial()
//	c.Want(1, "SETHOOK", "yard", receiver.URL, "WITHIN", "fleet", "DETECT", "enter", "BOUNDS", 0, 0, 1, 1)
//	c.Want("OK", "SET", "fleet", "truck", "POINT", 0.5, 0.5)
//	event := receiver.Next()
//	server.Kill()
//	server.Start()
//
// Everything listens on a free loopback port and is cleaned up with its test, so tests can be parallel.
// Helpers fail the test themselves; those called Try return an error instead, and suit other goroutines.
package harness

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait, so that a hang fails with a message. It is far above any honest delay.
const Patience = 60 * time.Second

var (
	binDir string
	builds sync.Map // program name -> func() error, which builds it once
)

// Main is the TestMain of a package that uses the harness.
func Main(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "latlng-bin-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

// Binary returns the path of a program of cmd/, built once, with the race detector if the tests have it.
func Binary(tb testing.TB, name string) string {
	tb.Helper()
	path := filepath.Join(binDir, name)
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	once, _ := builds.LoadOrStore(name, sync.OnceValue(func() error { return build(name, path) }))
	if err := once.(func() error)(); err != nil {
		tb.Fatal(err)
	}
	return path
}

func build(name, path string) error {
	if err := readSources(); err != nil {
		return err
	}
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", Race()), "-buildvcs=false", "-o", path, "latlng/cmd/"+name)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", name, err, out)
	}
	return nil
}

// readSources lists the module's directories. go test then knows that its cached results
// depend on them, which it cannot learn from a build in another process.
func readSources() error {
	mod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return err
	}
	return filepath.WalkDir(filepath.Dir(string(mod)), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "node_modules", "data"}, entry.Name()) {
			return fs.SkipDir
		}
		return err
	})
}

// Race reports whether the tests, and so the programs, have the race detector.
func Race() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Environ is the tests' environment without anything that would configure a server.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "LATLNG_") || strings.HasPrefix(entry, "ENABLE_API_EVENT_QUEUE=")
	})
}

// Missing skips a test that lacks an outside tool. Where REQUIRE_TEST_TOOLS is set, as in CI, it fails the test.
func Missing(tb testing.TB, tool, howToInstall string) {
	tb.Helper()
	if os.Getenv("REQUIRE_TEST_TOOLS") != "" {
		tb.Fatalf("%s is missing: %s", tool, howToInstall)
	}
	tb.Skipf("%s is missing: %s", tool, howToInstall)
}

// MissingData skips a test that lacks third-party files from shared/data, a directory beside the checkout.
// Where REQUIRE_TEST_DATA is set, as .ci/run does if that directory exists, it fails the test.
func MissingData(tb testing.TB, path string) {
	tb.Helper()
	if os.Getenv("REQUIRE_TEST_DATA") != "" {
		tb.Fatalf("required test data is missing: %s", path)
	}
	tb.Skipf("test data is missing: %s", path)
}

// Eventually polls until done is true. It is for state that no signal announces, such as a metric.
func Eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
	}
}
