// Package cluster tests latlng-server processes that share a log on real NATS servers.
package cluster

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"latlng/tests/harness"
	"latlng/tests/natstest"
)

func TestMain(m *testing.M) {
	natstest.ServeIfAsked()
	harness.Main(m)
}

// The default names of the cluster, and of its log and its leader lease in JetStream.
const (
	clusterName = "latlng"
	logStream   = "LATLNG_latlng"
	leaseStream = "KV_latlng-latlng"
)

// steady keeps a busy machine from causing a failover that the test did not ask for.
var steady = []string{"--cluster-lease-ms", "6000"}

// A rig is NATS servers and the nodes that use them. Its methods are for the test's goroutine,
// except addrs.
type rig struct {
	t     testing.TB
	nats  *natstest.Servers
	args  []string
	nodes []*node

	mu        sync.Mutex
	addresses []string // by node, since a restart changes them
}

// A node reaches NATS through a proxy of its own.
type node struct {
	*harness.Server
	proxy *natstest.Proxy
	down  bool // killed, stopped or paused
}

// newRig has three NATS servers, for tests of faults.
func newRig(tb testing.TB, nodes int, args ...string) *rig { return newRigOn(tb, 3, nodes, args) }

// newSmallRig has one NATS server, which needs no election to start.
func newSmallRig(tb testing.TB, nodes int, args ...string) *rig { return newRigOn(tb, 1, nodes, args) }

func newRigOn(tb testing.TB, servers, nodes int, args []string) *rig {
	harness.Binary(tb, "latlng-server") // before NATS has to compete with the compiler
	r := &rig{t: tb, nats: natstest.Start(tb, servers), args: append([]string{"--nats-replicas", strconv.Itoa(servers)}, args...)}
	for range nodes {
		r.add()
	}
	return r
}

func (r *rig) add() *node {
	r.t.Helper()
	n := &node{proxy: r.nats.Proxy(r.t)}
	n.Server = harness.New(r.t, slices.Concat([]string{"--storage", "jetstream", "--nats-url", n.proxy.URL}, r.args)...)
	r.nodes = append(r.nodes, n)
	r.start(n)
	return n
}

func (r *rig) start(n *node) {
	r.t.Helper()
	n.Start()
	n.down = false
	r.mu.Lock()
	defer r.mu.Unlock()
	r.addresses = nil
	for _, n := range r.nodes {
		r.addresses = append(r.addresses, n.Addr)
	}
}

func (r *rig) addrs() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.addresses
}

func (n *node) kill() { n.Kill(); n.down = true }
func (n *node) stop() { n.Stop(); n.down = true }

// probe asks as a load balancer would. A node that is starting over may hang up instead.
func (n *node) probe(path string) bool {
	if n.down {
		return false
	}
	client := http.Client{Timeout: harness.Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(n.URL(path))
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

func (n *node) leads() bool { return n.probe("/readyz") }

func (r *rig) leader() *node {
	r.t.Helper()
	i := -1
	harness.Eventually(r.t, "a leader", func() bool {
		i = slices.IndexFunc(r.nodes, (*node).leads)
		return i >= 0
	})
	return r.nodes[i]
}

// whole waits until every node that runs answers reads, and returns the leader and the others.
func (r *rig) whole() (leader *node, followers []*node) {
	r.t.Helper()
	harness.Eventually(r.t, "every node to answer reads", func() bool {
		return !slices.ContainsFunc(r.nodes, func(n *node) bool { return !n.down && !n.probe("/readyz/reads") })
	})
	leader = r.leader()
	return leader, slices.DeleteFunc(slices.Clone(r.nodes), func(n *node) bool { return n.down || n == leader })
}

func dial(addr string, patience time.Duration) (redis.Conn, error) {
	return redis.Dial("tcp", addr, redis.DialConnectTimeout(patience), redis.DialReadTimeout(patience), redis.DialWriteTimeout(patience))
}

// try runs one command on a connection of its own.
func try(addr, command string, args ...any) (any, error) {
	conn, err := dial(addr, harness.Patience)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Do(command, args...)
}

// dialLeader connects to a node only if it leads. No connection outlives its node's term, so all
// that this one ever answers is a leader's answer.
func dialLeader(addr string, patience time.Duration) (redis.Conn, error) {
	conn, err := dial(addr, patience)
	if err != nil {
		return nil, err
	}
	role, err := redis.Values(redis.DoWithTimeout(conn, time.Second, "ROLE"))
	if err != nil || string(role[0].([]byte)) != "master" {
		return nil, errors.Join(errors.New("not the leader"), err, conn.Close())
	}
	return conn, nil
}

// awaitValue waits until a node shows a string.
func (n *node) awaitValue(tb testing.TB, want, key, id string) {
	tb.Helper()
	harness.Eventually(tb, key+" "+id+" to arrive", func() bool {
		got, err := redis.String(try(n.Addr, "GET", key, id))
		return err == nil && got == want
	})
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
