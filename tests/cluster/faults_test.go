//go:build unix

package cluster

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"latlng/tests/harness"
	"latlng/tests/natstest"
)

var failovers = flag.Int("failovers", 0, "run this many failovers with the default leader lease, and report how long they take")

// compacting makes snapshots and trims happen all through a test.
var compacting = []string{"--compaction-min-size", "32kb", "--compaction-growth-percent", "25", "--cluster-max-lag-ms", "2000"}

// A fault takes the leader away, and returns how to bring it back.
type fault struct {
	name   string
	strike func(*rig, *node) (mend func())
}

var leaderFaults = []fault{
	{"kill", func(r *rig, n *node) func() {
		n.kill()
		return func() { r.start(n) }
	}},
	{"pause", func(_ *rig, n *node) func() {
		n.Signal(syscall.SIGSTOP)
		return func() { n.Signal(syscall.SIGCONT) }
	}},
	{"cut off", func(_ *rig, n *node) func() {
		n.proxy.Cut(natstest.BothWays)
		return n.proxy.Heal
	}},
	{"stop", func(r *rig, n *node) func() {
		n.stop()
		return func() { r.start(n) }
	}},
}

// failOver strikes the leader, and returns how long it was until another node acknowledged a write.
func (l *load) failOver(f fault) time.Duration {
	l.t.Helper()
	l.awaitProgress()
	defer l.beginOutage()()
	var old *node
	var reader, writer, deleter redis.Conn
	l.stock()
	harness.Eventually(l.t, "connections to the leader", func() bool {
		old, _ = l.whole()
		reader, _ = dialLeader(old.Addr, harness.Patience)
		writer, _ = dialLeader(old.Addr, harness.Patience)
		deleter, _ = dialLeader(old.Addr, harness.Patience)
		return reader != nil && writer != nil && deleter != nil
	})
	defer reader.Close()
	defer writer.Close()
	defer deleter.Close()

	beginDeletes(deleter)
	struck := time.Now()
	mend := f.strike(l.rig, old)
	harness.Eventually(l.t, "another node to take a write", func() bool {
		return slices.ContainsFunc(l.nodes, func(n *node) bool {
			if n == old {
				return false
			}
			_, err := try(n.Addr, "SET", "probe", "p", "STRING", struck.String())
			return err == nil
		})
	})
	took := time.Since(struck)

	// These wait for the old leader, which must answer neither. They fail at once if it is dead.
	_, _ = reader.Send("GET", "probe", "p"), reader.Flush()
	_, _ = writer.Send("SET", "crumbs", "from a deposed leader", "POINT", 0, 0), writer.Flush()
	mend()
	for _, conn := range []redis.Conn{reader, writer} {
		if reply, err := conn.Receive(); err == nil {
			l.t.Errorf("after a %s, the deposed leader replied %q", f.name, reply)
		}
	}
	old.awaitValue(l.t, struck.String(), "probe", "p")
	l.finishDeletes(deleter, old)
	return took
}

func TestLeaderFaults(t *testing.T) {
	t.Parallel()
	l := startLoad(newRig(t, 3, append(compacting, "--cluster-lease-ms", "1500")...))
	for _, f := range leaderFaults {
		t.Logf("%s: %v", f.name, l.failOver(f))
	}
	l.check()
	harness.Eventually(t, "the stream to be trimmed", func() bool { return l.nats.Stream(logStream).State.FirstSeq > 1 })
}

func (l *load) killNATSLeader(stream string) {
	l.t.Helper()
	l.awaitProgress()
	l.nats.Kill(l.nats.LeaderOf(stream))
	// Writes can go on for a while on a leader lease that cannot be renewed, so they do not show that NATS has recovered.
	l.nats.LeaderOf(logStream)
	l.nats.LeaderOf(leaseStream)
	l.awaitProgress()
	l.nats.Revive()
}

func (l *load) restartEverything() {
	l.t.Helper()
	l.awaitProgress()
	defer l.beginOutage()()
	l.nats.KillAll()
	for _, n := range l.nodes {
		n.kill()
	}
	for _, n := range l.nodes {
		l.start(n)
	}
	l.nats.Revive()
}

func TestNATSFaults(t *testing.T) {
	t.Parallel()
	l := startLoad(newRig(t, 2, compacting...))
	l.killNATSLeader(logStream)
	l.restartEverything()
	l.check()
}

func TestMetricsOfALeaderThatIsCutOff(t *testing.T) {
	t.Parallel()
	leader := newSmallRig(t, 1, "--cluster-lease-ms", "6000", "--cluster-timeout-ms", "60000").leader()
	c := leader.Dial()
	c.Want("OK", "SET", "k", "kept", "STRING", "v")
	leader.proxy.Cut(natstest.BothWays)
	_, err := io.WriteString(c, "SET k stuck STRING v\r\n")
	must(t, err)
	leader.WaitMetric("latlng_objects", 2)
	leader.kill()
}

func TestNoQuorum(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, "--cluster-timeout-ms", "3000", "--cluster-max-lag-ms", "2000")
	leader, followers := r.whole()
	c := leader.Dial()
	c.Want("OK", "SET", "k", "kept", "STRING", "v")
	survivor := r.nats.LeaderOf(logStream) // it will go on thinking that it leads
	r.nats.Kill((survivor + 1) % 3)
	r.nats.Kill((survivor + 2) % 3)

	c.WantError("the outcome of every unanswered command is unknown", "SET", "k", "unknown", "STRING", "v")
	wantRefusal := func(n *node, prefix, command string, args ...any) {
		t.Helper()
		harness.Eventually(t, prefix, func() bool {
			_, err := try(n.Addr, command, args...)
			return err != nil && strings.HasPrefix(err.Error(), prefix)
		})
	}
	wantRefusal(leader, "CLUSTERDOWN no node leads", "SET", "k", "refused", "STRING", "v")
	wantRefusal(followers[0], "MASTERDOWN this follower is too far behind", "GET", "k", "kept")
	r.nats.KillAll()
	wantRefusal(leader, "CLUSTERDOWN no node leads: NATS is unreachable", "SET", "k", "refused", "STRING", "v")
	leader.HTTP("GET", "/healthz", "").Want(200)
	leader.HTTP("GET", "/readyz", "").Want(503)

	r.nats.Revive()
	harness.Eventually(t, "writes to resume", func() bool {
		_, err := try(r.leader().Addr, "SET", "k", "after", "STRING", "v")
		return err == nil
	})
	for _, n := range r.nodes {
		n.awaitValue(t, "v", "k", "after")
		c := n.Dial()
		c.Want("v", "GET", "k", "kept")
		c.Want(nil, "GET", "k", "refused")
	}
}

func TestANewLeaderHasTheAlteredHookAndItsOwnDefaultHold(t *testing.T) {
	t.Parallel()
	r, receiver := newSmallRig(t, 2, steady...), harness.NewReceiver(t)
	receiver.Answer(harness.Status(503))
	leader, followers := r.whole()
	c := leader.Dial()
	c.Do("SETHOOK", "yard", receiver.URL+"/old", "RETRIES", 0, "WITHIN", "fleet", "DETECT", "enter,exit", "ZONES", `{"type":"FeatureCollection","features":[]}`)
	c.Do("SETZONE", "yard", "dock", `{"type":"Polygon","coordinates":[[[0,0],[1,0],[1,1],[0,1],[0,0]]]}`)
	c.Do("PAUSEHOOK", "yard")
	c.Do("SET", "fleet", "van", "POINT", 0.5, 0.5)
	c.Want(1, "ALTERHOOK", "yard", "URL", receiver.URL+"/new", "BATCH", 5)
	followers[0].Dial().WantError("READONLY", "ALTERHOOK", "yard", "HOLD", "1h")
	followers[0].Dial().Want("OK", "CONFIG", "SET", "webhook_hold_ms", 86_400_000)

	leader.stop()
	c = r.leader().Dial()
	c.Do("SET", "fleet", "van", "POINT", 5, 5)
	c.Do("RESUMEHOOK", "yard")
	receiver.Take(3) // without a hold, there would be one attempt
	receiver.Answer(harness.Status(200))
	r.leader().WaitMetric("latlng_hook_success_total", 2)
	const want = `[["enter","dock"],["exit","dock"]]`
	if all := receiver.Requests(); !slices.ContainsFunc(all, func(r harness.Request) bool { return r.Path == "/new" && r.Get("#.[detect,zone.id]").Raw == want }) {
		t.Errorf("the last request is %s to %s", all[len(all)-1].Body, all[len(all)-1].Path)
	}
}

func TestManyFailovers(t *testing.T) {
	if *failovers == 0 {
		t.Skip("give -failovers N to run it")
	}
	l := startLoad(newRig(t, 3, compacting...))
	times := map[string][]time.Duration{}
	for i := range *failovers {
		f := leaderFaults[i%3]
		if i%10 == 9 {
			f = leaderFaults[3]
		}
		took := l.failOver(f).Round(time.Millisecond)
		times[f.name] = append(times[f.name], took)
		t.Logf("%d, %s: %v", i+1, f.name, took)
		switch i % 20 {
		case 4:
			l.killNATSLeader(logStream)
		case 11:
			l.killNATSLeader(leaseStream)
		case 17:
			l.restartEverything()
		}
	}
	l.check()
	for _, name := range slices.Sorted(maps.Keys(times)) {
		all := slices.Sorted(slices.Values(times[name]))
		fmt.Printf("%-8s %3d failovers: least %v, median %v, most %v\n", name, len(all), all[0], all[len(all)/2], all[len(all)-1])
	}
}
