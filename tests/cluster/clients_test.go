//go:build unix

package cluster

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"latlng/tests/harness"
)

func (n *node) hostPort() (string, int) {
	host, digits, _ := net.SplitHostPort(n.Addr)
	port, _ := strconv.Atoi(digits)
	return host, port
}

// acquainted is whole, once every node also knows of all the others.
func (r *rig) acquainted() (leader *node, followers []*node) {
	leader, followers = r.whole()
	for _, n := range r.nodes {
		c := n.Dial()
		harness.Eventually(r.t, "the nodes to know each other", func() bool {
			others, replicas := c.Do("SENTINEL", "SENTINELS", clusterName), c.Do("SENTINEL", "REPLICAS", clusterName)
			return len(others.([]any)) == len(followers) && !strings.Contains(fmt.Sprint(replicas), "s_down")
		})
	}
	return leader, followers
}

// A paused leader hangs up on nobody, so only the announcement can move its clients.
func TestGoRedisFindsTheLeader(t *testing.T) {
	t.Parallel()
	r := newSmallRig(t, 3)
	old, followers := r.acquainted()
	announcements := followers[0].Dial()
	announcements.Do("SUBSCRIBE", "+switch-master")

	options := redis.FailoverOptions{MasterName: clusterName, SentinelAddrs: []string{followers[0].Addr}, ReadTimeout: harness.Patience}
	writer := redis.NewFailoverClient(&options)
	defer writer.Close()
	replicaOptions := options
	replicaOptions.ReplicaOnly = true
	reader := redis.NewFailoverClient(&replicaOptions)
	defer reader.Close()
	must(t, writer.Do(t.Context(), "SET", "k", "before", "STRING", "v").Err())
	if role, err := reader.Do(t.Context(), "ROLE").Slice(); err != nil || role[0] != "slave" {
		t.Errorf("a client of replicas reached %v: %v", role, err)
	}

	old.Signal(syscall.SIGSTOP)
	old.down = true
	harness.Eventually(t, "a write to the new leader", func() bool {
		began := time.Now()
		err := writer.Do(t.Context(), "SET", "k", "after", "STRING", "v").Err()
		if time.Since(began) >= harness.Patience {
			t.Fatal("the client stayed with the paused leader")
		}
		return err == nil
	})
	next := r.leader()
	next.Dial().Want("v", "GET", "k", "after")
	want := strings.ReplaceAll(fmt.Sprint([]any{"message", "+switch-master", clusterName, old.Addr, next.Addr}), ":", " ")
	if got := fmt.Sprint(announcements.Receive()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestIORedisFindsTheLeader(t *testing.T) {
	t.Parallel()
	const script = "../clients/node/ioredis-sentinel.js"
	_, noNode := exec.LookPath("node")
	if _, err := os.Stat("../clients/node/node_modules"); err != nil || noNode != nil {
		harness.Missing(t, "ioredis", "install Node.js, and run npm ci in tests/clients/node")
	}
	_, err := os.Stat(script) // tells go test that its cached result depends on the script
	must(t, err)
	r := newSmallRig(t, 3, steady...)
	old, _ := r.acquainted()

	// It is told only of the node that will go, and has to learn of the rest.
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	host, port := old.hostPort()
	client := exec.CommandContext(ctx, "node", script, host, fmt.Sprint(port))
	client.Stderr = t.Output()
	in, err := client.StdinPipe()
	must(t, err)
	out, err := client.StdoutPipe()
	must(t, err)
	must(t, client.Start())
	lines := bufio.NewScanner(out)
	write := func(id string) {
		t.Helper()
		fmt.Fprintln(in, id)
		lines.Scan()
		if _, port := r.leader().hostPort(); lines.Text() != fmt.Sprint(port) {
			t.Fatalf("the write went to port %q, and the leader's is %d", lines.Text(), port)
		}
	}
	write("before")
	old.stop()
	write("after")
	must(t, in.Close())
	must(t, client.Wait())
}
