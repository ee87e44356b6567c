package cluster

import (
	"bufio"
	"crypto/rand"
	"io"
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"latlng/tests/natstest"
)

func (n *node) awaitReason(part string) {
	n.t.Helper()
	n.await(part, func() bool {
		err := n.Writable()
		if err == nil {
			n.t.Fatal("the node takes writes")
		}
		return strings.Contains(err.Error(), part)
	})
}

func restrictedStore(t *testing.T, _ *natstest.Servers, config Config) {
	for reason, change := range map[string]func(*jetstream.StreamConfig){
		"it has a max_msg_size": func(c *jetstream.StreamConfig) { c.MaxMsgSize = 64 << 10 },
		"it has deny_purge":     func(c *jetstream.StreamConfig) { c.DenyPurge, c.AllowRollup = true, false },
	} {
		for _, name := range []func(*Cluster) string{(*Cluster).streamName, (*Cluster).objectStreamName} {
			config.Name = rand.Text() // deny_purge cannot be undone
			first := join(t, config).awaitLead()
			reconfigure(t, first, name(first.Cluster), change)
			join(t, config).awaitReason(name(first.Cluster) + " is unfit: " + reason)
		}
	}
}

// posingAs returns the URL of a proxy, good for one connection, behind which a server seems to have another version.
func posingAs(t *testing.T, addr, version string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server, err := net.Dial("tcp", addr)
	must(t, err)
	t.Cleanup(func() { listener.Close(); server.Close() })
	go func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer client.Close()
		go io.Copy(server, client) //nolint:errcheck // It ends with the test.
		member := regexp.MustCompile(`"version":"[^"]*"`)
		for in := bufio.NewReader(server); err == nil; {
			var line string
			if line, err = in.ReadString('\n'); strings.HasPrefix(line, "INFO ") {
				line = member.ReplaceAllString(line, `"version":"`+version+`"`)
			}
			_, _ = io.WriteString(client, line)
		}
	}()
	return "nats://" + listener.Addr().String()
}

func oldServer(t *testing.T, servers *natstest.Servers, config Config) {
	for _, version := range []string{"2.9.10", "2.10.29", "1.12.0"} {
		config.URL = posingAs(t, servers.Addrs[0], version)
		join(t, config).awaitReason("NATS " + version + " at " + strings.TrimPrefix(config.URL, "nats://") + " is too old")
	}
	for _, version := range []string{"2.11.0-RC.1", "3.0.0"} {
		config.URL, config.Name = posingAs(t, servers.Addrs[0], version), rand.Text()
		join(t, config).awaitLead()
	}
}
