package tests

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"latlng/tests/harness"
)

// fillPort opens idle RESP connections until one is refused, and returns those that were let in.
func fillPort(t *testing.T, server *harness.Server) (idle []*harness.Client) {
	t.Helper()
	for range server.OpenFiles {
		c := server.Dial()
		if _, err := c.Try("PING"); err != nil {
			expect(t, "ERR max number of clients reached")(err, nil)
			return idle
		}
		idle = append(idle, c)
	}
	t.Fatal("no client was refused")
	return nil
}

func TestIdleClientsAndManyEndpointsLeaveDescriptorsForTheRest(t *testing.T) {
	t.Parallel()
	server := harness.New(t, "--webhook-retry-count", "0", "--http-header-timeout-ms", "600000")
	server.OpenFiles = 128
	server.Start()
	wantText(t, server.Log(), "lowered the limits on connections")
	c := server.Dial()
	idle := fillPort(t, server)
	c.Want([]string{"max_connections", fmt.Sprint(len(idle) + 1)}, "CONFIG", "GET", "max_connections")
	server.HTTP("GET", "/healthz", "").Want(http.StatusOK)
	for range 100 {
		wantRead(t, server.Dial(), "-ERR max number of clients reached\r\n")
		idle = append(idle, harness.Dial(t, server.AdminAddr, nil))
	}
	wantRead(t, harness.Dial(t, server.AdminAddr, nil), "HTTP/1.1 503 ")

	var receivers []*harness.Receiver
	for i := range 200 {
		receivers = append(receivers, harness.NewReceiver(t))
		fenceOnce(c, fmt.Sprint("hook", i), receivers[i].URL)
	}
	c.Do("SET", "fleet", "van", "POINT", 0.5, 0.5)
	c.Do("AOFSHRINK")
	for _, r := range receivers {
		r.Next()
	}
	c.Do("AOFSHRINK")
	wantText(t, server.Reload(), "reloaded")

	for _, client := range idle {
		client.Close()
	}
	harness.Eventually(t, "room for clients", func() bool {
		_, err := server.Dial().Try("PING")
		return err == nil
	})
	wantNoShortage(t, server)
	wantText(t, fmt.Sprint(c.Do("QUEUE")), "dead_letter 0")
}

func wantNoShortage(t *testing.T, server *harness.Server) {
	t.Helper()
	if log := server.Log(); strings.Contains(log, "too many open files") {
		t.Errorf("the server ran out of descriptors:\n%s", log)
	}
}

func TestTooFewDescriptorsStopTheStart(t *testing.T) {
	t.Parallel()
	server := harness.New(t)
	server.OpenFiles = 40
	wantText(t, server.Refused(), "the limit on open files is 40")
}
