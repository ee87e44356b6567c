package engine

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"latlng/aof"
)

// A sharedLog is one node's end of a log that several read. It keeps what is appended, and refuses
// appends until its node leads.
type sharedLog struct {
	aof.Log
	leads   bool
	batches [][]byte
}

var errFollowing = errors.New("following")

func (l *sharedLog) Reserve(int, bool) error {
	if !l.leads {
		return errFollowing
	}
	return nil
}

func (l *sharedLog) Append(batch []byte) uint64 {
	l.batches = append(l.batches, bytes.Clone(batch))
	return l.Log.Append(batch)
}

func newFollower(t *testing.T, adjust ...func(*Config)) (*fixture, *sharedLog) {
	f, log := newFixture(t, nil, adjust...), &sharedLog{Log: aof.NewMemory()}
	f.abandon()
	f.config.Log = log
	var err error
	f.Engine, err = OpenFollower(f.config)
	f.check(err)
	return f, log
}

func (f *fixture) promote(log *sharedLog) {
	log.leads = true
	f.check(f.Promote())
}

// follow applies what a leader has appended since the last call.
func (f *fixture) follow(leader *sharedLog) {
	for _, batch := range leader.batches {
		f.check(f.Apply(leader.Last(), batch))
	}
	leader.batches = nil
}

func TestAFollowerPublishesTheLeadersMessagesAndThenLeads(t *testing.T) {
	const search = "WITHIN fleet FENCE DETECT enter,exit BOUNDS 0 0 10 10"
	leader, stream := newFollower(t)
	leader.Loaded()
	leader.promote(stream)
	leader.define(channel("yard", search))
	leader.define(hook("post", search))
	leader.set(point("fleet", "early", 1, 1))
	leader.events()

	follower, own := newFollower(t)
	follower.follow(stream)
	follower.Loaded()
	follower.expect() // what was there at the start is old news

	leader.set(point("fleet", "brief", 1, 1).within(time.Second))
	leader.write(func(tx *Tx) error {
		return errors.Join(tx.Set(point("fleet", "a", 1, 1)), tx.Set(point("fleet", "a", 20, 20)))
	})
	follower.follow(stream)
	if len(leader.messages) != 3 || !slices.Equal(follower.messages, leader.messages) {
		t.Fatalf("the follower published %q, and the leader %q", follower.messages, leader.messages)
	}
	before := follower.events()
	if err := follower.try(func(tx *Tx) error { return tx.Set(point("fleet", "b", 1, 1)) }); !errors.Is(err, errFollowing) || follower.has("fleet", "b") {
		t.Fatalf("a write to a follower: %v", err)
	}

	follower.promote(own)
	follower.advance(time.Second)
	after := follower.events()
	if len(after) != 1 || after[0].String() != "yard del brief expired" || after[0].Seq <= before[2].Seq {
		t.Fatalf("after %+v, the new leader published %+v", before, after)
	}
}

func TestALeaderLogsMessagesThatNobodyHearsThere(t *testing.T) {
	leader, stream := newFollower(t, func(c *Config) { c.Publisher = nil })
	leader.Loaded()
	leader.promote(stream)
	follower, _ := newFollower(t)
	follower.Loaded()
	leader.define(channel("yard", "WITHIN fleet FENCE DETECT enter BOUNDS 0 0 10 10"))
	leader.set(point("fleet", "a", 1, 1))
	follower.follow(stream)
	follower.expect("yard set enter a")
}

func TestAClosedFollowerIsNotPromoted(t *testing.T) {
	f, _ := newFollower(t)
	f.Loaded()
	f.check(f.Close(context.Background()))
	if err := f.Promote(); !errors.Is(err, aof.ErrClosed) {
		t.Errorf("Promote: %v", err)
	}
}
