package access

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A guarded port has the password "right".
type guarded struct {
	*Throttle
	policy *Policy
	log    strings.Builder
}

func throttled(t *testing.T, test func(*testing.T, *guarded)) {
	synctest.Test(t, func(t *testing.T) {
		g := &guarded{policy: policy(t, Credentials{Password: "right"})}
		g.Throttle = NewThrottle(slog.New(slog.NewTextHandler(&g.log, nil)))
		test(t, g)
	})
}

func (g *guarded) try(from, password string) (time.Duration, error) {
	began := time.Now()
	_, err := g.SignIn(from, password, func() (*User, error) { return g.policy.Login("", password) })
	return time.Since(began), err
}

// flood sends passwords all at once, and returns while their answers are still delayed.
func (g *guarded) flood(t *testing.T, from string, password func(int) string) {
	var guessers sync.WaitGroup
	t.Cleanup(guessers.Wait)
	for i := range 100 {
		guessers.Go(func() { _, _ = g.try(from, password(i)) })
	}
	synctest.Wait()
}

func TestWrongPasswordsAreSlowedAndRightOnesAreNot(t *testing.T) {
	throttled(t, func(t *testing.T, g *guarded) {
		for range 2 {
			for i := range 3 * freeGuesses {
				want := guessInterval * time.Duration(min(i/freeGuesses, 1))
				if took, err := g.try(fmt.Sprint("10.0.0.1:", 1000+i), "wrong"); took != want || !errors.Is(err, ErrInvalidPassword) {
					t.Fatalf("guess %d took %v: %v", i, took, err)
				}
				if took, err := g.try("10.0.0.1:1", "right"); took != 0 || err != nil {
					t.Fatalf("the right password took %v: %v", took, err)
				}
			}
			time.Sleep(time.Minute)
		}
		if log := g.log.String(); strings.Count(log, "from=10.0.0.1/32") != 2 || g.Wrong() != 6*freeGuesses {
			t.Errorf("%d were wrong, and the log is:\n%s", g.Wrong(), log)
		}
	})
}

func TestGuessingInParallelLearnsNothing(t *testing.T) {
	for from, same := range map[string]string{"10.0.0.1:1": "[::ffff:10.0.0.1]:2", "[2001:db8::1]:1": "[2001:db8::2]:1"} {
		throttled(t, func(t *testing.T, g *guarded) {
			g.flood(t, from, func(i int) string { return fmt.Sprint(i) })
			for _, elsewhere := range []string{"10.0.0.2:1", "[2001:db8:0:1::1]:1"} {
				if took, err := g.try(elsewhere, "right"); took != 0 || err != nil {
					t.Errorf("%s took %v: %v", elsewhere, took, err)
				}
			}
			if took, err := g.try(same, "right"); took != maxDelay || !errors.Is(err, ErrThrottled) {
				t.Errorf("%s took %v: %v", same, took, err)
			}
			if _, err := g.try(same, "right"); err != nil {
				t.Errorf("after the guessing: %v", err)
			}
		})
	}
}

func TestAPoolWithAStalePasswordShutsNobodyOut(t *testing.T) {
	throttled(t, func(t *testing.T, g *guarded) {
		g.flood(t, "10.0.0.1:1", func(int) string { return "stale" })
		if took, err := g.try("10.0.0.1:2", "right"); took != 0 || err != nil {
			t.Errorf("the right password took %v: %v", took, err)
		}
	})
}

func TestManyAddressesTakeBoundedMemoryAndFreeNoGuesser(t *testing.T) {
	throttled(t, func(t *testing.T, g *guarded) {
		g.flood(t, "192.0.2.1:1", func(i int) string { return fmt.Sprint(i) })
		for i := range 3 * maxAddresses {
			_, _ = g.try(fmt.Sprintf("10.0.%d.%d:1", i>>8, i&255), "wrong")
		}
		if _, err := g.try("192.0.2.1:1", "right"); len(g.addresses) != maxAddresses || !errors.Is(err, ErrThrottled) {
			t.Errorf("%d addresses are kept, and the guesser got %v", len(g.addresses), err)
		}
	})
}
