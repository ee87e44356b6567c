package server

import "testing"

func TestGarbageFollowsWhatIsTraced(t *testing.T) {
	const mb = 1 << 20
	for name, c := range map[string]struct {
		live, traced uint64
		want         int
	}{
		"at the start":     {0, 0, 400},
		"a small database": {8 * mb, 2 * mb, 200},
		"a million points": {80 * mb, 2 * mb, 20},
		"far more points":  {8000 * mb, 30 * mb, 10},
		"mostly shapes":    {1000 * mb, 600 * mb, 60},
	} {
		if got := gcPercent(c.live, c.traced); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
