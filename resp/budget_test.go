package resp

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"
)

var kilobyte = strings.Repeat("k", 1024)

type testLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *testLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *testLog) has(parts ...string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for line := range strings.Lines(l.text.String()) {
		found := true
		for _, part := range parts {
			found = found && strings.Contains(line, part)
		}
		if found {
			return true
		}
	}
	return false
}

func (s *testServer) await(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for %s: %+v", what, s.budget.Stats())
		}
	}
}

func TestEveryBufferCountsAgainstTheBudget(t *testing.T) {
	const size = 16 << 20 // more than the kernel takes
	for name, hold := range map[string]func(*testServer, *testClient){
		"a reply":         func(_ *testServer, c *testClient) { c.send(fmt.Sprintf("many %d\n", size>>10)) },
		"many replies":    func(_ *testServer, c *testClient) { c.send(strings.Repeat("many 1\n", size>>9)) },
		"half a request":  func(_ *testServer, c *testClient) { c.send("*1\r\n$60000000\r\n" + strings.Repeat("x", size)) },
		"a handler's own": func(_ *testServer, c *testClient) { c.send(fmt.Sprintf("retain %d\n", size)) },
		"subscriptions": func(_ *testServer, c *testClient) {
			go io.Copy(io.Discard, c) //nolint:errcheck // It ends with the connection.
			for i := range size >> 15 {
				c.send(fmt.Sprintf("sub %d%s\n", i, strings.Repeat(kilobyte, 32)))
			}
		},
		"pushes": func(s *testServer, c *testClient) {
			c.send("sub a\n").expect("*3\r\n$9\r\nsubscribe\r\n$1\r\na\r\n:1\r\n")
			for range size >> 9 {
				s.publish("a", kilobyte, 0)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachTransport(t, func(l *Limits) { l.RequestBytes, l.SubscriberBytes = 64<<20, 64<<20 }, func(_ *testing.T, s *testServer) {
				bystander, offenders := s.dial(), []*testClient{s.dial(), s.dial()}
				for i, c := range offenders {
					hold(s, c)
					s.await("the buffer to count", func() bool { return s.budget.Stats().Held >= int64(i+1)*size })
				}
				s.budget.SetLimit(size / 2) // which leaves one of them exempt
				s.await("a line in the log", func() bool {
					return s.log.has("max_client_buffers", "user=tester", "addr="+offenders[0].LocalAddr().String()) ||
						s.log.has("max_client_buffers", "user=tester", "addr="+offenders[1].LocalAddr().String())
				})
				s.await("one to be closed", func() bool { return s.Stats().Connections == 2 })
				bystander.send("echo hi\n").expect("$2\r\nhi\r\n")
			})
		})
	}
}

func TestAReplyIsGivenUpOnceItsClientIsEvicted(t *testing.T) {
	eachTransport(t, func(l *Limits) { l.ReplyBytes = 1 << 30 }, func(t *testing.T, s *testServer) {
		s.budget.SetLimit(4 << 20)
		s.dial().send("retain 100000000\n").expect("+OK\r\n") // takes the one exemption
		before := s.budget.Stats().Taken
		s.dial().send("many 500000\n").expectLast("")
		if taken := s.budget.Stats().Taken - before; taken > 16<<20 {
			t.Errorf("the reply grew to %d bytes", taken)
		}
	})
}

func TestALargeRequestAndItsReplyAreCountedOnlyWhileTheyLast(t *testing.T) {
	eachTransport(t, func(l *Limits) { l.RequestBytes = 64 << 20 }, func(_ *testing.T, s *testServer) {
		s.budget.SetLimit(1 << 20)
		bulk := "$8388608\r\n" + strings.Repeat(kilobyte, 8<<10) + "\r\n"
		s.dial().send("*2\r\n$4\r\necho\r\n" + bulk).expect(bulk)
		s.await("the memory to be freed", func() bool { return s.budget.Stats().Held == 0 })
	})
}

func TestASlowSubscriberIsLogged(t *testing.T) {
	eachTransport(t, nil, func(_ *testing.T, s *testServer) {
		c := s.dial().send("sub b\n")
		c.expect("*3\r\n$9\r\nsubscribe\r\n$1\r\nb\r\n:1\r\n")
		for s.Stats().SlowSubscribers == 0 {
			s.publish("b", kilobyte, 0)
		}
		s.await("a line in the log", func() bool { return s.log.has("fallen too far behind", "user=tester", "addr="+c.LocalAddr().String()) })
	})
}

func TestEveryClientOfAFloodIsToldOfTheLimit(t *testing.T) {
	eachTransport(t, func(l *Limits) { l.Connections = 1 }, func(_ *testing.T, s *testServer) {
		s.dial().send("echo hi\n").expect("$2\r\nhi\r\n")
		for range 100 {
			s.dial().expect("-ERR max number of clients reached\r\n")
		}
	})
}
