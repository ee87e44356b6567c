package budget

import (
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const mb = 1 << 20

// inBubble runs a test on a pool of 100 MiB, with a clock that only sleeping moves.
func inBubble(t *testing.T, test func(*testing.T, *Pool)) {
	synctest.Test(t, func(t *testing.T) {
		epoch = time.Now()
		p := new(Pool)
		p.SetLimit(100 * mb)
		test(t, p)
	})
}

// holding opens an account that closes when it is evicted.
func holding(p *Pool, bytes int) *Meter {
	m := new(Meter)
	m.Account = p.Open(func(int64) { m.Account.Close() })
	m.Set(bytes)
	return m
}

func TestClientsThatDoNotReadGoBeforeALargerOneThatDoes(t *testing.T) {
	inBubble(t, func(t *testing.T, p *Pool) {
		busy := holding(p, 5*mb)
		var stalled []*Meter
		for range 45 {
			stalled = append(stalled, holding(p, 2*mb))
		}
		// The busy one is the oldest and is never empty, but its bytes keep changing.
		for range 100 {
			time.Sleep(10 * time.Millisecond)
			busy.Set(mb)
			busy.Set(5 * mb)
		}
		if n := p.Stats().Evicted; n != 0 {
			t.Fatalf("%d were evicted within the limit", n)
		}
		reader := holding(p, 30*mb)
		synctest.Wait()
		if reader.Account.Evicted() || busy.Account.Evicted() {
			t.Error("a client that reads was evicted")
		}
		left := 0
		for _, m := range stalled {
			if !m.Account.Evicted() {
				left++
			}
		}
		if s := p.Stats(); left != 29 || s.Evicted != 16 || s.Held != 93*mb {
			t.Errorf("%d stalled clients are left, and the pool is %+v", left, s)
		}
	})
}

func TestOneConnectionMayExceedTheBudgetWhileItMakesProgress(t *testing.T) {
	inBubble(t, func(t *testing.T, p *Pool) {
		small, large := holding(p, mb), holding(p, 300*mb)
		if second := holding(p, 200*mb); !second.Account.Evicted() {
			t.Error("two are exempt at once")
		}
		for range 10 {
			time.Sleep(stallTime / 2)
			large.Account.Progress()
		}
		if large.Account.Evicted() {
			t.Fatal("it was evicted as it made progress")
		}
		time.Sleep(2 * stallTime)
		if !large.Account.Evicted() || small.Account.Evicted() {
			t.Errorf("after a stall, evicted: the large one %v, the small one %v", large.Account.Evicted(), small.Account.Evicted())
		}
		next := holding(p, 300*mb)
		if next.Account.Evicted() {
			t.Error("the exemption was not passed on")
		}
		next.Account.Close()
	})
}

func TestALowerLimitAppliesAtOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, p *Pool) {
		for range 10 {
			holding(p, 8*mb)
		}
		p.SetLimit(40 * mb)
		if synctest.Wait(); p.Stats().Held != 32*mb {
			t.Errorf("the pool is %+v", p.Stats())
		}
	})
}

func TestTheSumsReturnToZero(t *testing.T) {
	inBubble(t, func(t *testing.T, p *Pool) {
		var clients sync.WaitGroup
		for seed := range uint64(16) {
			clients.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 200 {
					m := holding(p, 0)
					for range 5 {
						m.Set(random.IntN(70 * mb))
						time.Sleep(time.Duration(random.IntN(3)) * time.Second)
					}
					m.Account.Close()
				}
			})
		}
		clients.Wait()
		if s := p.Stats(); s.Held != 0 || p.counted.Load() != 0 || len(p.accounts) != 0 || s.Evicted == 0 {
			t.Errorf("the pool is %+v, with %d counted in %d accounts", s, p.counted.Load(), len(p.accounts))
		}
	})
}
