package harness

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// A Tool is a process of the latlng command line.
type Tool struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr *transcript
	exited         chan struct{}
}

// StartTool starts the command line in an empty directory, with env as its only settings.
func StartTool(tb testing.TB, env []string, args ...string) *Tool {
	tb.Helper()
	return startTool(tb, env, "", args)
}

func startTool(tb testing.TB, env []string, input string, args []string) *Tool {
	tb.Helper()
	grew := make(chan struct{}, 1)
	p := &Tool{tb, exec.Command(Binary(tb, "latlng"), args...), &transcript{grew: grew}, &transcript{grew: grew}, make(chan struct{})}
	inherited := slices.DeleteFunc(Environ(), func(entry string) bool { return strings.HasPrefix(entry, "LATLNGCLI_") })
	p.cmd.Env = slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0"}, env)
	p.cmd.Dir, p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = tb.TempDir(), strings.NewReader(input), p.stdout, p.stderr
	if err := p.cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait() // the status is read from ProcessState
		close(p.exited)
	}()
	tb.Cleanup(func() {
		_ = p.cmd.Process.Kill() // it may be gone
		<-p.exited
	})
	return p
}

// Tool starts the command line, aimed at this server's ports.
func (s *Server) Tool(args ...string) *Tool {
	s.t.Helper()
	return s.Pipe("", args...)
}

// Pipe is Tool with a standard input.
func (s *Server) Pipe(input string, args ...string) *Tool {
	s.t.Helper()
	return startTool(s.t, []string{"LATLNGCLI_ADDR=" + s.Addr, "LATLNGCLI_ADMIN_ADDR=" + s.AdminAddr}, input, args)
}

// Succeeds waits for an exit with status 0, and returns the standard output, which must hold every part.
func (p *Tool) Succeeds(parts ...string) string {
	p.t.Helper()
	p.end(0, p.stdout, parts)
	return p.stdout.String()
}

// Fails waits for an exit with status 1. The standard error must hold every part.
func (p *Tool) Fails(parts ...string) *Tool {
	p.t.Helper()
	p.end(1, p.stderr, parts)
	return p
}

func (p *Tool) end(status int, text *transcript, parts []string) {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("%q did not exit:\n%s", p.cmd.Args[1:], p.Output())
	}
	lacks := func(part string) bool { return !strings.Contains(text.String(), part) }
	if got := p.cmd.ProcessState.ExitCode(); got != status || slices.ContainsFunc(parts, lacks) {
		p.t.Fatalf("%q: want status %d and %q, got %d:\n%s", p.cmd.Args[1:], status, parts, got, p.Output())
	}
}

// Output is what has been written so far: the standard output, and then the standard error.
func (p *Tool) Output() string { return p.stdout.String() + p.stderr.String() }

// Await waits for the output to match a pattern, and returns the last group of the match.
func (p *Tool) Await(pattern string) string {
	p.t.Helper()
	re, timeout := regexp.MustCompile(pattern), time.After(Patience)
	for over := false; ; {
		if match := re.FindStringSubmatch(p.Output()); match != nil {
			return match[len(match)-1]
		}
		if over {
			p.t.Fatalf("%q never wrote %s:\n%s", p.cmd.Args[1:], pattern, p.Output())
		}
		select {
		case <-p.stdout.grew:
		case <-p.exited:
			over = true
		case <-timeout:
			over = true
		}
	}
}

// Interrupt presses Ctrl-C.
func (p *Tool) Interrupt() *Tool {
	p.t.Helper()
	if runtime.GOOS == "windows" {
		p.t.Skip("Windows cannot send an interrupt")
	}
	if err := p.cmd.Process.Signal(os.Interrupt); err != nil {
		p.t.Fatal(err)
	}
	return p
}
