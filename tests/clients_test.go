package tests

import (
	"bufio"
	"context"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

// program prepares an outside program, which is ended with the test or when patience runs out.
func program(t *testing.T, name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	t.Cleanup(cancel)
	return exec.CommandContext(ctx, name, args...)
}

// output runs a program that must succeed.
func output(t *testing.T, cmd *exec.Cmd, input string) string {
	t.Helper()
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func redisCLI(t *testing.T, addr string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath("redis-cli"); err != nil {
		harness.Missing(t, "redis-cli", "install the package redis-tools")
	}
	host, port, _ := net.SplitHostPort(addr)
	return program(t, "redis-cli", append([]string{"-h", host, "-p", port}, args...)...)
}

func TestRedisCLI(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	for _, step := range []struct {
		args        []string
		input, want string
	}{
		{[]string{"PING"}, "", "PONG\n"},
		{[]string{"-3", "PING"}, "", "PONG\n"},
		{[]string{"--pipe"}, "SET fleet a POINT 1 2\r\nSET fleet b POINT 1 2\r\n", "errors: 0, replies: 2\n"},
		{nil, "MULTI\nSET fleet c POINT 3 4\nGET fleet c POINT\nEXEC\n", "OK\nQUEUED\nQUEUED\nOK\n3\n4\n"},
		{[]string{"--eval", harness.WriteFile(t, "set.lua", setScript), "fleet", ",", "d"}, "", "OK\n"},
		{[]string{"SCAN", "fleet", "COUNT"}, "", "4\n"},
		{nil, setChan + "\n", "1\n"},
	} {
		if got := output(t, redisCLI(t, server.Addr, step.args...), step.input); !strings.HasSuffix(got, step.want) {
			t.Fatalf("redis-cli %q with input %q: got %q, want it to end in %q", step.args, step.input, got, step.want)
		}
	}

	subscriber := redisCLI(t, server.Addr, "SUBSCRIBE", "yard")
	stdout, err := subscriber.StdoutPipe()
	if err == nil {
		err = subscriber.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = subscriber.Wait() }) // the end of the test kills it
	lines := bufio.NewScanner(stdout)
	next := func() string { lines.Scan(); return lines.Text() }
	expect(t, "[subscribe yard 1]")([]string{next(), next(), next()}, lines.Err())
	server.Dial().Want("OK", "SET", "fleet", "truck", "POINT", 45, 45)
	expect(t, "[message yard truck]")([]string{next(), next(), gjson.Get(next(), "id").Str}, lines.Err())
}

// runClient runs a script of clients/, which makes its own assertions, against a new server.
func runClient(t *testing.T, interpreter, script string) {
	t.Helper()
	if _, err := os.Stat(script); err != nil { // also tells go test that its cached result depends on the script
		t.Fatal(err)
	}
	server := harness.Start(t)
	host, port, _ := net.SplitHostPort(server.Addr)
	output(t, program(t, interpreter, script, host, port), "")
	// Every script ends by moving the truck into its fence, so this shows that it ran to the end.
	server.Dial().Want([]string{"45", "45"}, "GET", "fleet", "truck", "POINT")
}

func pythonWithRedis(t *testing.T) string {
	t.Helper()
	// Debian's package is for Debian's Python, which another on the PATH may hide.
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		if program(t, python, "-c", "import redis").Run() == nil {
			return python
		}
	}
	harness.Missing(t, "redis-py", "install the package python3-redis")
	return ""
}

func nodeWithClients(t *testing.T) string {
	t.Helper()
	_, noNode := exec.LookPath("node")
	if _, err := os.Stat("clients/node/node_modules"); err != nil || noNode != nil {
		harness.Missing(t, "Node.js with its Redis clients", "install Node.js, and run npm ci in tests/clients/node")
	}
	return "node"
}

func TestRedisPy(t *testing.T) {
	t.Parallel()
	runClient(t, pythonWithRedis(t), "clients/python/redis_py.py")
}

func TestNodeClients(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"node-redis", "ioredis", "tile38-ts", "tile38"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runClient(t, nodeWithClients(t), "clients/node/"+name+".js")
		})
	}
}
