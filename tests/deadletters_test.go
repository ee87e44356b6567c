package tests

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

var deadLetters = flag.Int("dead-letters", 6400, "the size of TestDeadLettersAreListedAndRedrivenBesideWrites")

// A stopwatch makes writes that each enqueue a job, one at a time, and times them.
type stopwatch struct {
	stop, stopped chan struct{}

	// These may be read once stopped is closed.
	writes int
	worst  time.Duration
	err    error
}

// timeWrites runs work beside a stopwatch, and logs what that found.
func timeWrites(o *operator, what string, work func()) {
	o.t.Helper()
	s, c, began := &stopwatch{stop: make(chan struct{}), stopped: make(chan struct{})}, o.server.Dial(), time.Now()
	go s.run(c)
	func() {
		defer close(s.stop)
		work()
	}()
	if <-s.stopped; s.err != nil {
		o.t.Fatalf("a write %s: %v", what, s.err)
	}
	o.t.Logf("%s, for %v: %d writes, of which the worst waited %v", what, time.Since(began).Round(time.Millisecond), s.writes, s.worst)
}

func (s *stopwatch) run(c *harness.Client) {
	defer close(s.stopped)
	for s.err == nil {
		began := time.Now()
		_, s.err = c.Try("SET", "timed", "truck", "POINT", 1, 2)
		s.writes, s.worst = s.writes+1, max(s.worst, time.Since(began))
		select {
		case <-s.stop:
			return
		default:
		}
	}
}

func TestDeadLettersAreListedAndRedrivenBesideWrites(t *testing.T) {
	t.Parallel()
	const hooks = 32
	objects := *deadLetters / hooks
	total := objects * hooks
	// With loopback denied, each attempt fails at once and the receiver has nothing to record.
	o, receiver := newOperator(t, false, "--webhook-deny-networks", "127.0.0.0/8"), harness.NewReceiver(t)
	eachHook := func(command string) {
		for i := range hooks {
			o.data.Do(words(fmt.Sprintf(command, i))...)
		}
	}
	dead := func() int { return int(o.do(countsTwin("")).Get("dead_letter").Int()) }
	awaitAllDead := func() {
		for seen := dead(); seen < total; seen = dead() { // patience bounds each advance, not the whole
			time.Sleep(time.Duration(total-seen) * 10 * time.Microsecond) // asking often would slow the queue
			harness.Eventually(t, "more dead letters", func() bool { return dead() > seen })
		}
	}
	eachHook("SETHOOK h%d " + receiver.URL + "/%[1]d RETRIES 0 WITHIN fleet DETECT enter BOUNDS 0 0 9 9")
	o.do(setHookTwin("timed", receiver.URL))
	o.do(actionTwin("pause", "timed", ""))
	for i := range objects {
		o.data.Send("SET", "fleet", i, "POINT", 1, 2)
		if i%100 == 99 || i == objects-1 {
			for range i%100 + 1 {
				o.data.Receive()
			}
		}
	}
	awaitAllDead()

	timeWrites(o, "at rest", func() {
		harness.Eventually(t, "some writes", func() bool { return o.do(countsTwin("timed")).Get("pending").Int() >= int64(objects/10) })
	})
	timeWrites(o, "while listing", func() {
		listed := make(map[string]bool, total)
		for cursor, more := "0", true; more; more = cursor != "0" {
			page := o.inJSON.Do("JOBS", "STATUS", "exhausted", "LIMIT", 1000, "CURSOR", cursor).(string)
			// A search is far cheaper than a parse, whose time would count as the server's.
			for _, job := range strings.Split(page, `{"job_id":"`)[1:] {
				id, _, _ := strings.Cut(job, `"`)
				listed[strings.Clone(id)] = true
			}
			cursor = gjson.Get(page, "cursor").Raw
		}
		if len(listed) != total {
			t.Fatalf("listed %d of %d", len(listed), total)
		}
	})

	// A write that falls between two partial counts began and ended within the redrive. A busy
	// machine can sleep through a small one, so there are several chances.
	for chances := 10; ; chances-- {
		eachHook("PAUSEHOOK h%d")
		overlapped := false
		timeWrites(o, "while redriving", func() {
			redriven := redriveAll(o.server.Dial())
			for len(redriven) == 0 && !overlapped {
				begun := dead() < total
				o.report("timed", "van")
				overlapped = begun && dead() > 0
			}
			if got := <-redriven; got != fmt.Sprint(total, nil) {
				t.Fatalf("redrove %s, want %d", got, total)
			}
		})
		if overlapped {
			break
		} else if chances == 0 {
			t.Fatal("no write was served during a redrive")
		}
		eachHook("RESUMEHOOK h%d")
		awaitAllDead()
	}
	o.want(o.do(countsTwin("h0")), "[pending,dead_letter]", fmt.Sprintf("[%d,0]", objects))
}

// redriveAll gives the printed reply and error of a redrive, however long that takes.
func redriveAll(c *harness.Client) <-chan string {
	result := make(chan string, 1)
	go func() {
		reply, err := c.Try("REDRIVE", "STATUS", "exhausted")
		for errors.Is(err, os.ErrDeadlineExceeded) {
			reply, err = c.TryReceive()
		}
		result <- fmt.Sprint(reply, err)
	}()
	return result
}
