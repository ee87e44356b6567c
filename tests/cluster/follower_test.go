//go:build unix

package cluster

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"latlng/tests/harness"
)

func TestWhatAFollowerServes(t *testing.T) {
	t.Parallel()
	r := newSmallRig(t, 2, steady...)
	leader, followers := r.acquainted()
	follower := followers[0]
	l, f := leader.Dial(), follower.Dial()
	fence := []any{"WITHIN", "fleet", "FENCE", "DETECT", "enter", "BOUNDS", 0, 0, 10, 10}

	l.Want(1, append([]any{"SETCHAN", "yard"}, fence...)...)
	subscribers := []*harness.Client{leader.Dial(), follower.Dial()}
	for _, s := range subscribers {
		s.Do("SUBSCRIBE", "yard")
	}
	l.Want("OK", "SET", "fleet", "truck", "POINT", 5, 5)
	_, sent := subscribers[0].Message()
	if _, relayed := subscribers[1].Message(); relayed.Raw != sent.Raw || !sent.Get("event_id").Exists() {
		t.Errorf("the leader published %s, and the follower %s", sent, relayed)
	}
	f.Want([]any{0, []string{"truck"}}, "NEARBY", "fleet", "IDS", "POINT", 5, 5, 100)
	f.Want(1, "EVAL", "return tile38.call('EXISTS', 'fleet', 'truck')", 0)

	readOnly := "READONLY this node is a follower; the leader is " + leader.Addr
	for _, refused := range [][]any{
		{"SET", "fleet", "x", "POINT", 1, 1}, {"DEL", "fleet", "missing"}, {"FLUSHDB"}, {"AOFSHRINK"}, {"JOBS"}, {"PURGE"}, fence,
		{"EVAL", "return tile38.call('DEL', 'fleet', 'truck')", 0},
	} {
		f.WantError(readOnly, refused...)
	}
	for _, request := range []string{"DELETE /channels/yard", "GET /admin/webhook-queue", "GET /admin/backup"} {
		method, path, _ := strings.Cut(request, " ")
		if got := follower.HTTP(method, path, "").Want(http.StatusServiceUnavailable).Get("error").Str; got != readOnly {
			t.Errorf("%s: %s", request, got)
		}
	}
	checkReports(t, leader, follower)

	large := strings.Repeat("larger than a message ", 150_000)
	l.Want("OK", "SET", "k", "large", "STRING", large)
	follower.awaitValue(t, large, "k", "large")
}

// The members of Redis 7's replies, in its order. Predis takes the flags to be the tenth element.
const (
	nodeMembers    = "name ip port runid flags link-pending-commands link-refcount last-ping-sent last-ok-ping-reply last-ping-reply down-after-milliseconds "
	masterMembers  = nodeMembers + "info-refresh role-reported role-reported-time config-epoch num-slaves num-other-sentinels quorum failover-timeout parallel-syncs"
	replicaMembers = nodeMembers + "info-refresh role-reported role-reported-time master-link-down-time master-link-status master-host master-port " +
		"slave-priority slave-repl-offset replica-announced"
	sentinelMembers = nodeMembers + "last-hello-message voted-leader voted-leader-epoch"
)

// wantMembers checks a reply of names and values for some pairs and, unless that is empty, for the order of its names.
func wantMembers(t *testing.T, reply any, order string, pairs ...string) {
	t.Helper()
	var names []string
	values := map[string]string{}
	for member := range slices.Chunk(reply.([]any), 2) {
		names = append(names, fmt.Sprint(member[0]))
		values[fmt.Sprint(member[0])] = fmt.Sprint(member[1])
	}
	if got := strings.Join(names, " "); order != "" && got != order {
		t.Errorf("got the members %s\nwant %s", got, order)
	}
	for pair := range slices.Chunk(pairs, 2) {
		if values[pair[0]] != pair[1] {
			t.Errorf("%s is not %s in %v", pair[0], pair[1], reply)
		}
	}
}

// checkReports follows two writes.
func checkReports(t *testing.T, leader, follower *node) {
	l, f := leader.Dial(), follower.Dial()
	host, port := leader.hostPort()
	_, followerPort := follower.hostPort()
	f.Want([]any{"slave", host, port, "connected", 2}, "ROLE")
	harness.Eventually(t, "the leader to list its follower", func() bool {
		return fmt.Sprint(l.Do("ROLE")) == fmt.Sprintf("[master 2 [[%s %d 2]]]", host, followerPort)
	})
	for c, want := range map[*harness.Client]string{
		l: fmt.Sprintf("role:master\r\nconnected_slaves:1\r\nslave0:ip=%s,port=%d,state=online,offset=2,", host, followerPort),
		f: fmt.Sprintf("role:slave\r\nmaster_host:%s\r\nmaster_port:%d\r\nmaster_link_status:up\r\nslave_repl_offset:2\r\n", host, port),
	} {
		if info := c.Do("INFO", "replication").(string); !strings.Contains(info, want) {
			t.Errorf("%q lacks %q", info, want)
		}
		c.Want([]string{host, fmt.Sprint(port)}, "SENTINEL", "get-master-addr-by-name", clusterName)
		c.Want(nil, "SENTINEL", "get-master-addr-by-name", "other")
		c.WantError("No such master", "SENTINEL", "REPLICAS", "other")
		described := c.Do("SENTINEL", "MASTER", clusterName)
		wantMembers(t, described, masterMembers, "name", clusterName, "ip", host, "port", fmt.Sprint(port), "flags", "master", "num-slaves", "1", "num-other-sentinels", "1")
		wantMembers(t, c.Do("SENTINEL", "REPLICAS", clusterName).([]any)[0], replicaMembers,
			"port", fmt.Sprint(followerPort), "flags", "slave", "master-link-status", "ok", "master-port", fmt.Sprint(port), "slave-repl-offset", "2")
		wantMembers(t, c.Do("SENTINEL", "SENTINELS", clusterName).([]any)[0], sentinelMembers, "flags", "sentinel")
		c.Want([]any{described}, "SENTINEL", "MASTERS")
	}
	wantMembers(t, l.Do("HELLO"), "", "role", "master")
	wantMembers(t, f.Do("HELLO"), "", "role", "replica")
	wantMembers(t, l.Do("SERVER", "EXT"), "", "tile38_type", "leader", "tile38_connected_slaves", "1")
	wantMembers(t, f.Do("SERVER", "EXT"), "", "tile38_type", "follower", "tile38_connected_slaves", "0")
	if series := `latlng_cluster_leader{cluster_name="latlng"}`; leader.Metric(series) != 1 || follower.Metric(series) != 0 {
		t.Errorf("%s does not tell the leader from the follower", series)
	}
	f.Do("OUTPUT", "json")
	if role := f.JSON("ROLE"); role.Get("role.role").Str != "slave" || role.Get("role.port").Int() != int64(port) {
		t.Errorf("ROLE is %s", role)
	}

	follower.HTTP("GET", "/readyz", "").Want(http.StatusServiceUnavailable)
	for n, role := range map[*node]string{leader: "leader", follower: "follower"} {
		status := n.HTTP("GET", "/status", "").Want(http.StatusOK).Get("replication")
		if status.Get("role").Str != role || status.Get("leader").Str != leader.Addr || (status.Get("lag_ms").Int() > 0) != (n == follower) {
			t.Errorf("the %s's status is %s", role, status)
		}
		if leads, lag := n.Metric("latlng_leader"), n.Metric("latlng_replication_lag_seconds"); (leads == 1) != (n == leader) || (lag > 0) != (n == follower) {
			t.Errorf("the %s's metrics say leader %v and lag %v", role, leads, lag)
		}
	}
}

func TestANewLeaderCarriesOn(t *testing.T) {
	t.Parallel()
	r := newSmallRig(t, 2, "--webhook-retry-initial-backoff-ms", "10", "--webhook-timeout-ms", "30000")
	old, followers := r.whole()
	receiver, release := harness.NewReceiver(t), make(chan struct{})
	receiver.Answer(harness.Status(500), harness.Status(500), harness.Hold(release))
	c := old.Dial()
	c.Want(1, "SETHOOK", "yard", receiver.URL, "WITHIN", "fleet", "DETECT", "enter,exit", "BOUNDS", 0, 0, 10, 10)
	c.Want("OK", "SET", "fleet", "truck", "POINT", 5, 5)
	first := receiver.Take(3)[0]
	c.Want("OK", "AOFSHRINK")
	c.Want("OK", "SET", "fleet", "truck", "POINT", 20, 20)
	c.Want("OK", "SET", "fleet", "truck", "EX", 2, "POINT", 5, 5)
	old.kill()

	if again := receiver.Next(); again.Body != first.Body {
		t.Errorf("%s came again as %s", first.Body, again.Body)
	}
	job := r.leader().HTTP("GET", "/admin/webhook-queue/jobs/"+first.Get("job_id").Str, "").Want(http.StatusOK)
	if job.Get("failures").Int() != 2 || job.Get("attempts.#").Int() != 2 {
		t.Errorf("after two failures the job is %s", job.Body)
	}
	close(release)
	rest := receiver.Take(3)
	if exit, expiry := rest[0], rest[2]; exit.Get("detect").Str != "exit" || exit.Get("group").Str != first.Get("group").Str || !expiry.Get("expired").Bool() {
		t.Errorf("after %s came %s and %s", first.Body, exit.Body, expiry.Body)
	}
	followers[0].Dial().Want(nil, "GET", "fleet", "truck")
}

// If it did, a takeover would take as long as the database is large.
func TestATakeoverDoesNotWaitForTheSnapshot(t *testing.T) {
	t.Parallel()
	r := newSmallRig(t, 2, steady...)
	old, followers := r.whole()
	old.Dial().Want("OK", "AOFSHRINK")
	conn, err := nats.Connect(r.nats.URL())
	must(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	must(t, err)
	must(t, js.DeleteObjectStore(t.Context(), "latlng-"+clusterName))

	old.stop()
	harness.Eventually(t, "the follower to lead", followers[0].leads)
	followers[0].Dial().Want("OK", "SET", "k", "a", "STRING", "v")
}

func TestAFollowerKeepsChangedSettingsForItsTerm(t *testing.T) {
	t.Parallel()
	r, receiver := newSmallRig(t, 2, steady...), harness.NewReceiver(t)
	receiver.Answer(harness.Hang)
	leader, followers := r.whole()
	next := followers[0]
	leader.Dial().Do("SETHOOK", "yard", receiver.URL, "WITHIN", "fleet", "FENCE", "DETECT", "enter", "BOUNDS", 0, 0, 1, 1)
	leader.Dial().Do("SETSUB", "audit", receiver.URL, "EVENTS", "object.set")
	c := next.Dial()
	c.Do("CONFIG", "SET", "webhook_retry_count", 0)
	c.Do("CONFIG", "SET", "webhook_timeout_ms", 20)
	leader.stop()
	next.WaitLog("subscriptions exist, but get no events")
	r.leader().Dial().Do("SET", "fleet", "van", "POINT", 0.5, 0.5)
	next.WaitMetric("latlng_webhook_jobs_dead_letter", 1)
	if n := next.Metric("latlng_hook_attempts_total"); n != 1 {
		t.Errorf("the job had %v attempts", n)
	}
}
