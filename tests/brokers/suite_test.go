package brokers

import (
	"crypto/tls"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"latlng/internal/destination"
	"latlng/internal/destination/router"
	"latlng/internal/serial"
	"latlng/internal/storage/record"
	"latlng/tests/harness"
)

var loopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}

// A sender stands in for the outbox, with one hook.
type sender struct {
	tb         testing.TB
	router     *router.Router
	endpoint   *router.Endpoint
	restricted bool
}

func newSender(tb testing.TB, url string, c destination.Config) *sender {
	tb.Helper()
	c.MaxIdle, c.MaxReply = 128, 1024
	s := &sender{tb: tb, router: router.New(c), endpoint: must(router.Parse(url, false))(tb)}
	tb.Cleanup(s.router.Close)
	if strings.Contains(s.endpoint.Name+router.Redact(url), password) {
		tb.Errorf("the password is in %s or %s", s.endpoint.Name, router.Redact(url))
	}
	return s
}

func dial(tb testing.TB, url string) *sender { return newSender(tb, url, destination.Config{}) }

var jobs atomic.Uint64

// message returns an object's nth event, whose body also has its ids.
func message(id string, n int) destination.Message {
	job := serial.ID{Start: 7, Number: jobs.Add(1)}
	body := fmt.Appendf(nil, `{"id":%q,"fields":{"n":%d},"job":%q,"event_id":%q,"city":"München"}`, id, n, job.Job(), job.Event())
	return destination.Message{Job: job, Event: job, Key: []byte("fleet"), ID: []byte(id), Ordered: true, Body: body}
}

func large(size int) destination.Message {
	m := message("van", 0)
	m.Body = fmt.Appendf(nil, `{"id":"van","pad":"%s"}`, strings.Repeat("x", size))
	return m
}

// try makes one attempt. It then overwrites its request, which a destination must not have kept.
func (s *sender) try(timeout time.Duration, messages ...destination.Message) []destination.Result {
	r := &destination.Request{
		Messages: slices.Clone(messages), Headers: []record.Pair{{Name: "X-Tenant", Value: "north"}},
		Restricted: s.restricted, Deadline: time.Now().Add(timeout),
	}
	for i := range r.Messages {
		r.Messages[i].Body = slices.Clone(messages[i].Body)
	}
	results := make([]destination.Result, len(messages))
	destination.Fill(results, destination.Result{Fault: destination.Gone, Error: "no result"})
	s.router.Send(s.tb.Context(), s.endpoint, r, results)
	for i, result := range results {
		clear(r.Messages[i].Body)
		if (result.Fault == destination.None) != (result.Error == "") || result.Fault == destination.Gone || strings.Contains(result.Error, password) {
			s.tb.Errorf("a result that breaks the rules: %+v", result)
		}
	}
	return results
}

// confirm makes an attempt that must succeed.
func (s *sender) confirm(messages ...destination.Message) {
	s.tb.Helper()
	for _, result := range s.try(harness.Patience, messages...) {
		if result.Fault != destination.None {
			s.tb.Errorf("not confirmed: %+v", result)
			return
		}
	}
}

// fail makes an attempt that must fail, with part in its error.
func (s *sender) fail(m destination.Message, fault destination.Fault, part string) {
	s.tb.Helper()
	if got := s.try(harness.Patience, m)[0]; got.Fault != fault || !strings.Contains(got.Error, part) {
		s.tb.Errorf("got %+v, want fault %d and %q", got, fault, part)
	}
}

// retry makes attempts until one succeeds.
func (s *sender) retry(m destination.Message) {
	s.tb.Helper()
	harness.Eventually(s.tb, "a confirmation", func() bool { return s.try(harness.Patience, m)[0].Fault == destination.None })
}

// numbers returns the n of each object's deliveries, in their order.
func numbers(deliveries []delivery) map[string][]int {
	byObject := map[string][]int{}
	for _, d := range deliveries {
		id := gjson.Get(d.body, "id").Str
		byObject[id] = append(byObject[id], int(gjson.Get(d.body, "fields.n").Int()))
	}
	return byObject
}

// wantNumbers checks the van's messages. It allows a message to come again, but only before its successor.
func wantNumbers(tb testing.TB, deliveries []delivery, want ...int) {
	tb.Helper()
	if got := numbers(deliveries)["van"]; !slices.Equal(slices.Compact(slices.Clone(got)), want) {
		tb.Errorf("%v arrived, want %v", got, want)
	}
}

// Several senders at once, each with requests as full as the limits allow.
func (r *rig) testDelivers(t *testing.T) {
	const senders, rounds = 6, 2
	read, s := r.open(t, "delivers"), dial(t, r.urlOf("delivers"))
	size, next := max(s.endpoint.Limits.Messages, 1), sync.Map{}
	var all sync.WaitGroup
	for lane := range senders {
		all.Go(func() {
			for round := range rounds {
				messages := make([]destination.Message, size)
				for i := range messages {
					if messages[i] = message(fmt.Sprint(lane, "-", i), round); s.endpoint.Limits.InOrder {
						messages[i] = message(fmt.Sprint(lane), round*size+i)
					}
					next.Store(string(messages[i].Body), nil)
				}
				s.confirm(messages...)
			}
		})
	}
	all.Wait()

	deliveries := read()
	if len(deliveries) != senders*rounds*size {
		t.Errorf("%d messages arrived, want %d", len(deliveries), senders*rounds*size)
	}
	for _, d := range deliveries {
		if _, sent := next.LoadAndDelete(d.body); !sent {
			t.Fatalf("%q was not sent, or came twice", d.body)
		}
		for name, want := range map[string]string{
			"X-LatLng-Job-Id": gjson.Get(d.body, "job").Str, "X-LatLng-Event-Id": gjson.Get(d.body, "event_id").Str, "X-Tenant": "north",
		} {
			if d.header != nil && d.header(name) != want {
				t.Fatalf("%s has %s: %q", d.body, name, d.header(name))
			}
		}
	}
	for id, got := range numbers(deliveries) {
		if !slices.IsSorted(got) {
			t.Fatalf("%s arrived out of order: %v", id, got)
		}
	}
}

// A message is stuck on its way, while new connections would work. It must not count as delivered,
// nor arrive behind its successor.
func (r *rig) testLateMessage(t *testing.T) {
	const brief = 200 * time.Millisecond
	read, s := r.open(t, "late"), dial(t, r.urlOf("late"))
	s.confirm(message("van", 0))
	r.gate.holdAll()
	defer r.gate.release()
	first, second := message("van", 1), message("van", 2)
	if got := s.try(brief, first)[0]; got.Fault != destination.Timeout || got.Error != "timeout" {
		t.Fatalf("without an answer: %+v", got)
	}
	if r.name == "http" { // a webhook's retry takes a new connection at once, and its receiver drops repeats by id
		return
	}
	harness.Eventually(t, "the message to reach the gate", func() bool { return r.gate.count(&r.gate.waiting) > 0 })
	r.gate.holdOpen()
	if s.try(brief, first)[0].Fault == destination.None {
		t.Fatal("a retry overtook the first attempt")
	}
	r.gate.release()
	s.confirm(first)
	s.confirm(second)
	wantNumbers(t, read(), 0, 1, 2)
}

func (r *rig) testDenied(t *testing.T) {
	r.open(t, "denied")
	url, before := r.urlOf("denied"), r.gate.count(&r.gate.accepted)
	newSender(t, url, destination.Config{Networks: destination.Networks{Deny: loopback}}).fail(message("van", 0), destination.Unreachable, "denied network")
	if r.gate.count(&r.gate.accepted) != before {
		t.Error("a denied network was reached")
	}

	s := dial(t, url)
	s.confirm(message("van", 0))
	s.restricted = true // it must not get the connection that is open
	s.fail(message("van", 1), destination.Unreachable, "denied network")

	s = newSender(t, url, destination.Config{Networks: destination.Networks{Allow: loopback}})
	s.restricted = true
	s.confirm(message("van", 1))
}

func (r *rig) testWrongPassword(t *testing.T) {
	dial(t, strings.Replace(r.urlOf("login"), password, password+"-not", 1)).fail(message("van", 0), destination.Unreachable, "")
}

func (r *rig) testTLS(t *testing.T) {
	read, own, stranger := r.open(t, "tls"), harness.NewCertificate(t), harness.NewCertificate(t)
	r.gate.change(func() {
		r.gate.tls = &tls.Config{
			Certificates: own.Config.Certificates, ClientCAs: own.Config.RootCAs, ClientAuth: tls.RequireAndVerifyClientCert, NextProtos: []string{"h2"},
		}
	})
	url := func(authority harness.Certificate) string {
		return fmt.Sprintf(r.secureURL, r.gate.addr, "tls", "cacert="+authority.CertFile+"&cert="+own.CertFile+"&key="+own.KeyFile)
	}
	dial(t, url(stranger)).fail(message("van", 0), destination.Unreachable, "certificate")
	dial(t, url(own)).confirm(message("van", 1))
	r.gate.change(func() { r.gate.tls = nil })
	wantNumbers(t, read(), 1)
}

func (r *rig) testRestart(t *testing.T) {
	r.open(t, "restart")
	s := dial(t, r.urlOf("restart"))
	s.confirm(message("before", 0))
	r.kill()
	m := message("van", 0)
	for range 2 {
		if got := s.try(harness.Patience, m)[0]; got.Fault != destination.Unreachable && got.Fault != destination.Unavailable {
			t.Errorf("while the service is down: %+v", got)
		}
	}
	r.start(t)
	read := r.open(t, "restart")
	s.retry(m)
	s.confirm(message("van", 1))
	wantNumbers(t, read(), 0, 1)
}
