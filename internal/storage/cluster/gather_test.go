package cluster

import (
	"testing"
	"time"
)

func TestAGroupWaitsForTheClientsThatTheLastReleased(t *testing.T) {
	var c commitWaiters
	now := time.Now()
	check := func(why string, after, want time.Duration) {
		t.Helper()
		if got := max(0, c.delay(now.Add(after))); got != want {
			t.Errorf("%s: waits %v, want %v", why, got, want)
		}
	}
	c.join(1)
	check("the first group", 0, 0)
	c.take(2)
	c.join(2)
	c.join(3)
	c.release(now, 4*time.Millisecond)
	check("two have yet to come back", 0, 2*time.Millisecond)
	check("they are late", 2*time.Millisecond, 0)
	if c.join(4) || !c.join(5) {
		t.Error("the third waiter, and no other, completes the group")
	}
	check("all are back", 0, 0)
	c.take(5)
	c.release(now, time.Minute)
	check("after a stall", 0, longestGathering)
}
