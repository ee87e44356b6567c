// Package migrate tests latlng migrate from outside: against a scripted leader, and against the real Tile38 and Redis if they are there.
package migrate

import (
	"net"
	"os"
	"os/exec"
	"testing"

	"github.com/gomodule/redigo/redis"

	"latlng/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type list = []any

// A process is a server that is not latlng.
type process struct {
	t       testing.TB
	address string
	command []string
	cmd     *exec.Cmd
}

func (p *process) addr() string          { return p.address }
func (p *process) dial() *harness.Client { return harness.Dial(p.t, p.address, nil) }

// start waits until the server answers a read, or asks for a password.
func (p *process) start() {
	p.cmd = exec.Command(p.command[0], p.command[1:]...)
	if err := p.cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(p.kill)
	harness.Eventually(p.t, p.command[0]+" to start", func() bool {
		conn, err := redis.Dial("tcp", p.address)
		if err != nil {
			return false
		}
		defer conn.Close()
		_, err = conn.Do("TYPE", "a")
		return err == nil || err.Error() == "NOAUTH Authentication required."
	})
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may be gone
	_ = p.cmd.Wait()
}

// tile38 is the real one.
type tile38 struct {
	process
	writer *harness.Client
}

func startTile38(tb testing.TB) *tile38 {
	binary := os.Getenv("TILE38_BIN")
	if binary == "" {
		tb.Skip("set TILE38_BIN to the path of tile38-server")
	}
	addr := harness.QuietAddr(tb)
	host, port, _ := net.SplitHostPort(addr)
	s := &tile38{process: process{t: tb, address: addr, command: []string{binary, "-h", host, "-p", port, "-d", tb.TempDir(), "-q"}}}
	s.start()
	s.writer = s.dial()
	return s
}

func (s *tile38) write(words ...string) { s.writer.Do(boxed(words)...) }

// shrink needs a log that will become shorter.
func (s *tile38) shrink() {
	size := func() any { return s.writer.Do("SERVER").(list)[1] }
	before := size()
	s.write("AOFSHRINK")
	harness.Eventually(s.t, "the log to shrink", func() bool { return size() != before })
}

func (s *tile38) restart() {
	s.kill()
	s.start()
	s.writer = s.dial()
}

// A source is a Tile38, real or scripted.
type source interface {
	addr() string
	dial() *harness.Client // for reading objects
	write(words ...string)
	shrink()
	restart()
}

// withEachSource runs a scenario against both, which keeps the scripted one honest.
func withEachSource(t *testing.T, scenario func(t *testing.T, from source, to *harness.Server)) {
	t.Parallel()
	t.Run("scripted", func(t *testing.T) {
		t.Parallel()
		scenario(t, startLeader(t, "", nil), harness.Start(t))
	})
	t.Run("real", func(t *testing.T) {
		t.Parallel()
		scenario(t, startTile38(t), harness.Start(t))
	})
}
