package harness

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A Server is a latlng-server process on a data directory that outlives its restarts.
type Server struct {
	// These may be changed before any start.
	Program string // the server to run; empty for this checkout's
	Dir     string
	Args    []string    // after the harness's own --dir, --listen and --admin-listen, so they win
	Env     []string    // NAME=value
	TLS     *tls.Config // how Dial and HTTP connect; nil for plain TCP

	OpenFiles int // if not 0, the process's limit on them, which takes a Unix shell

	// The addresses of the latest start. They change with each.
	Addr, AdminAddr string

	t      testing.TB
	cmd    *exec.Cmd
	log    *transcript
	exited chan struct{}
}

// New prepares a server without starting it.
func New(tb testing.TB, args ...string) *Server {
	return &Server{t: tb, Dir: filepath.Join(tb.TempDir(), "data"), Args: args}
}

// Start starts a server on an empty directory.
func Start(tb testing.TB, args ...string) *Server {
	tb.Helper()
	s := New(tb, args...)
	s.Start()
	return s
}

// readyLine matches both formats of the log.
var readyLine = regexp.MustCompile(`msg\W+ready\W+listen"?[=:]"?([^" ]+)\W+admin_listen"?[=:]"?([^" \n]*)["\n ]`)

// Start starts the process, or starts it again, and waits until it serves.
func (s *Server) Start() {
	s.t.Helper()
	s.Launch()
	if !s.await(readyLine.MatchString) {
		s.t.Fatalf("the server did not start:\n%s", s.Log())
	}
	match := readyLine.FindStringSubmatch(s.Log())
	s.Addr, s.AdminAddr = match[1], match[2]
}

// Refused starts a server that must fail to start, and returns what it said.
func (s *Server) Refused() string {
	s.t.Helper()
	s.Launch()
	if s.await(readyLine.MatchString) || s.Wait() == 0 {
		s.t.Fatalf("the server did not refuse to start:\n%s", s.Log())
	}
	return s.Log()
}

// Launch starts the process and does not wait.
func (s *Server) Launch() {
	s.t.Helper()
	own := []string{"--dir", s.Dir, "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"}
	cmd := exec.Command(cmp.Or(s.Program, Binary(s.t, "latlng-server")), append(own, s.Args...)...)
	if s.OpenFiles > 0 {
		cmd = exec.Command("sh", append([]string{"-c", `ulimit -n "$0" && exec "$@"`, strconv.Itoa(s.OpenFiles)}, cmd.Args...)...)
	}
	log, exited := &transcript{grew: make(chan struct{}, 1)}, make(chan struct{})
	cmd.Dir = filepath.Dir(s.Dir)
	cmd.Env = slices.Concat(Environ(), []string{"GORACE=atexit_sleep_ms=0"}, s.Env)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.cmd, s.log, s.exited = cmd, log, exited
	go func() {
		_ = cmd.Wait() // Wait reads the status from ProcessState
		close(exited)
	}()
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may be gone
		<-exited
		if text := log.String(); strings.Contains(text, "WARNING: DATA RACE") || cmd.ProcessState.ExitCode() == crashStatus {
			s.t.Errorf("the server crashed or raced:\n%s", text)
		} else if s.t.Failed() {
			s.t.Logf("the server's log ends:\n%s", text[max(0, len(text)-4000):])
		}
	})
}

// crashStatus is how Go exits after a panic. The server's own failures exit with 1.
const crashStatus = 2

// Kill ends the process with SIGKILL.
func (s *Server) Kill() {
	s.t.Helper()
	s.Signal(os.Kill)
	s.Wait()
}

// Stop ends the process with SIGTERM, and requires a clean exit.
func (s *Server) Stop() {
	s.t.Helper()
	s.Signal(syscall.SIGTERM)
	if status := s.Wait(); status != 0 {
		s.t.Fatalf("the server exited with status %d", status)
	}
}

var reloadLine = regexp.MustCompile(`msg\W+(reloaded|the reload failed)`)

// Reload sends SIGHUP, waits for the outcome, and returns what has been logged meanwhile.
func (s *Server) Reload() string {
	s.t.Helper()
	from := len(s.Log())
	s.Signal(syscall.SIGHUP)
	if !s.await(func(log string) bool { return reloadLine.MatchString(log[from:]) }) {
		s.t.Fatal("the server exited on SIGHUP")
	}
	return s.Log()[from:]
}

// Signal sends a signal and does not wait.
func (s *Server) Signal(sig os.Signal) {
	s.t.Helper()
	if runtime.GOOS == "windows" && sig != os.Kill {
		s.t.Skipf("Windows cannot send %v", sig)
	}
	if err := s.cmd.Process.Signal(sig); err != nil {
		s.t.Fatalf("sending %v: %v", sig, err)
	}
}

// Wait waits for the process to end and returns its exit status, which is -1 if a signal ended it.
func (s *Server) Wait() int {
	s.t.Helper()
	select {
	case <-s.exited:
	case <-time.After(Patience):
		s.t.Fatal("the server did not exit")
	}
	return s.cmd.ProcessState.ExitCode()
}

// Pid is the id of the latest process.
func (s *Server) Pid() int { return s.cmd.Process.Pid }

// Log is what the latest process has written.
func (s *Server) Log() string { return s.log.String() }

// WaitLog waits until the log holds text.
func (s *Server) WaitLog(text string) {
	s.t.Helper()
	if !s.await(func(log string) bool { return strings.Contains(log, text) }) {
		s.t.Fatalf("the server exited without logging %q", text)
	}
}

// await waits for the log to satisfy found, and is false if the process ends first.
func (s *Server) await(found func(log string) bool) bool {
	s.t.Helper()
	timeout := time.After(Patience)
	for !found(s.Log()) {
		select {
		case <-s.log.grew:
		case <-s.exited:
			return found(s.Log())
		case <-timeout:
			s.t.Fatal("gave up waiting on the server's log")
		}
	}
	return true
}

// FreeAddr returns a loopback address on which nothing listened a moment ago. Prefer port 0.
func FreeAddr(tb testing.TB) string {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// A transcript collects a process's output.
type transcript struct {
	grew chan struct{}

	mu   sync.Mutex
	text bytes.Buffer
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case l.grew <- struct{}{}:
	default:
	}
	return l.text.Write(p)
}

func (l *transcript) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
