package cluster

import (
	"crypto/rand"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"latlng/internal/storage/logtest"
	"latlng/tests/harness"
	"latlng/tests/natstest"
)

func TestMain(m *testing.M) {
	natstest.ServeIfAsked()
	goleak.VerifyTestMain(m)
}

var must = logtest.Must

// configOf describes a new cluster. Its limits are too long to be met by accident.
func configOf(servers *natstest.Servers) Config {
	return Config{
		URL: servers.URL(), Name: rand.Text(), Replicas: len(servers.Addrs),
		Lease: 3 * time.Second, Timeout: harness.Patience, MaxLag: harness.Patience,
	}
}

// A node is a member whose replica is the list of batches that it was given.
type node struct {
	*Member
	t testing.TB

	mu      sync.Mutex
	batches []string
}

func connect(tb testing.TB, config Config) *Cluster {
	tb.Helper()
	config.Address = rand.Text() + ":1"
	c, err := Connect(config)
	must(tb, err)
	tb.Cleanup(c.Close)
	return c
}

func join(tb testing.TB, config Config) *node {
	tb.Helper()
	n := &node{Member: connect(tb, config).Join(), t: tb}
	n.Start(n, func(_, _ string) {})
	tb.Cleanup(func() { _ = n.Close() }) // tests that care close it themselves
	return n
}

func (n *node) Apply(_ uint64, batch []byte) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.batches = append(n.batches, string(batch))
	return nil
}

func (n *node) Loaded()        {}
func (n *node) Promote() error { return nil }

func (n *node) applied() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.batches)
}

func (n *node) await(what string, done func() bool) *node {
	n.t.Helper()
	harness.Eventually(n.t, what, func() bool {
		must(n.t, n.Err())
		return done()
	})
	return n
}

func (n *node) awaitLead() *node {
	n.t.Helper()
	return n.await("the lead", func() bool { return n.Leads() == nil })
}

func (n *node) awaitBatches(want ...string) {
	n.t.Helper()
	n.await("the batches", func() bool { return len(n.applied()) >= len(want) })
	logtest.Expect(n.t, n.applied(), want...)
}

func (n *node) awaitFailure() error {
	n.t.Helper()
	select {
	case <-n.Failed():
	case <-time.After(harness.Patience):
		n.t.Fatal("the member did not fail")
	}
	return n.Err()
}

func (n *node) write(batches ...string) {
	n.t.Helper()
	must(n.t, logtest.Write(n, batches...))
}

// compactTo replaces the log by one batch.
func (n *node) compactTo(state string) {
	n.t.Helper()
	c, err := n.Compact()
	must(n.t, err)
	c.Seal()
	must(n.t, c.Write([]byte(state)))
	must(n.t, c.Commit())
}
