package cluster

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"latlng/aof"
	"latlng/internal/storage/logtest"
	"latlng/tests/natstest"
)

func TestLog(t *testing.T) {
	t.Parallel()
	servers := natstest.Start(t, 3)
	newStore := func(t *testing.T) logtest.Store {
		config := configOf(servers)
		config.MaxLag = time.Millisecond // trim as soon as no history forbids it
		return func() aof.Log { return join(t, config).awaitLead() }
	}
	logtest.Run(t, newStore)
	logtest.RunDurable(t, newStore)
}

func TestMembers(t *testing.T) {
	t.Parallel()
	servers := natstest.Start(t, 1)
	for name, test := range map[string]func(*testing.T, *natstest.Servers, Config){
		"a follower applies, refuses and takes over":     followerTakesOver,
		"the stream fences a holder of the leader lease": streamFencesLeader,
		"a leader that is cut off commits nothing":       cutOffLeader,
		"a lapsed leader lease shuts the gate":           lapsedLease,
		"a lost acknowledgement is no duplicate":         lostAcknowledgement,
		"half a group is void":                           halfGroupIsVoid,
		"a slow follower is trimmed off, and rejoins":    slowFollowerRejoins,
		"a deposed leader cannot commit a snapshot":      deposedCompaction,
		"a follower that hears nothing stops reading":    followerLags,
		"a damaged message is never applied":             damagedMessage,
		"nobody leads a stream that lost messages":       shortStream,
		"a full store is an error, until it has room":    fullStore,
		"a store that would drop data is refused":        unfitStore,
		"a store that would refuse requests is refused":  restrictedStore,
		"a server that is too old is refused":            oldServer,
		"a snapshot outlasts an interrupted upload":      interruptedUpload,
		"a snapshot is read with no consumer":            noConsumer,
		"a snapshot's pieces are ordinary objects":       ordinaryObjects,
		"closing opens no gate that was shut":            closeWithLapsedLease,
		"a replica that is closing is no failure":        closingReplica,
		"a backup fills only an empty cluster":           restoreBackup,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, servers, configOf(servers))
		})
	}
}

func wantError(t *testing.T, err, kind error, part string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), part) {
		t.Fatalf("got error %v, want %v with %q", err, kind, part)
	}
}

func followerTakesOver(t *testing.T, _ *natstest.Servers, config Config) {
	large := strings.Repeat("large", 700_000)
	leader := join(t, config).awaitLead()
	leader.write("before")
	follower := join(t, config)
	leader.write(large, "after")
	follower.awaitBatches("before", large, "after")
	follower.await("each to know the other", func() bool {
		s := follower.Status()
		return s.Readable && s.LagBatches == 0 && s.Leader != "" && len(leader.Status().Followers) == 1
	})
	wantError(t, follower.Reserve(1, false), ErrFollower, leader.config.Address)

	must(t, leader.Close())
	follower.awaitLead().write("next")
	logtest.Expect(t, logtest.Batches(t, follower), "before", large, "after", "next")
}

// usurp appends messages as another leader would, leaving the leader lease alone.
func usurp(t *testing.T, n *node, messages ...message) {
	t.Helper()
	tip := n.tip
	for _, m := range messages {
		var err error
		m.base = n.Last()
		tip, err = n.store.append(t.Context(), tip, m)
		must(t, err)
	}
}

func streamFencesLeader(t *testing.T, _ *natstest.Servers, config Config) {
	leader := join(t, config).awaitLead()
	leader.write("kept")
	usurp(t, leader, message{kind: kindFence})
	// Several messages' worth: were two in flight, the second would be accepted.
	wantError(t, logtest.Write(leader, strings.Repeat("lost", 1<<20)), errFenced, "")
	wantError(t, leader.Wait(0), errFenced, "")
	logtest.Expect(t, logtest.Batches(t, join(t, config).awaitLead()), "kept")
}

func joinThrough(t *testing.T, servers *natstest.Servers, config Config) (*node, *natstest.Proxy) {
	proxy := servers.Proxy(t)
	config.URL = proxy.URL
	return join(t, config), proxy
}

func cutOffLeader(t *testing.T, servers *natstest.Servers, config Config) {
	old, proxy := joinThrough(t, servers, config)
	old.awaitLead().write("kept")
	next := join(t, config)
	proxy.Cut(natstest.BothWays)
	seq, err := logtest.Append(old, "lost")
	must(t, err)
	next.awaitLead().write("new")

	wantError(t, old.Leads(), ErrNoLeader, "")
	read := make(chan error)
	go func() { read <- old.Wait(0) }()
	proxy.Heal()
	wantError(t, <-read, nil, "another node")
	wantError(t, old.Wait(seq), nil, "another node")
	logtest.Expect(t, logtest.Batches(t, next), "kept", "new")
}

func lapsedLease(t *testing.T, servers *natstest.Servers, config Config) {
	config.Lease = time.Second
	leader, proxy := joinThrough(t, servers, config)
	leader.awaitLead()
	proxy.Cut(natstest.BothWays)
	leader.await("the leader lease to lapse", func() bool { return leader.Leads() != nil })
	passed := make(chan instant)
	go func() {
		if err := leader.WaitSynced(0); err != nil {
			t.Error(err)
		}
		passed <- leader.now()
	}()
	leader.await("a renewal to fail", func() bool { return leader.recentError() != nil })
	healed := leader.now()
	proxy.Heal()
	if <-passed < healed {
		t.Error("the gate was open without the leader lease")
	}
	leader.write("still leading")
}

func lostAcknowledgement(t *testing.T, servers *natstest.Servers, config Config) {
	config.Lease = time.Minute
	leader, proxy := joinThrough(t, servers, config)
	leader.awaitLead()
	proxy.Cut(natstest.ToClient)
	seq, err := logtest.Append(leader, "once")
	must(t, err)
	leader.await("the publish to time out", func() bool { return leader.recentError() != nil })
	proxy.Heal()
	must(t, leader.Wait(seq))
	leader.write("next")
	logtest.Expect(t, logtest.Batches(t, leader), "once", "next")
}

func halfGroupIsVoid(t *testing.T, _ *natstest.Servers, config Config) {
	old := join(t, config).awaitLead()
	old.write("whole")
	usurp(t, old, message{kind: kindGroupPart, body: appendBatch(nil, []byte("half"))})
	must(t, old.Close())
	join(t, config).awaitLead().write("next")
	join(t, config).awaitBatches("whole", "next")
}

func slowFollowerRejoins(t *testing.T, servers *natstest.Servers, config Config) {
	config.MaxLag, config.Lease = time.Millisecond, time.Minute
	leader := join(t, config).awaitLead()
	leader.write("a")
	slow, proxy := joinThrough(t, servers, config)
	slow.awaitBatches("a")
	proxy.Cut(natstest.ToServer)
	slow.await("a request to go unanswered", func() bool { return slow.recentError() != nil })
	leader.write("b")
	leader.compactTo(strings.Repeat("old", pieceSize))
	state := strings.Repeat("s", pieceSize+1)
	leader.compactTo(state)
	leader.write("c")
	leader.await("the trim", func() bool {
		log, err := leader.store.stream.Info(t.Context())
		must(t, err)
		objects, err := leader.store.objects.Status(t.Context())
		must(t, err)
		return log.State.Msgs == 2 && objects.Size() < 2*pieceSize
	})
	proxy.Heal()
	wantError(t, slow.awaitFailure(), errTrimmed, "")
	join(t, config).awaitBatches(state, "c")
}

func deposedCompaction(t *testing.T, _ *natstest.Servers, config Config) {
	old := join(t, config).awaitLead()
	old.write("kept")
	c, err := old.Compact()
	must(t, err)
	c.Seal()
	must(t, c.Write([]byte("late")))
	usurp(t, old, message{kind: kindFence})
	wantError(t, c.Commit(), errFenced, "")
	join(t, config).awaitBatches("kept")
}

func followerLags(t *testing.T, servers *natstest.Servers, config Config) {
	config.MaxLag = 2 * time.Second
	join(t, config).awaitLead()
	follower, proxy := joinThrough(t, servers, config)
	readable := func() bool { return follower.Readable() == nil }
	follower.await("reads of an idle cluster", readable)
	proxy.Cut(natstest.BothWays)
	follower.await("reads to stop", func() bool { return !readable() })
	wantError(t, follower.Readable(), ErrLagging, "the limit is 2s")
	proxy.Heal()
	follower.await("reads to resume", readable)
}

func damagedMessage(t *testing.T, _ *natstest.Servers, config Config) {
	leader := join(t, config).awaitLead()
	leader.write("sound")
	damaged := message{kind: kindGroupEnd, base: 1, previous: leader.tip.Checksum, body: appendBatch(nil, []byte("flipped"))}.appendTo(nil)
	damaged[headSize+1] ^= 1
	_, err := leader.js.Publish(t.Context(), leader.store.subjectOf(kindGroupEnd), damaged)
	must(t, err)
	reader := join(t, config)
	reader.await("the complaint", func() bool { return errors.Is(reader.Readable(), errDamaged) })
	logtest.Expect(t, reader.applied(), "sound")
}

func shortStream(t *testing.T, _ *natstest.Servers, config Config) {
	old := join(t, config).awaitLead()
	old.write("acknowledged")
	must(t, old.Close())
	must(t, old.js.DeleteStream(t.Context(), old.streamName()))
	next := join(t, config)
	next.await("the reason", func() bool { return errors.Is(next.Writable(), errShort) })
	must(t, next.Close())

	must(t, old.js.DeleteKeyValue(t.Context(), old.bucketName())) // the operator accepts the loss
	join(t, config).awaitLead()
}

func reconfigure(t *testing.T, n *node, name string, change func(*jetstream.StreamConfig)) {
	t.Helper()
	stream, err := n.js.Stream(t.Context(), name)
	must(t, err)
	config := stream.CachedInfo().Config
	change(&config)
	_, err = n.js.UpdateStream(t.Context(), config)
	must(t, err)
}

func fullStore(t *testing.T, _ *natstest.Servers, config Config) {
	patient := config
	config.Timeout = 3 * time.Second
	leader := join(t, config).awaitLead()
	leader.write(strings.Repeat("x", 1000))
	info, err := leader.store.stream.Info(t.Context())
	must(t, err)
	reconfigure(t, leader, leader.streamName(), func(c *jetstream.StreamConfig) { c.MaxBytes = int64(info.State.Bytes) + 1 })
	wantError(t, logtest.Write(leader, "too much"), nil, "maximum bytes exceeded")

	next := join(t, patient)
	next.await("the reason", func() bool { return strings.Contains(next.Writable().Error(), "maximum bytes exceeded") })
	reconfigure(t, leader, leader.streamName(), func(c *jetstream.StreamConfig) { c.MaxBytes = -1 })
	next.awaitLead().write("fits")
	logtest.Expect(t, logtest.Batches(t, next), strings.Repeat("x", 1000), "fits")
}

func unfitStore(t *testing.T, _ *natstest.Servers, config Config) {
	first := join(t, config).awaitLead()
	for _, name := range []string{first.streamName(), first.leaseStreamName(), first.objectStreamName()} {
		reconfigure(t, first, name, func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour })
		n := join(t, config)
		n.awaitReason(name + " is unfit: it would discard old messages")
		must(t, n.Close())
		reconfigure(t, first, name, func(c *jetstream.StreamConfig) { c.MaxAge = 0 })
	}
}

func closeWithLapsedLease(t *testing.T, servers *natstest.Servers, config Config) {
	config.Lease = time.Second
	old, proxy := joinThrough(t, servers, config)
	old.awaitLead()
	proxy.Cut(natstest.BothWays)
	join(t, config).awaitLead().write("unknown to the old leader")
	must(t, old.Close())
	wantError(t, old.Wait(0), aof.ErrClosed, "")
}

// closedReplica is an engine that has begun to close, and has yet to close its log.
type closedReplica struct {
	Replica
	refused chan struct{}
}

func (r closedReplica) Apply(uint64, []byte) error {
	close(r.refused)
	return aof.ErrClosed
}

func closingReplica(t *testing.T, _ *natstest.Servers, config Config) {
	join(t, config).awaitLead().write("late")
	m, replica := connect(t, config).Join(), closedReplica{refused: make(chan struct{})}
	m.Start(replica, func(_, _ string) {})
	<-replica.refused
	<-m.ctx.Done()
	must(t, m.Close())
}

func TestANodeLeavesAServerThatHasNoQuorum(t *testing.T) {
	t.Parallel()
	// To a client, these are the two sides of a split.
	minority, majority := natstest.Start(t, 3), natstest.Start(t, 1)
	minority.Kill(1)
	minority.Kill(2)
	majority.KillAll()
	config := configOf(majority)
	config.URL += ",nats://" + minority.Addrs[0]
	n := join(t, config)
	n.await("a connection", n.conn.IsConnected)
	majority.Revive()
	n.awaitLead().write("served")
}

func restoreBackup(t *testing.T, _ *natstest.Servers, config Config) {
	var backup bytes.Buffer
	w := aof.NewBackupWriter(&backup, 41)
	must(t, errors.Join(w.Write([]byte("state")), w.Close()))
	restorer := connect(t, config)
	must(t, restorer.Restore(t.Context(), bytes.NewReader(backup.Bytes()), 41))
	for _, c := range []*Cluster{restorer, connect(t, config)} {
		wantError(t, c.Restore(t.Context(), bytes.NewReader(backup.Bytes()), 41), nil, "already holds a database")
	}
	leader := join(t, config).awaitLead()
	leader.write("next")
	if leader.Last() != 42 {
		t.Errorf("batch %d follows the backup's 41", leader.Last())
	}
	logtest.Expect(t, logtest.Batches(t, leader), "state", "next")
}

func TestSettingsAreChecked(t *testing.T) {
	_, err := Connect(Config{URL: "nats://127.0.0.1:1", Name: "a.>"})
	wantError(t, err, nil, `"a.>"`)
	_, err = Connect(Config{URL: "nats://user:SECRET@127.0.0.1:port", Name: "a"})
	if wantError(t, err, nil, "malformed"); strings.Contains(err.Error(), "SECRET") {
		t.Errorf("the password is in %q", err)
	}
}
