package tests

import (
	"bufio"
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

// deafen keeps the kernel from taking much of what a client does not read.
func deafen(c *harness.Client) *harness.Client {
	_ = c.Conn.(*net.TCPConn).SetReadBuffer(4096) // without it the test only needs more data
	return c
}

func TestClientsThatHoldMemoryAreClosedAndWritesGoOn(t *testing.T) {
	t.Parallel()
	chunk := strings.Repeat("x", 64<<10)
	resp := func(request string) func(*harness.Server) *harness.Client {
		return func(s *harness.Server) *harness.Client {
			c := deafen(s.Dial())
			c.Do("CLIENT", "SETNAME", "hog")
			_, _ = c.Write([]byte(request)) // it may be closed meanwhile
			return c
		}
	}
	web := func(line, rest string) func(*harness.Server) *harness.Client {
		return func(s *harness.Server) *harness.Client {
			c := deafen(harness.Dial(t, s.AdminAddr, nil))
			_, _ = fmt.Fprintf(c, "%s HTTP/1.1\r\nHost: localhost\r\n%s", line, rest) // it may be closed meanwhile
			return c
		}
	}
	echo := fmt.Sprintf("*2\r\n$4\r\nECHO\r\n$%d\r\n%s\r\n", len(chunk), chunk)
	for name, hog := range map[string]struct {
		open   func(*harness.Server) *harness.Client
		pushed bool
		logged string
	}{
		"SCAN":         {resp("SCAN big LIMIT 1000\r\n"), false, "name=hog"},
		"MULTI":        {resp("MULTI\r\n" + strings.Repeat(echo, 128)), false, "name=hog"},
		"subscriber":   {resp("SUBSCRIBE news\r\n"), true, "name=hog"},
		"MONITOR":      {resp("MONITOR\r\n"), true, "name=hog"},
		"HTTP reply":   {web("GET /collections/big/objects?limit=1000", "\r\n"), false, "/objects"},
		"HTTP body":    {web("POST /collections/big/search", "Content-Length: 99000000\r\n\r\n"+strings.Repeat(chunk, 128)), false, "/search"},
		"event stream": {web("GET /channels/news/events", "\r\n"), true, "/events"},
	} {
		t.Run(name, func(t *testing.T) {
			server := harness.Start(t, "--storage", "memory", "--maxmemory", "48mb")
			c, listener := server.Dial(), server.Dial()
			sendMany(c, 128, func(i int) []any { return []any{"SET", "big", i, "FIELD", "note", chunk, "POINT", 1, 2} })
			listener.Do("SUBSCRIBE", "news")
			hogs := map[string]bool{}
			for range 16 {
				hogs[hog.open(server).LocalAddr().String()] = true
				c.Do("SET", "fleet", "van", "POINT", 1, 2)
			}
			for i := 0; hog.pushed && i < 768; i++ {
				c.Do("PUBLISH", "news", chunk[:16<<10])
				c.Do("SET", "fleet", "van", "POINT", 1, 2)
				listener.Receive()
			}
			server.WaitLog("max_client_buffers")
			c.Do("CONFIG", "SET", "maxmemory", "47mb") // which measures the heap before it replies
			c.Do("SET", "fleet", "van", "POINT", 1, 2)
			for _, line := range regexp.MustCompile(`closed a connection.* addr=(\S+).*`).FindAllStringSubmatch(server.Log(), -1) {
				if !hogs[line[1]] || !strings.Contains(line[0], hog.logged) {
					t.Errorf("the log has: %s", line[0])
				}
			}
			// One connection may be exempt.
			harness.Eventually(t, "the buffers to fit", func() bool { return server.Metric("latlng_client_buffers_bytes") <= (32+24)<<20 })
		})
	}
}

func TestALargeDeleteGoesAtAnEventStreamsPace(t *testing.T) {
	t.Parallel()
	const trucks = 8000
	server := harness.Start(t, "--max-subscriber-buffer", "4mb", "--script-timeout-ms", "60000")
	c := server.Dial()
	addTrucks(c, trucks)
	c.Do("SETCHAN", "yard", "META", "padding", strings.Repeat("x", 4000), "WITHIN", "fleet", "FENCE", "BOUNDS", 0, 0, 2, 2)
	lines := bufio.NewScanner(openEvents(t, server, "/channels/yard/events", "", ""))
	fmt.Fprint(c, "PDEL fleet truck*\r\n")
	for seen := 0; seen < trucks; {
		if !lines.Scan() {
			t.Fatalf("the stream ended after %d events: %v", seen, lines.Err())
		}
		if gjson.Valid(strings.TrimPrefix(lines.Text(), "data: ")) {
			seen++
		}
	}
}
