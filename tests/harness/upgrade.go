package harness

import (
	"fmt"
	"net/http"
	"os"
	"testing"
)

// Release returns the path of the last release's server, or skips the test.
func Release(tb testing.TB) string {
	tb.Helper()
	path := os.Getenv("RELEASE_BIN")
	if path == "" {
		tb.Skip("set RELEASE_BIN to the path of the last release's latlng-server")
	}
	return path
}

// An Upgrade leaves a backlog with one server, for a later release to deliver.
type Upgrade struct {
	tb       testing.TB
	receiver *Receiver
}

// Each of these vans crosses the yard this often in each of three rounds.
const upgradeVans, upgradeCrossings = 10, 6

// BeginUpgrade makes dead letters, then has the log compacted if compact is set, and then makes dead
// letters again and pending jobs. It leaves both hooks paused.
func BeginUpgrade(tb testing.TB, s *Server, compact bool) *Upgrade {
	tb.Helper()
	u, c := &Upgrade{tb, NewReceiver(tb)}, s.Dial()
	u.receiver.Answer(Status(http.StatusServiceUnavailable))
	for _, detect := range []string{"enter", "exit"} {
		c.Want(1, "SETHOOK", detect, u.receiver.URL, "RETRIES", 0, "WITHIN", "fleet", "DETECT", detect, "BOUNDS", 0, 0, 1, 1)
	}
	for round := range 3 {
		if round == 2 {
			c.Do("PAUSEHOOK", "enter")
			c.Do("PAUSEHOOK", "exit")
		}
		for i := range upgradeVans * upgradeCrossings {
			c.Want("OK", "SET", "fleet", fmt.Sprint("van", i%upgradeVans), "POINT", 0.5, 0.5+float64(i/upgradeVans%2))
		}
		dead := int64(min(round+1, 2) * upgradeVans * upgradeCrossings)
		Eventually(tb, "the dead letters", func() bool {
			return s.HTTP(http.MethodGet, "/admin/webhook-queue", "").Get("dead_letter").Int() == dead
		})
		if round == 0 && compact {
			c.Do("AOFSHRINK")
			s.WaitMetric("latlng_compactions_total", 1)
		}
	}
	return u
}

// Finish requires that a server redrives the dead letters in order, and then delivers the rest.
func (u *Upgrade) Finish(s *Server) {
	u.tb.Helper()
	const round = upgradeVans * upgradeCrossings
	c, refused := s.Dial(), len(u.receiver.Requests())
	u.receiver.Answer(Status(http.StatusOK))
	c.Do("RESUMEHOOK", "enter")
	c.Do("RESUMEHOOK", "exit")
	u.receiver.Until(func(all []Request) bool { return len(all) >= refused+round })
	c.Want(2*round, "REDRIVE", "STATUS", "exhausted")
	u.receiver.Until(func(all []Request) bool { return len(all) >= refused+3*round })

	// The hooks were resumed one after the other, so only each one's pending jobs are in order.
	last := map[string]int64{}
	for i, r := range u.receiver.Requests()[refused:] {
		line := r.Get("id").Str
		if i < round {
			line += r.Get("hook").Str
		}
		if r.Get("seq").Int() <= last[line] {
			u.tb.Fatalf("event %d of %s came after %d", r.Get("seq").Int(), line, last[line])
		}
		last[line] = r.Get("seq").Int()
	}
	Eventually(u.tb, "the queue to empty", func() bool {
		return s.HTTP(http.MethodGet, "/admin/webhook-queue", "").Get("[pending,leased,dead_letter]").Raw == "[0,0,0]"
	})
}
